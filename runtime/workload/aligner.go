package workload

import (
	"encoding/binary"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/schedule"
)

// Aligner is a [host.Program] that runs an [Aligned] row on ranks that nothing outside can
// start together, but whose clocks agree. Before each iteration an allreduce tells them when
// the last became ready, and all begin a margin after that.
type Aligner struct {
	runner    *Runner
	plan      *coll.Plan
	operation coll.Operation
	arguments coll.Arguments
	agreeing  bool
	// times is what the allreduce takes the maximum of: when the rank became ready, and its delay.
	times [16]byte
	// delay is how long after the last rank was ready this one heard of it, the time before.
	delay host.Time
	// leastDelay is the least so far of the longest delays, so one interruption widens no margin.
	leastDelay host.Time
	agreements int
}

// rehearsals is how many allreduces only measure the delay. The first also opens connections.
const rehearsals = 3

// NewAligner takes over a runner that has just begun.
func NewAligner(r *Runner) (*Aligner, error) {
	latest, err := datatype.NewReducer(datatype.Int64, datatype.Max)
	if err != nil {
		return nil, err
	}
	a := &Aligner{runner: r}
	times := host.Bytes(a.times[:])
	a.arguments = coll.Arguments{In: times, Out: times, InPlace: true, Blocking: true}
	a.plan, err = r.rank.World().Group().Plan(coll.Request{
		Op: schedule.Allreduce, Algorithm: "recursive_doubling", Bytes: int64(len(a.times)), Reducer: latest,
	})
	return a, err
}

// Progress runs the row as far as it can go.
func (a *Aligner) Progress() (done bool, err error) {
	for {
		// A runner that is held still moves the rank's collectives along.
		done, err = a.runner.Progress()
		switch {
		case !done || err != nil || a.runner.phase == resting:
			return done, err
		case !a.operation.Done():
			return false, nil
		case a.agreeing:
			a.conclude()
		default:
			return false, a.propose() // so that a rank that never waits hears of a time-out
		}
	}
}

func (a *Aligner) propose() error {
	rank := a.runner.rank
	binary.NativeEndian.PutUint64(a.times[:], uint64(rank.Host().Now()))
	binary.NativeEndian.PutUint64(a.times[8:], uint64(a.delay))
	a.agreeing = true
	return rank.World().Start(&a.operation, a.plan, &a.arguments)
}

// conclude waits for the agreed time, and releases the runner.
func (a *Aligner) conclude() {
	h := a.runner.rank.Host()
	ready := host.Time(binary.NativeEndian.Uint64(a.times[:]))
	longest := host.Time(binary.NativeEndian.Uint64(a.times[8:]))
	if a.leastDelay == 0 || longest < a.leastDelay {
		a.leastDelay = longest
	}
	a.agreeing, a.delay = false, h.Now()-ready
	a.agreements++
	if a.agreements > rehearsals {
		h.Compute(2*a.leastDelay + host.Microsecond - a.delay)
		a.runner.Release()
	}
}
