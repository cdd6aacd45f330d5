package workload

import (
	"fmt"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/coll"
)

// Timing is what one rank measured in the timed iterations of a row.
type Timing struct {
	// Total is the time in the calls.
	Total host.Time
	// First is when it entered the first, and Last when it left the last.
	First, Last host.Time
}

// Runner is one rank running a row. It is a [host.Program].
type Runner struct {
	rank      *coll.Rank
	row       *Row
	buffers   *buffers // nil if only sizes move
	timing    Timing   // Last is when the call in hand began, until it ends
	iteration int32    // from minus the warm-up
	pending   int32    // requests of a pair
	partner   partner
	released  bool // to begin the next iteration
	phase     phase
	operation coll.Operation
}

type phase uint8

const (
	starting  phase = iota
	held            // until it is released
	syncing         // in the barrier before an iteration
	firstHalf       // of a pair's exchange
	calling
	playing // its part of a script
	hosting // an application
	resting // after the last iteration
)

// Begin makes r run a row on a rank that has no other in hand. It fills its buffers, and is
// then done until it is released.
func (r *Runner) Begin(rank *coll.Rank, row *Row) {
	*r = Runner{rank: rank, row: row, iteration: -int32(row.spec.Warmup)}
	r.partner = row.partners[int32(rank.ID())]
	// A bystander would go through all iterations in one call, deaf to a time-out.
	bystander := row.partners != nil && !r.partner.paired || rank.ID() >= row.size
	if bystander && row.spec.Sync == BackToBack && row.OnCall == nil {
		r.phase = resting
	}
}

// Release lets the rank run the next iteration of an [Aligned] row, or all those of another.
// A row takes [Spec.Starts] of them, each but the first once the runner is done.
func (r *Runner) Release() { r.released = true }

// done reports whether the rank has run all that it was released to.
func (r *Runner) done() bool { return r.phase == resting || r.phase == held && !r.released }

// Timing returns the rank's times, once it is done.
func (r *Runner) Timing() Timing { return r.timing }

// iterationsPerTurn bounds how long a rank that never waits is deaf to a time-out.
const iterationsPerTurn = 1 << 10

// Progress runs the row as far as it can go.
func (r *Runner) Progress() (done bool, err error) {
	for {
		for !r.done() && r.pending == 0 && r.operation.Done() {
			if r.phase == hosting {
				if done, err := r.row.spec.Application.Progress(r.rank); !done {
					return false, err
				}
			}
			if r.phase == playing {
				if done, err := r.row.parts[r.rank.ID()].Progress(); !done || err != nil {
					return false, err
				}
			}
			if err := r.next(); err != nil {
				return false, err
			}
			if r.row.solitary && r.iteration%iterationsPerTurn == 0 && r.iteration != 0 {
				r.rank.Host().Alarm(r.rank.Host().Now())
				return false, nil
			}
		}
		var c host.Completion
		moved, err := r.rank.Step(&c)
		if err != nil || !moved {
			return r.done(), err
		}
		if c.ID != 0 {
			r.pending--
		}
	}
}

// next starts what follows the phase that has ended.
func (r *Runner) next() error {
	switch r.phase {
	case starting:
		r.makePart()
		r.fill()
		r.phase = held
		return nil
	case held:
		r.released = false
		if late := r.row.spec.Straggle; late > 0 && r.rank.ID() == r.row.size-1 {
			r.rank.Host().Compute(late)
		}
		return r.enter()
	case syncing:
		return r.enter()
	case firstHalf:
		r.phase = calling
		return r.exchange(false)
	default:
		return r.leave()
	}
}

func (r *Runner) enter() error {
	row, h := r.row, r.rank.Host()
	spec := &row.spec
	if spec.Kind == Collective {
		h.Charge(host.Arrival, host.NoPeer, 0)
	}
	// Back to back, one call begins as the last one ends, so only the ends need the clock.
	if r.iteration == 0 || r.iteration > 0 && !r.seamless() {
		r.timing.Last = h.Now()
		if r.iteration == 0 {
			r.timing.First = r.timing.Last
		}
	}
	if row.OnCall != nil {
		row.OnCall(r.rank.ID(), int(r.iteration), true)
	}
	r.phase = calling
	switch spec.Kind {
	case Collective:
		return r.rank.World().Start(&r.operation, row.plan, r.arguments())
	case Scripted:
		r.startPart()
	case Compute:
		h.Compute(spec.Time)
	case Program:
		r.phase = hosting
		spec.Application.Begin(r.rank, r.iteration >= 0)
	case Pingpong, Bandwidth:
		r.phase = firstHalf
		return r.exchange(true)
	}
	return nil
}

// seamless reports whether nothing takes time between iterations.
func (r *Runner) seamless() bool { return r.row.spec.CheckLast && r.row.spec.Sync == BackToBack }

func (r *Runner) leave() error {
	row := r.row
	if row.OnCall != nil {
		row.OnCall(r.rank.ID(), int(r.iteration), false)
	}
	last := int(r.iteration) == row.spec.Iterations-1
	if last || r.iteration >= 0 && !r.seamless() {
		in, out := r.timing.Last, r.rank.Host().Now()
		r.timing.Total, r.timing.Last = r.timing.Total+out-in, out
		if row.spec.Sync != BackToBack && row.OnIteration != nil && row.Spanned(r.rank.ID()) {
			row.OnIteration(int(r.iteration), in, out)
		}
	}
	if r.buffers != nil && (last || !r.seamless()) {
		if err := r.buffers.check(row.data, r.rank.ID(), r.partner); err != nil {
			return fmt.Errorf("wrong data in iteration %d: %w", int(r.iteration)+row.spec.Warmup+1, err)
		}
	}
	if last {
		r.phase, r.buffers = resting, nil
		return nil
	}
	r.iteration++
	if !r.seamless() {
		r.fill()
	}
	switch row.spec.Sync {
	case BackToBack:
		return r.enter()
	case Barrier:
		r.phase = syncing
		return r.rank.World().Start(&r.operation, row.barrier, &row.barrierArguments)
	case Aligned:
		r.phase = held
	}
	return nil
}

func (r *Runner) fill() {
	row := r.row
	if row.data == nil || row.partners != nil && !r.partner.paired {
		return
	}
	if r.buffers == nil {
		r.buffers = newBuffers(r.operands())
	}
	r.buffers.fill(row.data, r.rank.ID(), (int(r.iteration)+row.spec.Warmup)%variants)
}

// arguments returns those of the call in hand.
func (r *Runner) arguments() *coll.Arguments {
	of := &r.row.others
	switch {
	case r.buffers != nil:
		of = &r.buffers.arguments
	case r.rank.ID() == r.row.spec.Request.Root:
		of = &r.row.root
	}
	if r.iteration < 0 {
		return &of.warmup
	}
	return &of.timed
}

func (r *Runner) operands() (in, out host.Buffer) {
	a := r.arguments()
	return a.In, a.Out
}
