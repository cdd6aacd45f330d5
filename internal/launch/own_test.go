package launch_test

import (
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/schedule"
)

// heaps is a user's barrier: up one heap and down another.
func heaps(c *schedule.Call, i int, r *schedule.Round) bool {
	k := c.Radix.At(0)
	if i >= 2 {
		k = c.RadixOut.At(0)
	}
	talk := [...]func(int, schedule.Region){r.Recv, r.Send}[i%2]
	switch i {
	case 0, 3:
		for child := c.Rank*k + 1; child <= c.Rank*k+k && child < c.Size; child++ {
			talk(child, schedule.Region{})
		}
	case 1, 2:
		if c.Rank > 0 {
			talk((c.Rank-1)/k, schedule.Region{})
		}
	}
	return i < 4
}

func TestAUsersAlgorithmTakesTheFanInAndFanOutRadices(t *testing.T) {
	own := &schedule.Algorithm{Op: schedule.Barrier, Name: "heaps", Radix: schedule.PerRound, Fans: true, Round: heaps}
	options := backend.Options{Traffic: true, Library: &mpi.Library{Algorithms: []*schedule.Algorithm{own}}}
	for _, level := range []string{"", "coll.network.algorithm: heaps"} {
		name := "heaps"
		if level != "" {
			name = "hierarchical"
		}
		run := simulate(t, options, `
cluster: {nodes: 6}
job: {ranks_per_node: 1}
params: {coll.radix_fanin: 2, coll.network.radix_fanout: 4, %s}
workload: [{op: barrier, algorithm: %s}]`, level, name)
		in := edges(run, func(f result.Flow) bool { return f.Src > f.Dst })
		out := edges(run, func(f result.Flow) bool { return f.Src < f.Dst })
		if in != "1>0 2>0 3>1 4>1 5>2" || out != "0>1 0>2 0>3 0>4 1>5" {
			t.Errorf("%s goes up %s and down %s", name, in, out)
		}
	}
}
