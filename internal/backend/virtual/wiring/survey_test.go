package wiring

import (
	"testing"

	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/transport"
)

func planOf(t testing.TB, nodes, ranksPerNode int) func() *transport.Plan {
	cluster, _ := model.Preset("ib-edr")
	cluster.Nodes = nodes
	machine, err := model.New(&cluster, model.Config{})
	if err != nil {
		t.Fatal(err)
	}
	world := hostemu.NewWorld(machine, hostemu.Config{Ranks: nodes * ranksPerNode, Place: func(rank int) hostemu.Place {
		return hostemu.Place{Node: int32(rank / ranksPerNode), Core: int32(rank % ranksPerNode)}
	}})
	settings := transport.ReadSettings(param.Must(param.New(transport.Params())))
	return func() *transport.Plan {
		plan, err := Plan(world, nil, settings)
		if err != nil {
			t.Fatal(err)
		}
		NewRouter(world, plan)
		return plan
	}
}

func TestLikeNodesAreProbedOnce(t *testing.T) {
	plan := planOf(t, 1000, 4)()
	if plan.Card(0) != plan.Card(3) || plan.Card(3) == plan.Card(4) || plan.Card(0).Findings != plan.Card(3999).Findings {
		t.Error("a node's ranks do not share a card, or key nodes their findings")
	}
	if plan.Domain(3999) != 999 || plan.Card(3999).Host != "node999" || plan.Transport(3, 4) != transport.Verbs {
		t.Errorf("rank 3999 is in domain %d on %s", plan.Domain(3999), plan.Card(3999).Host)
	}
}

func BenchmarkPlan65536Nodes(b *testing.B) {
	plan := planOf(b, 65536, 1)
	b.ReportAllocs()
	for b.Loop() {
		plan()
	}
}
