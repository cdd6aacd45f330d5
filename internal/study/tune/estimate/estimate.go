// Package estimate works out about how long a plan takes, without running it. It adds the
// scenario's costs up along the plan's rounds, as LogGP does, and extrapolates over
// fragments, segments and iterations. It knows nothing of faults, jitter or adaptive routes.
package estimate

import (
	"cmp"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/transport"
	"github.com/simrun/simrun/runtime/workload"
)

// Estimate is what a plan is expected to take.
type Estimate struct {
	// Time is in picoseconds, by the objective.
	Time float64
	// These say what makes it less sure: segments, fragments in
	// shared memory, rendezvous, and copies that share a socket's bandwidth.
	Pipelined, Streamed, Pulled, Crowded bool
}

// Estimator serves the plans of one step, one at a time.
type Estimator struct {
	objective          result.Objective
	warmup, iterations int
	// barrier parts the iterations, if it has an outline.
	barrier stage

	costs                   model.Costs
	logGP                   *model.LogGP
	socketPerByte, skew     float64
	localLimit, remoteLimit int64 // of eager messages
	sdma                    bool
	rails                   float64
	fragment                int64
	depth                   int // segments in flight
	// A ring has so many banks, of so many buffers.
	banks, bank float64

	fabric   *fabric
	cores    []core
	crowds   []crowd // by socket
	everyone []int32
	outlines map[outlineKey]*outline
	kept     int // steps in them
	draft    outline

	// lanes has a walk for each segment in flight. The first one's cores are the estimator's.
	lanes []*walk
	// overlapping says that cores keep calendars, as they work on several segments at once.
	overlapping               bool
	wave, walked              int
	streamed, pulled, crowded bool
}

// New returns the estimator of a step on a layout. The scenario must have passed its check.
func New(s *scenario.Scenario, step *scenario.Step, settings *coll.Settings, layout coll.Layout, objective result.Objective) *Estimator {
	e := &Estimator{
		objective: objective, iterations: max(step.Iterations, 1), outlines: map[outlineKey]*outline{},
		costs: s.Cluster.Costs, logGP: s.Cluster.LogGP, skew: float64(s.Cluster.Noise.Skew),
	}
	if step.Warmup != nil {
		e.warmup = *step.Warmup
	} else if s.Backend == scenario.Real {
		e.warmup = mostCalls
	}
	e.readParameters(s, layout)
	e.fabric = newFabric(&s.Cluster, e.seat(&s.Cluster, layout))
	if step.Synced() && step.Sync != scenario.SyncBarrier {
		e.warmup, e.iterations = 0, 1 // aligned iterations are all alike
	}
	if step.Synced() && e.warmup+e.iterations > 1 {
		if plan, err := coll.NewWorld(settings, layout).Plan(coll.Request{Op: schedule.Barrier, Algorithm: workload.SyncBarrier(layout.Size())}); err == nil {
			e.barrier = e.stagesOf(plan, 0)[0]
		}
	}
	return e
}

// agreed is what a layout knows once the ranks have chosen their transports.
type agreed interface {
	Uses(transport.Kind) bool
	Rails(from, to int) []transport.Rail
}

func (e *Estimator) readParameters(s *scenario.Scenario, layout coll.Layout) {
	t := transport.ReadSettings(s.Params)
	e.localLimit, e.remoteLimit, e.rails = t.Shm.EagerLimit, t.Verbs.EagerLimit, 1
	if plan, ok := layout.(agreed); ok {
		if e.sdma = plan.Uses(transport.PSM2); e.sdma {
			e.localLimit, e.remoteLimit = t.PSM2.ShmEagerLimit, t.PSM2.EagerLimit
		}
		e.rails = float64(max(len(plan.Rails(0, layout.Size()-1)), 1))
	}
	e.costs.Copy = cmp.Or(e.costs.Copy, model.Bandwidth(t.Shm.Bandwidth).PerByte())
	if e.logGP != nil {
		e.costs, e.remoteLimit = model.Costs{}, int64(e.logGP.EagerLimit)
	}
	e.socketPerByte = float64(e.costs.SocketBandwidth.PerByte())
	e.fragment = param.Bytes{Key: "coll.min_frag_size", Default: 4 << 10}.Get(s.Params)
	e.depth = param.Int{Key: "coll.pipeline_depth", Default: 4}.Get(s.Params)
	e.banks = float64(param.Int{Key: "coll.num_ctl_banks", Default: 2}.Get(s.Params))
	e.bank = float64(param.Int{Key: "coll.num_buffs_per_bank", Default: 16}.Get(s.Params))
}

// seat gives each rank a core, and returns how many nodes that spans.
func (e *Estimator) seat(c *model.Cluster, layout coll.Layout) (nodes int) {
	sockets, processors := map[[2]int32]int32{}, make([]processor, layout.Size())
	e.cores, e.everyone = make([]core, layout.Size()), make([]int32, layout.Size())
	for rank := range e.cores {
		p := layout.Place(rank)
		if e.sdma {
			p.Domain = p.Node // the library has its own way through memory
		}
		socket, known := sockets[[2]int32{p.Node, p.Socket}]
		if !known {
			socket = int32(len(sockets))
			sockets[[2]int32{p.Node, p.Socket}] = socket
		}
		// A launcher may have given the job more nodes than the scenario has.
		node := int(p.Node) % c.Nodes
		e.cores[rank].processor = &processors[rank]
		e.cores[rank].seat = seat{int32(node), p.Domain, socket, int(p.Socket) >= len(c.Spec(node).Adapters), layout.SingleCopy(rank)}
		e.everyone[rank], nodes = int32(rank), max(nodes, node+1)
	}
	e.crowds, e.lanes = make([]crowd, len(sockets)), []*walk{{Estimator: e, cores: e.cores}}
	return nodes
}

// Of estimates the plan of a sketch.
func (e *Estimator) Of(s *Sketch) Estimate {
	for i := range e.cores {
		p := e.cores[i].processor
		*p, e.cores[i] = processor{seat: p.seat, calendar: p.calendar, sending: p.sending[:0], receiving: p.receiving[:0]}, core{processor: p}
	}
	e.fabric.reset()
	e.streamed, e.pulled, e.crowded = false, false, false
	repeat := e.backToBack
	if e.barrier.outline != nil {
		repeat = e.parted
	}
	time := repeat(s)
	return Estimate{Time: max(time, 1), Pipelined: s.segments > 1, Streamed: e.streamed, Pulled: e.pulled, Crowded: e.crowded}
}

// Steps returns how many steps have been outlined or walked since it was last called, which is what estimates cost.
func (e *Estimator) Steps() (steps int) {
	steps, e.walked = e.walked, 0
	return steps
}
