package explain

import (
	"fmt"
	"testing"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/timeline"
	"github.com/simrun/simrun/sim"
)

// roundCluster has figures that can be added by hand: a byte takes 100 ps on a link, and
// the two adapters, two cables and the switch between two nodes take 1 µs.
func roundCluster(t *testing.T, backend, job string) *Row {
	t.Helper()
	s := read(t, "backend: "+backend+"\n"+job)
	c := &s.Cluster
	c.Link.Bandwidth = 10e9
	c.Link.Latency = 100 * sim.Nanosecond
	c.Link.Header = 0
	c.Switch.Latency = 200 * sim.Nanosecond
	adapter := &c.Node.Adapters[0]
	adapter.Latency, adapter.Bandwidth, adapter.MessageGap = 300*sim.Nanosecond, 0, 0
	path := model.PathCosts{Send: 50 * sim.Nanosecond, Receive: 70 * sim.Nanosecond, SendPerByte: 10, ReceivePerByte: 20, Rendezvous: 400 * sim.Nanosecond}
	local := model.LocalCosts{PathCosts: path, Latency: 60 * sim.Nanosecond, Line: 40 * sim.Nanosecond}
	c.Costs = model.Costs{
		Call: 30 * sim.Nanosecond, Doorbell: 5 * sim.Nanosecond, Probe: 1, Copy: 1, Reduce: 200, LineService: 25 * sim.Nanosecond,
		Network: model.NetworkCosts{PathCosts: path}, Socket: local, Cross: local,
	}
	rows := explainedScenario(t, s).Rows
	return &rows[len(rows)-1]
}

func TestPartsMatchClosedForms(t *testing.T) {
	const (
		ns     = nanosecond
		nodes  = "cluster: {preset: ib-edr, nodes: %d}\njob: {ranks_per_node: 1}\nworkload: [{%s}]"
		socket = "cluster: {preset: ib-edr, nodes: 1}\njob: {ranks: %d}\nworkload: [{%s}]"
		// A message costs its sender, the doorbell and its receiver this, and has a header.
		eager, header = (50 + 5 + 70) * ns, 32 * 100
	)
	for _, c := range []struct {
		name, job string
		size      int
		step      string
		level     timeline.Level
		want      [Causes]result.Time
	}{
		{
			"three rounds of recursive doubling", nodes, 8, "op: allreduce, algorithm: recursive_doubling, bytes: 1000", timeline.Network,
			[Causes]result.Time{Overhead: 30*ns + 3*eager, Copying: 3 * 30 * 1000, Reduction: 3 * 200 * 1000, Wire: 3 * (1000*ns + 100*1000 + header)},
		},
		{
			"a root that sends to four in turn", nodes, 5, "op: bcast, algorithm: linear, bytes: 8", timeline.Network,
			[Causes]result.Time{Overhead: 30*ns + 3*55*ns + eager, Copying: 4*10*8 + 20*8, Wire: 1000*ns + 100*8 + header},
		},
		{
			// The request to send, the read, its data and the end of the rendezvous.
			"a rendezvous", nodes, 2, "op: bcast, algorithm: linear, bytes: 1000000", timeline.Network,
			[Causes]result.Time{Overhead: 30*ns + 2*eager + (400+5)*ns, Wire: 4*1000*ns + 100*1000000 + 3*header},
		},
		{
			// All four reads come through the root's one link, and end together.
			"four transfers that share a link", nodes, 5, "op: bcast, algorithm: linear, bytes: 1000000", timeline.Network,
			[Causes]result.Time{Overhead: -1, Wire: 4*1000*ns + 100*1000000 + 3*header, Queueing: 3 * 100 * 1000000},
		},
		{
			"three readers of one cache line", socket, 4, "op: bcast, algorithm: hierarchical, radix: 4, bytes: 100", timeline.Socket,
			[Causes]result.Time{Overhead: (30 + 2*40) * ns, Copying: 30 * 100, Wire: 60 * ns, Queueing: 2 * 25 * ns},
		},
	} {
		for _, backend := range []string{"sim", "emu"} {
			row := roundCluster(t, backend, fmt.Sprintf(c.job, c.size, c.step))
			if row.Parts.Level(c.level) != row.Span {
				t.Errorf("%s on %s: not all is at the %v level: %v", c.name, backend, c.level, row.Parts)
			}
			for cause, want := range c.want {
				// Polls, and a verbs request's own size, make a few nanoseconds.
				slack := 3*ns + want/500
				if got := row.Parts[c.level][cause]; want >= 0 && (got < want-slack || got > want+slack || want == 0 && got > 0) {
					t.Errorf("%s on %s: %v µs of %v, want %v", c.name, backend, got, Cause(cause), want)
				}
			}
		}
	}
}

func TestTheBusiestLinkIsTheRoots(t *testing.T) {
	row := roundCluster(t, "sim", "cluster: {preset: ib-edr, nodes: 5}\njob: {ranks_per_node: 1}\nworkload: [{op: barrier}, {op: bcast, algorithm: linear, root: 2, bytes: 1000000}]")
	if l := &row.Links[0]; l.From != "node2 mlx5_0:1" || l.Bytes != 4*(1000000+32) || row.Load(l) < 0.98 {
		t.Errorf("the busiest link is %+v, of %v µs", *l, row.Elapsed)
	}
}
