package subgroup

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/internal/ladder"
)

// testLayout joins all ranks by some transport, and by verbs all but noVerbs.
type testLayout struct {
	places  []Place
	noVerbs []int
}

func (l testLayout) Size() int            { return len(l.places) }
func (l testLayout) Place(rank int) Place { return l.places[rank] }
func (l testLayout) Reaches(a, b int, transport string) bool {
	return transport == "" || !slices.Contains(l.noVerbs, a) && !slices.Contains(l.noVerbs, b)
}

func at(domain int32, socket int, leaf int32) Place {
	return Place{Domain: domain, Position: ladder.Position{Socket: socket}, Switch: leaf}
}

// chiplets is a node of two sockets of two domains of two caches of two cores.
func chiplets() (l testLayout) {
	for core := range 16 {
		l.places = append(l.places, Place{Position: ladder.Position{Socket: core / 8, NUMA: 1 + core/4, Cache: 1 + core/2}})
	}
	return l
}

func describe(t *testing.T, names string, l Layout, priority int) string {
	t.Helper()
	groupers, err := ParseGroupers(strings.Fields(names))
	if err != nil {
		return err.Error()
	}
	h, err := Build(groupers, l, priority)
	if err != nil {
		return err.Error()
	}
	var text string
	for _, g := range h.Groups() {
		text += fmt.Sprint(g.Level, g.Members, "; ")
	}
	return fmt.Sprint(text, h.Order)
}

func TestGroupersPartitionTheRanks(t *testing.T) {
	dealt := testLayout{places: []Place{at(0, 0, 0), at(1, 0, 0), at(2, 0, 1), at(0, 0, 0), at(1, 1, 0), at(0, 1, 0)}, noVerbs: []int{1}}
	apart := testLayout{places: []Place{at(0, -1, -1), at(0, -1, -1), at(-1, 0, -1), at(-1, 0, -1)}}
	for _, c := range []struct {
		name, groupers string
		layout         testLayout
		priority       int
		want           string
	}{
		{"leaders go up", "socket node network", dealt, 90,
			"socket [0 3]; node [0 5]; node [1 4]; network [0 1 2]; [0 3 5 1 4 2]"},
		{"switch", "node switch network", dealt, 90, "switch [0 1]; network [0 2];"},
		{"key", "node network:verbs network", dealt, 90, "network [0 2]; network [0 1]; [0 3 5 2 1 4]"},
		{"unreached", "node network:verbs", dealt, 90, "ran out with 2 ranks still apart, among them 0 and 1"},
		{"priority", "node network", dealt, -1, "declined, as its priority is -1"},
		{"unbound or without shared memory", "socket node switch network", apart, 0, "node [0 1]; network [0 2 3]; [0 1 2 3]"},
		{"the whole ladder", "cache numa socket node", chiplets(), 90,
			"cache [14 15]; numa [0 2]; numa [4 6]; numa [8 10]; numa [12 14]; socket [0 4]; socket [8 12]; node [0 8];"},
		{"a level left out", "numa node", chiplets(), 90, "numa [12 13 14 15]; node [0 4 8 12];"},
		{"levels that the machine lacks", "cache numa socket node network", dealt, 90,
			"socket [0 3]; node [0 5]; node [1 4]; network [0 1 2]; [0 3 5 1 4 2]"},
		{"one cache for a socket", "cache node network", dealt, 90, "cache [0 3]; node [0 5];"},
		{"runs", "group:6 network", chiplets(), 90, "group [6 7 8 9 10 11]; group [12 13 14 15]; network [0 6 12];"},
		{"runs count a node's own ranks", "group:2 network", dealt, 90, "group [0 3]; group [1 4]; network [0 1 2 5];"},
		{"runs of nothing", "group:0", dealt, 90, "must be a number of ranks"},
		{"one rank", "socket", testLayout{places: []Place{{}}}, 90, "[0]"},
		{"unknown", "rack", dealt, 90, `unknown grouper "rack"`},
		{"twice", "node Node", dealt, 90, "named twice"},
		{"key on node", "node:verbs", dealt, 90, "only network"},
		{"unknown key", "network:tcp", dealt, 90, "must be shm, verbs or psm2"},
	} {
		if got := describe(t, c.groupers, c.layout, c.priority); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestEveryRankIsWithinTheSpansAboveIt(t *testing.T) {
	place := rapid.Custom(func(t *rapid.T) Place {
		id := rapid.Int32Range(-1, 4)
		return at(id.Draw(t, "domain"), int(id.Draw(t, "socket")), id.Draw(t, "switch"))
	})
	rapid.Check(t, func(t *rapid.T) {
		l := testLayout{places: rapid.SliceOfN(place, 2, 130).Draw(t, "places")}
		h, err := Build([]Grouper{{Level: Socket}, {Level: Node}, {Level: Switch}, {Level: Network}}, l, DefaultP2PPriority)
		if err != nil {
			t.Fatal(err)
		}
		for rank := range l.places {
			g, i := h.Lowest(rank)
			if int(g.Members[i]) != rank || g.Starts[i+1]-g.Starts[i] != 1 {
				t.Fatalf("rank %d is not alone at index %d of %+v", rank, i, g)
			}
			var top *Group
			for ; g != nil; top, g, i = g, g.Up, g.UpIndex {
				span := h.Order[g.Starts[i]:g.Starts[i+1]]
				if span[0] != g.Members[i] || !slices.Contains(span, int32(rank)) || !slices.IsSorted(g.Members) {
					t.Fatalf("rank %d: member %d of %+v stands for %v", rank, i, g, span)
				}
			}
			if top.Members[0] != 0 || int(top.Starts[len(top.Members)]) != l.Size() {
				t.Fatalf("rank %d ends at %+v", rank, top)
			}
		}
	})
}

func BenchmarkAMillionRanksDealtRoundTheNodes(b *testing.B) {
	l := testLayout{places: make([]Place, 1<<20)}
	for rank := range l.places {
		l.places[rank] = Place{Domain: int32(rank % (1 << 15)), Position: ladder.Position{Socket: rank >> 19}}
	}
	for b.Loop() {
		if _, err := Build([]Grouper{{Level: Socket}, {Level: Node}, {Level: Network}}, l, DefaultP2PPriority); err != nil {
			b.Fatal(err)
		}
	}
}
