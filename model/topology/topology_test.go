package topology

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/graph/path"
	"gonum.org/v1/gonum/graph/simple"
	"pgregory.net/rapid"
)

func mustBuild(t rapid.TB, s Spec, nodes int) Topology {
	t.Helper()
	top, err := s.Build(nodes)
	if err != nil {
		t.Fatal(err)
	}
	return top
}

// route returns the links from one port to another.
func route(t rapid.TB, top Topology, from, to Attachment) []int32 {
	var links []int32
	for sw := from.Switch; sw != to.Switch; {
		id := top.Next(sw, to.Address)
		if top.Link(id).From != sw || len(links) > top.Switches() {
			t.Fatalf("the route from %v to %v goes astray after %v", from, to, links)
		}
		links = append(links, id)
		sw = top.Link(id).To
	}
	return links
}

// drawSpec returns a small topology and its number of places.
func drawSpec(t *rapid.T) (Spec, int) {
	count := rapid.IntRange(1, 4)
	switch rapid.IntRange(0, 4).Draw(t, "kind") {
	case 0:
		return Spec{}, count.Draw(t, "nodes")
	case 1:
		down := rapid.SliceOfN(rapid.IntRange(1, 3), 1, 4).Draw(t, "down")
		return Spec{Kind: "fat-tree", Down: down, Up: rapid.SliceOfN(count, 0, len(down)-1).Draw(t, "up")}, product(down...)
	case 2:
		s := Spec{
			Kind: "dragonfly", Groups: rapid.IntRange(1, 7).Draw(t, "groups"), SwitchesPerGroup: count.Draw(t, "size"),
			NodesPerSwitch: count.Draw(t, "nodes"), GlobalCables: rapid.IntRange(0, 5).Draw(t, "global"),
		}
		return s, s.Groups * s.SwitchesPerGroup * s.NodesPerSwitch
	case 3:
		s := Spec{
			Kind: "dragonfly-plus", Groups: rapid.IntRange(1, 6).Draw(t, "groups"), LeavesPerGroup: count.Draw(t, "leaves"),
			SpinesPerGroup: count.Draw(t, "spines"), NodesPerSwitch: count.Draw(t, "nodes"), GlobalCables: rapid.IntRange(0, 9).Draw(t, "global"),
		}
		return s, s.Groups * s.LeavesPerGroup * s.NodesPerSwitch
	}
	s := Spec{Kind: "torus", Dims: rapid.SliceOfN(rapid.IntRange(1, 5), 1, 3).Draw(t, "dims"), NodesPerSwitch: count.Draw(t, "nodes")}
	return s, product(s.Dims...) * s.NodesPerSwitch
}

// checkCabling checks that links pair up, and that no port, address or name is used twice.
func checkCabling(t rapid.TB, top Topology, nodes int) {
	used, addresses, names := map[[2]int32]bool{}, map[int32]bool{}, map[string]bool{}
	plug := func(sw, port int32) {
		if port < 1 || used[[2]int32{sw, port}] {
			t.Fatalf("port %d of switch %d is invalid or used twice", port, sw)
		}
		used[[2]int32{sw, port}] = true
	}
	for id := range int32(top.Links()) {
		l := top.Link(id)
		if want := (Link{l.To, l.From, l.ToPort, l.FromPort, id, l.BytesPerSecond, l.Tier}); top.Link(l.Reverse) != want || l.Tier < 1 {
			t.Fatalf("link %d is %+v, but its reverse is %+v", id, l, top.Link(l.Reverse))
		}
		plug(l.From, l.FromPort)
	}
	highest := int32(-1)
	for node := range nodes {
		if sw := top.Attach(node, 0).Switch; sw > highest+1 {
			t.Fatalf("node %d is on switch %d, out of order", node, sw)
		}
		for port := range 3 {
			a := top.Attach(node, port)
			plug(a.Switch, a.Port)
			addresses[a.Address] = true
		}
		highest = max(highest, top.Attach(node, 0).Switch)
	}
	for sw := range int32(top.Switches()) {
		names[top.SwitchName(sw)] = true
	}
	if len(addresses) != 3*nodes || len(names) != top.Switches() {
		t.Fatalf("%d addresses for %d ports, %d names for %d switches", len(addresses), 3*nodes, len(names), top.Switches())
	}
}

// checkMinimal checks that every choice on every way from one port to another leads
// a hop closer, by gonum's shortest paths.
func checkMinimal(t rapid.TB, top Topology, from, to Attachment) {
	g := simple.NewDirectedGraph()
	for id := range int32(top.Links()) {
		g.SetEdge(g.NewEdge(simple.Node(top.Link(id).From), simple.Node(top.Link(id).To)))
	}
	shortest := path.DijkstraFrom(simple.Node(to.Switch), g)
	seen := map[int32]bool{to.Switch: true}
	var visit func(sw int32)
	visit = func(sw int32) {
		if seen[sw] {
			return
		}
		seen[sw] = true
		choices := top.Choices(sw, to.Address, []int32{-1})[1:]
		if choices[0] != top.Next(sw, to.Address) || len(slices.Compact(slices.Sorted(slices.Values(choices)))) != len(choices) {
			t.Fatalf("switch %d offers %v, with Next %d", sw, choices, top.Next(sw, to.Address))
		}
		for _, id := range choices {
			l := top.Link(id)
			if l.From != sw || shortest.WeightTo(int64(l.To)) != shortest.WeightTo(int64(sw))-1 {
				t.Fatalf("link %+v leads no closer from switch %d to %v", l, sw, to)
			}
			visit(l.To)
		}
	}
	visit(from.Switch)
}

func TestCablingIsConsistent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, nodes := drawSpec(t)
		checkCabling(t, mustBuild(t, s, nodes), nodes)
	})
}

func TestRoutesArriveAndAreMinimal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, nodes := drawSpec(t)
		top := mustBuild(t, s, nodes)
		for range 8 {
			node := rapid.IntRange(0, nodes-1)
			from := top.Attach(node.Draw(t, "from"), 0)
			to := top.Attach(node.Draw(t, "to"), rapid.IntRange(0, 3).Draw(t, "port"))
			route(t, top, from, to)
			if s.Kind != "dragonfly" {
				checkMinimal(t, top, from, to)
			} else {
				checkLocalGlobalLocal(t, top, from.Switch, to, "")
			}
		}
	})
}

// checkLocalGlobalLocal follows every choice. A dragonfly's minimal routes cross one
// global cable, even where two would make a path of fewer hops.
func checkLocalGlobalLocal(t rapid.TB, top Topology, sw int32, to Attachment, hops string) {
	if !slices.Contains([]string{"", "l", "g", "lg", "gl", "lgl"}, hops) {
		t.Fatalf("a route to %v takes the hops %s", to, hops)
	}
	if sw == to.Switch {
		return
	}
	choices := top.Choices(sw, to.Address, nil)
	if choices[0] != top.Next(sw, to.Address) {
		t.Fatalf("switch %d does not offer Next first", sw)
	}
	for _, id := range choices {
		l := top.Link(id)
		if l.From != sw {
			t.Fatalf("link %+v does not leave switch %d", l, sw)
		}
		checkLocalGlobalLocal(t, top, l.To, to, hops+string("lg"[l.Tier-1]))
	}
}

// worstLoad returns the most flows on one link when each node sends to the one shift ahead.
func worstLoad(t rapid.TB, top Topology, nodes, shift int) int {
	load := make([]int, top.Links()+1)
	for node := range nodes {
		for _, id := range route(t, top, top.Attach(node, 0), top.Attach((node+shift)%nodes, 0)) {
			load[id]++
		}
	}
	return slices.Max(load)
}

func TestShiftsShareNoLinkOfAFullTree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		down := rapid.SliceOfN(rapid.IntRange(1, 5), 2, 4).Draw(t, "down")
		nodes := product(down...)
		top := mustBuild(t, Spec{Kind: "fat-tree", Down: down}, nodes)
		if load := worstLoad(t, top, nodes, rapid.IntRange(1, nodes).Draw(t, "shift")); load > 1 {
			t.Fatalf("%d flows share a link", load)
		}
	})
}

func TestSizesAndTaper(t *testing.T) {
	for _, c := range []struct {
		spec                          Spec
		nodes, switches, cables, load int
	}{
		{Spec{Kind: "fat-tree", Down: []int{16, 4}, Up: []int{8}}, 64, 4 + 8, 32, 2},
		{Spec{Kind: "fat-tree", Down: []int{4, 4, 2}, Up: []int{2}}, 32, 8 + 4 + 8, 16 + 16, 2},
		{Spec{Kind: "fat-tree", Down: []int{4, 4, 2}, Up: []int{2, 2}}, 32, 8 + 4 + 4, 16 + 8, 4},
		{Spec{Kind: "dragonfly", Groups: 9, SwitchesPerGroup: 4, NodesPerSwitch: 2}, 72, 36, 9*6 + 36, 4},
		{Spec{Kind: "dragonfly", Groups: 2, SwitchesPerGroup: 4, NodesPerSwitch: 2}, 16, 8, 2*6 + 8, 1},
		{Spec{Kind: "torus", Dims: []int{4, 4, 8}}, 128, 128, 3 * 128, 2},
	} {
		top := mustBuild(t, c.spec, c.nodes)
		got := [...]int{top.Switches(), top.Links() / 2, worstLoad(t, top, c.nodes, c.nodes/2)}
		if want := [...]int{c.switches, c.cables, c.load}; got != want {
			t.Errorf("%+v: switches, cables and flows per link across the middle are %v, want %v", c.spec, got, want)
		}
	}
}

func TestANodesPortsUseDifferentUplinks(t *testing.T) {
	top := mustBuild(t, Spec{Kind: "fat-tree", Down: []int{8, 2}}, 16)
	uplinks := map[int32]bool{}
	for node := 8; node < 10; node++ {
		for port := range 4 {
			uplinks[top.Next(0, top.Attach(node, port).Address)] = true
		}
	}
	if len(uplinks) != 8 {
		t.Errorf("two nodes of four ports use %d uplinks, want 8", len(uplinks))
	}
}

func checkRefused(t *testing.T, s Spec, nodes int, key, cause string) {
	t.Helper()
	_, err := s.Build(nodes)
	if e := (*Error)(nil); !errors.As(err, &e) || e.Key != key || !strings.Contains(e.Problem, cause) {
		t.Errorf("%+v: got %v, want %q under %s", s, err, cause, key)
	}
}

func TestBadSpecsAreRefused(t *testing.T) {
	const huge = 1 << 21
	checkRefused(t, Spec{Kind: "ring"}, 1, "kind", "fat-tree")
	checkRefused(t, Spec{Routing: "random"}, 1, "routing", "adaptive")
	checkRefused(t, Spec{Down: []int{2}}, 1, "down", "set kind: fat-tree")
	checkRefused(t, Spec{Kind: "fat-tree"}, 1, "down", "missing")
	checkRefused(t, Spec{Kind: "fat-tree", Down: []int{4, 4}}, 17, "down", "16 nodes, too few for 17")
	checkRefused(t, Spec{Kind: "fat-tree", Down: []int{4, 4}, Up: []int{2, 2}}, 1, "up", "at most 1")
	checkRefused(t, Spec{Kind: "fat-tree", Down: []int{4, 4}, Up: []int{0}}, 1, "up", "not 0")
	checkRefused(t, Spec{Kind: "fat-tree", Down: []int{huge, huge, huge, huge}}, 1, "down", "limit")
	checkRefused(t, Spec{Kind: "fat-tree", Down: []int{2, 2, 2}, Up: []int{huge, huge}}, 1, "up", "limit")
	checkRefused(t, Spec{Kind: "dragonfly", Groups: 2}, 1, "switches_per_group", "not 0")
	checkRefused(t, Spec{Kind: "dragonfly", Groups: huge, SwitchesPerGroup: 1}, 1, "groups", "limit")
	checkRefused(t, Spec{Kind: "torus", Dims: []int{4, -4}}, 1, "dims", "not -4")
	checkRefused(t, Spec{Kind: "torus", Dims: []int{huge, huge, huge}}, 1, "dims", "limit")
}

func BenchmarkNextInAFatTree(b *testing.B) {
	top := mustBuild(b, Spec{Kind: "fat-tree", Down: []int{32, 16, 32}}, 16384)
	for i := int32(0); b.Loop(); i++ {
		top.Next(512+i&511, i*7919&16383)
	}
}
