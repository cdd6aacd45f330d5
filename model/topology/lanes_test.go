package topology

import (
	"testing"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"
	"pgregory.net/rapid"
)

// A network is free of deadlock if its channels depend on each other in no cycle (Dally and
// Seitz, 1987). Lanes only rise, so it is enough that the turns within a lane form none.
func TestTurnsWithinALaneFormNoCycle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, nodes := drawSpec(t)
		top, turns := mustBuild(t, s, nodes), simple.NewDirectedGraph()
		out := map[int32][]int32{}
		for id := range int32(top.Links()) {
			out[top.Link(id).From] = append(out[top.Link(id).From], id)
		}
		for in := range int32(top.Links()) {
			for _, next := range out[top.Link(in).To] {
				if !top.ChangesLane(in, next) {
					turns.SetEdge(turns.NewEdge(simple.Node(in), simple.Node(next)))
				}
			}
		}
		if _, err := topo.Sort(turns); err != nil {
			t.Fatal(err)
		}
	})
}

func TestDetoursArriveInThreeLanes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, nodes := drawSpec(t)
		top := mustBuild(t, s, nodes)
		detourer, ok := top.(Detourer)
		if !ok {
			t.Skip("it has no detours")
		}
		node := rapid.IntRange(0, nodes-1)
		to := top.Attach(node.Draw(t, "to"), 0)
		var follow func(sw, via int32, lane int)
		follow = func(sw, via int32, lane int) {
			if sw == to.Switch {
				return
			}
			ways := top.Choices(sw, to.Address, nil)
			if lane == 0 {
				ways = detourer.Detours(sw, via, to.Address, ways)
			}
			for _, id := range ways {
				next := lane
				if via >= 0 && top.ChangesLane(via, id) {
					next++
				}
				if top.Link(id).From != sw || next > 2 {
					t.Fatalf("link %+v, in lane %d, is no way on from switch %d", top.Link(id), next, sw)
				}
				follow(top.Link(id).To, id, next)
			}
		}
		follow(top.Attach(node.Draw(t, "from"), 0).Switch, -1, 0)
	})
}
