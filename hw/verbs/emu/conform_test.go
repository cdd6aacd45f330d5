package emu_test

import (
	"context"
	"testing"
	"time"

	"github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/hw/verbs/verbstest"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// testbed is a machine whose kernel the test itself advances.
type testbed struct {
	testing.TB
	machine *model.Machine
	fabric  *emu.Fabric
}

func newTestbed(t testing.TB, preset string, edits ...func(*model.Cluster)) *testbed {
	cluster, _ := model.Preset(preset)
	cluster.Nodes = 2
	for _, edit := range edits {
		edit(&cluster)
	}
	machine, err := model.New(&cluster, model.Config{})
	if err != nil {
		t.Fatal(err)
	}
	fabric, err := emu.New(machine)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fabric.Close)
	return &testbed{TB: t, machine: machine, fabric: fabric}
}

func (b *testbed) now() sim.Time { return b.machine.Kernel.Partition(0).Now() }

func (b *testbed) at(t sim.Time, do func()) {
	b.machine.Node(0).At(t, sim.HandlerFunc(func(*sim.Partition) { do() }))
}

func (b *testbed) pass(d sim.Time) {
	end := b.now() + d
	b.at(end, func() {})
	if err := b.machine.Kernel.RunUntil(context.Background(), end); err != nil {
		b.Fatal(err)
	}
}

// run goes on until no event is left.
func (b *testbed) run() {
	if err := b.machine.Kernel.Run(context.Background()); err != nil {
		b.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	for _, c := range []struct {
		name, preset   string
		node, gidIndex int
	}{
		{"InfiniBand", "ib-edr", 1, 0},
		{"loopback", "ib-edr", 0, 0},
		{"RoCE v1", "roce-100", 1, 0},
		{"RoCE v2", "roce-100", 1, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			verbstest.Conform(t, func(t *testing.T) verbstest.Subject {
				b := newTestbed(t, c.preset)
				port := func(node int) verbstest.Port {
					library := b.fabric.Attach(emu.Owner{Core: new(b.machine.Node(node).Core(0))})
					t.Cleanup(func() {
						if library.Locked() != 0 {
							t.Errorf("%d bytes are still locked", library.Locked())
						}
					})
					return verbstest.Port{Library: library, Device: "mlx5_0", Number: 1, GIDIndex: c.gidIndex}
				}
				return verbstest.Subject{
					A: port(0), B: port(c.node),
					Pass: func(d time.Duration) { b.pass(sim.Time(d) * sim.Nanosecond) },
					Now:  func() time.Duration { return time.Duration(b.now() / sim.Nanosecond) },
				}
			}, nil)
		})
	}
}
