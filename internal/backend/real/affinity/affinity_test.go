package affinity

import (
	"slices"
	"testing"
	"time"

	"github.com/simrun/simrun/hw/direct"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/host/posix"
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/model"
)

func TestRanksAreBoundToCoresBeforeThreads(t *testing.T) {
	var all, chiplets []posix.CPU
	for id := range 8 {
		chiplets = append(chiplets, posix.CPU{ID: id, Position: ladder.Position{NUMA: 1 + id/4, Cache: 1 + id/2}})
	}
	for id := range 4 {
		all = append(all, posix.CPU{ID: id, Position: ladder.Position{Socket: id / 2}})
	}
	wide := slices.Repeat([]Site{{CPUs: chiplets}}, 5)
	a, b := Site{Host: "a", CPUs: all}, Site{Host: "b", CPUs: all}
	first, second := Site{Host: "a", CPUs: all[:2]}, Site{Host: "a", CPUs: all[2:]}
	for name, c := range map[string]struct {
		sites     []Site
		alternate ladder.Level
		want      []int // -1 is crowded
	}{
		"by core":                {[]Site{a, a, a}, ladder.Node, []int{0, 1, 2}},
		"by socket":              {[]Site{a, a, a}, ladder.Socket, []int{0, 2, 1}},
		"by cache":               {wide, ladder.Cache, []int{0, 2, 4, 6, 1}},
		"by NUMA domain":         {wide, ladder.NUMA, []int{0, 4, 1, 5, 2}},
		"by a level it lacks":    {[]Site{a, a, a}, ladder.Cache, []int{0, 2, 1}},
		"dealt round two hosts":  {[]Site{a, b, a, b}, ladder.Node, []int{0, 0, 1, 1}},
		"bound to sockets":       {[]Site{second, first, second}, ladder.Node, []int{2, 0, 3}},
		"too many on one socket": {[]Site{first, first, first, second}, ladder.Node, []int{-1, -1, -1, 2}},
	} {
		var got []int
		for rank := range c.sites {
			binding := Bind(c.sites, rank, c.alternate)
			got = append(got, binding.CPU)
			if binding.Crowded {
				got[rank] = -1
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

type oneRoute struct{ route direct.Route }

func (r *oneRoute) Route(_, _ int) *direct.Route { return &r.route }

// On the model the true offsets are known, and the way there is as long as the way back.
func TestComparisonFindsKnownOffsets(t *testing.T) {
	sites := []Site{{Clock: "a"}, {Clock: "b"}, {Clock: "a"}, {Clock: "c"}, {Clock: "b"}}
	offsets := map[string]time.Duration{"a": time.Hour, "b": 3 * time.Second, "c": time.Hour + 7*time.Microsecond}
	cluster, _ := model.Preset(model.DefaultPreset)
	cluster.Nodes = len(sites)
	machine, err := model.New(&cluster, model.Config{CopyRate: 1e10})
	if err != nil {
		t.Fatal(err)
	}
	world := emu.NewWorld(machine, emu.Config{Ranks: len(sites), Place: func(rank int) emu.Place { return emu.Place{Node: int32(rank)} }})
	network := direct.NewNetwork(world, &oneRoute{direct.Route{Rails: []direct.Rail{{}}, EagerLimit: 64}})
	var parts []*Comparison
	world.Start(func(rank int) host.Program {
		parts = append(parts, Compare(sites, rank, network.Endpoint(rank), func() time.Duration {
			return time.Duration(world.Host(rank).Now()/host.Nanosecond) + offsets[sites[rank].Clock]
		}))
		return parts[rank]
	})
	if err := machine.Kernel.Run(t.Context()); err != nil || len(world.Unfinished()) > 0 {
		t.Fatal(err, world.Unfinished())
	}
	for rank, s := range sites {
		if got, want := parts[Timekeeper(sites, rank)].Ahead, offsets[s.Clock]-time.Hour; (got - want).Abs() > 10*time.Nanosecond {
			t.Errorf("rank %d is ahead by %v, not %v", rank, want, got)
		}
	}
}
