package emu_test

import (
	"testing"
	"time"

	"github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/hw/verbs/internal/verbstest"
	"github.com/simrun/simrun/sim"
)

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
