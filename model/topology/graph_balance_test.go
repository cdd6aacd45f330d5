package topology

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomGraph returns a connected graph with parallel cables, and switches that have no host.
func randomGraph(r *rand.Rand) *Spec {
	switches := 2 + r.IntN(10)
	s := &Spec{Kind: "graph", Switches: []string{fmt.Sprintf("s[0-%d]", switches-1)}}
	used := make([]int, switches)
	port := func(sw int) string {
		used[sw]++
		return fmt.Sprintf("s%d:%d", sw, used[sw])
	}
	for i := range 3 * switches {
		a := 1 + i%(switches-1)
		b := r.IntN(a)
		for range 1 + r.IntN(3) {
			s.Cables = append(s.Cables, port(a)+" "+port(b))
		}
	}
	for i := range 1 + r.IntN(40) {
		s.Hosts = append(s.Hosts, Host{Name: fmt.Sprint("n", i), Ports: []string{port(r.IntN(switches/2 + 1))}})
	}
	return s
}

// The rule is followed here to the letter: each destination in turn, at each switch from the farthest.
func TestRoutesTakeTheFirstOfTheLeastLoadedLinks(t *testing.T) {
	for seed := range uint64(200) {
		s := randomGraph(rand.New(rand.NewPCG(seed, 0)))
		built, err := s.Build(len(s.Hosts))
		if err != nil {
			t.Fatal(err)
		}
		g := built.(*graph)
		load := make([]int, len(g.links))
		for _, p := range slices.SortedStableFunc(slices.Values(g.plugs), func(a, b plug) int { return int(a.Switch - b.Switch) }) {
			hops, order := g.breadthFirst(p.Switch)
			reached := map[int32]bool{}
			for _, source := range g.plugs {
				reached[source.Switch] = true
			}
			for _, sw := range slices.Backward(order[1:]) {
				best := int32(-1)
				for id := g.first[sw]; id < g.first[sw+1]; id++ {
					if hops[g.links[id].To] < hops[sw] && (best < 0 || load[id] < load[best]) {
						best = id
					}
				}
				if got := g.Next(sw, p.Address); got != best {
					t.Fatalf("seed %d: switch %d sends %s by link %d, want %d", seed, sw, p.name, got, best)
				}
				if reached[sw] {
					load[best]++
					reached[g.links[best].To] = true
				}
			}
		}
	}
}

func TestOnlyTheRoutesThatTrafficNeedsAreWorkedOut(t *testing.T) {
	const leaves = 100
	s := &Spec{Kind: "graph", Switches: []string{fmt.Sprintf("l[0-%d]", leaves-1), "top"}}
	for i := range leaves {
		s.Cables = append(s.Cables, fmt.Sprintf("l%d:2 top:%d", i, i+1))
		s.Hosts = append(s.Hosts, Host{Name: fmt.Sprint("n", i), Ports: []string{fmt.Sprintf("l%d:1", i)}})
	}
	built, err := s.Build(leaves)
	if err != nil {
		t.Fatal(err)
	}
	g := built.(*graph)
	if got := g.Link(g.Next(leaves, g.Attach(2, 0).Address)).FromPort; got != 3 || len(g.balancer.leaves) != leaves-3 {
		t.Errorf("the third host is reached by port %d, with %d leaves left to route", got, len(g.balancer.leaves))
	}
}
