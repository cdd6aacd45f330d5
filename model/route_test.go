package model_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/topology"
)

// shifted returns a message from each of the first nodes to the one so far ahead.
func shifted(senders, shift, nodes int, bytes int64) (probes []*probe) {
	for from := range senders {
		probes = append(probes, &probe{from: from, to: (from + shift) % nodes, bytes: bytes})
	}
	return probes
}

func slowest(probes []*probe) (took float64) {
	for _, p := range probes {
		took = max(took, p.took())
	}
	return took
}

func TestAdaptiveRoutesDetourOnlyUnderLoad(t *testing.T) {
	for _, c := range []struct {
		shape topology.Spec
		gain  float64 // half of what all the group's global cables could give
	}{
		{topology.Spec{Kind: "dragonfly", Groups: 9, SwitchesPerGroup: 4, NodesPerSwitch: 4, GlobalCables: 1}, 4},
		{topology.Spec{Kind: "dragonfly-plus", Groups: 9, LeavesPerGroup: 4, SpinesPerGroup: 2, NodesPerSwitch: 4}, 2},
	} {
		static, adaptive := edr(144, c.shape), edr(144, c.shape)
		adaptive.Topology.Routing = "adaptive"
		minimal, detoured := shifted(16, 16, 144, 2*mib), shifted(16, 16, 144, 2*mib)
		run(t, static, minimal...)
		run(t, adaptive, detoured...)
		if gain := slowest(minimal) / slowest(detoured); gain < c.gain || gain > 2*c.gain {
			t.Errorf("%s: detours gain %.2f times, want %v to %v", c.shape.Kind, gain, c.gain, 2*c.gain)
		}
		near(t, "a lone message", alone(t, adaptive, 16, mib), alone(t, static, 16, mib), 1e-9)
	}
}

// Two nodes of each switch send two hops on, so traffic enters each link faster than it can leave the next.
func TestARingDeadlocksOnlyWithImportedTables(t *testing.T) {
	ring := topology.Spec{Kind: "graph", Switches: []string{"s[0-4]"}}
	var clockwise []topology.Table
	for i := range 5 {
		name := fmt.Sprint("s", i)
		ring.Cables = append(ring.Cables, fmt.Sprintf("%s:2 s%d:3", name, (i+1)%5))
		ring.Hosts = append(ring.Hosts,
			topology.Host{Name: fmt.Sprint("n", i), Ports: []string{name + ":1"}}, topology.Host{Name: fmt.Sprint("m", i), Ports: []string{name + ":4"}})
		clockwise = append(clockwise, topology.Table{Switch: name, Forward: []string{fmt.Sprintf("2 n%d,m%[1]d", (i+2)%5)}})
	}
	imported := ring
	imported.Routes = clockwise
	for _, shape := range []topology.Spec{ring, {Kind: "torus", Dims: []int{5}, NodesPerSwitch: 2}, imported} {
		c := edr(10, shape)
		m, probes := build(t, c, model.Config{}), shifted(10, 4, 10, 4*mib)
		send(m, probes...)
		if err := m.Kernel.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
		stuck := slices.ContainsFunc(probes, func(p *probe) bool { return p.ends == 0 })
		cycle, named := errors.AsType[*model.DeadlockError](m.Deadlock(m.Kernel.Now()))
		if want := shape.Routes != nil; stuck != want || named != want {
			t.Fatalf("%s with tables %v: stuck %v, and %v", shape.Kind, want, stuck, m.Deadlock(m.Kernel.Now()))
		}
		if want := []string{"s0:2", "s1:2", "s2:2", "s3:2", "s4:2"}; named && !slices.Equal(cycle.Links, want) {
			t.Errorf("the cycle is %v, want %v", cycle.Links, want)
		}
	}
}
