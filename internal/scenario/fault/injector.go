package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"

	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// Devices is what must learn of faults besides the model.
type Devices interface {
	// Disturb says that some path has failed.
	Disturb()
	// SetPortState changes what a port reports.
	SetPortState(id model.PortID, state model.PortState)
	// RemoveAdapter takes away the adapter that has a port.
	RemoveAdapter(id model.PortID, cause string)
	// Kill releases what a rank holds.
	Kill(rank int, cause string)
}

// Injector brings about the faults of one run, on a machine that is [model.Config.Faulty].
type Injector struct {
	world   *hostemu.World
	machine *model.Machine
	devices Devices
	seed    uint64
	faults  []*fault

	pending   []sim.Time // of the changes that are scheduled and have not happened
	scheduled sim.Key
	portsDown map[model.PortID]int // by how many faults
}

// Record is what became of a fault.
type Record struct {
	// Target reads like "link leaf1:7 (to node3 mlx5_0:1)".
	Target string
	// Start and End are [model.Never] while they are unknown, and End for a fault that stays.
	Start, End   sim.Time
	Fired, Ended bool
	// Hits counts the messages, pieces of work or ranks that it lost, slowed or killed.
	Hits int64
	// Missed says why it has not fired.
	Missed string
}

type fault struct {
	*Injector
	*Spec
	Record

	index     int
	cables    []model.Cable
	ranks     []int
	senders   []int
	sends     int64
	effect    effect
	countHits func() int64 // of its hits
}

// NeedOneCell reports whether some fault counts sends. It strikes between two of them, at
// which a machine that is split cannot stop.
func NeedOneCell(specs []Spec) bool {
	return slices.ContainsFunc(specs, func(s Spec) bool { return s.After != nil })
}

// Inject arms faults on a world that has not started. Their times count from began. Its errors are [*Error], joined.
func Inject(specs []Spec, seed uint64, began sim.Time, w *hostemu.World, d Devices) (*Injector, error) {
	in := &Injector{world: w, machine: w.Machine(), devices: d, seed: seed, portsDown: map[model.PortID]int{}}
	var errs []error
	for i := range specs {
		f := &fault{Injector: in, Spec: &specs[i], index: i, Record: Record{Start: model.Never, End: model.Never}}
		err := f.findTarget()
		if err == nil {
			f.effect, err = f.Kind.rules().prepare(f)
		}
		if err != nil {
			errs = append(errs, under(i, err))
			continue
		}
		in.faults = append(in.faults, f)
		if f.Kind.Loses() {
			in.machine.ForeseeLoss(f.links())
		}
		if f.After != nil {
			f.countSends()
			continue
		}
		f.foresee(min(began+min(valueOr(f.At, 0), sim.Horizon), sim.Horizon))
		f.schedule(f.Start, f.begin)
	}
	return in, errors.Join(errs...)
}

func (f *fault) countSends() {
	all := f.Kind.rules().onRanks
	for _, rank := range f.senders {
		core := &f.world.Host(rank).Core
		core.WatchSends(func(network bool) {
			if !network && !all {
				return
			}
			f.sends++
			if f.sends-1 == f.After.Sends {
				// The send takes its key from the same node, and later, so the fault comes first.
				f.foresee(max(core.Now, core.Node().Partition().Now()))
				core.Node().At(f.Start, sim.HandlerFunc(func(*sim.Partition) { f.begin() }))
			}
		})
	}
}

func (f *fault) foresee(start sim.Time) {
	f.Start = start
	if f.For != nil {
		f.End = later(start, *f.For)
	}
	if f.effect.foresee != nil {
		f.effect.foresee(f.Start, f.End)
	}
}

func (f *fault) begin() {
	f.Fired = true
	if f.effect.begin != nil {
		f.effect.begin()
	}
	f.schedule(f.End, func() {
		f.Ended = true
		if f.effect.end != nil {
			f.effect.end()
		}
	})
}

// later adds a duration, and gives [model.Never] for what no run reaches.
func later(t, d sim.Time) sim.Time {
	if d >= sim.Horizon-t {
		return model.Never
	}
	return t + d
}

// schedule has a change made at t, if the run lasts that long.
func (in *Injector) schedule(t sim.Time, change func()) {
	if t >= sim.Horizon {
		return
	}
	in.pending = append(in.pending, t)
	in.scheduled++
	in.machine.Kernel.Background(t, in.scheduled, sim.HandlerFunc(func(*sim.Partition) {
		i := slices.Index(in.pending, t)
		in.pending = slices.Delete(in.pending, i, i+1)
		change()
	}))
}

func (in *Injector) countPortsDown(cables []model.Cable, change int) {
	for _, c := range cables {
		if c.Port == model.NoPort {
			continue
		}
		state := model.PortDown
		in.portsDown[c.Port] += change
		if in.portsDown[c.Port] == 0 {
			state = in.machine.PortInfo(c.Port).Spec.State
		}
		in.devices.SetPortState(c.Port, state)
	}
}

// Run runs the kernel until nothing more can happen. Faults alone keep no run alive, but
// they catch up with ranks that have run ahead, and reach ranks that are left waiting.
func (in *Injector) Run(ctx context.Context, runKernel func(context.Context) error) error {
	for {
		if err := runKernel(ctx); err != nil || !in.advance() {
			return err
		}
	}
}

// advance is for a kernel that is idle. It reports whether a fault still has a change to
// make, and if so gives the kernel an event at that time.
func (in *Injector) advance() bool {
	if len(in.pending) == 0 {
		return false
	}
	next := slices.Min(in.pending)
	if next > in.world.Now() && (len(in.world.Failures()) > 0 || len(in.world.Unfinished()) == 0) {
		return false
	}
	in.world.Node(0).At(next, sim.HandlerFunc(func(*sim.Partition) {}))
	return true
}

// Records returns what has become of each fault.
func (in *Injector) Records() []Record {
	records := make([]Record, len(in.faults))
	for i, f := range in.faults {
		records[i] = f.Record
		switch {
		case f.Fired:
			records[i].Hits = f.countHits()
		case f.After != nil:
			records[i].Missed = fmt.Sprintf("it hits send %d, and there were only %d", uint64(f.After.Sends)+1, f.sends)
		default:
			records[i].Missed = fmt.Sprintf("it starts at %v, and the run ended at %v", f.Start, in.world.Now())
		}
	}
	return records
}
