package simtest

import (
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"strings"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/host"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/verbs"
	verbsemu "github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/sim"
)

// Rank is one process of [RunDevices]. It belongs to the goroutine that it was given to.
//
// Go code takes no virtual time. Time passes, and the other ranks run, in [Rank.Sleep],
// [Rank.Yield], [Exchange], a channel's Wait, and any poll that finds nothing.
type Rank struct {
	// ID counts from 0, and Size is the number of ranks.
	ID, Size int
	Verbs    verbs.Library
	PSM2     hfi1.Loader

	job     *job
	host    *hostemu.Host
	library *verbsemu.Library

	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	err    error
	done   bool

	deadline        sim.Time // of the pause in hand
	uninterruptible bool     // only the deadline ends it
	idled           sim.Time // in polls, since anything last happened
	waitsFor        string
	waitsSince      sim.Time
}

func (j *job) newRank(id int) *Rank {
	r := &Rank{ID: id, Size: j.devices.World.Size(), job: j, host: j.devices.World.Host(id)}
	r.library = j.devices.Attach(id, verbsemu.Owner{
		Core: &r.host.Core, Notify: func(verbsemu.Notice) { r.host.Wake(0) }, Idle: r.Yield, Sleep: r.idle,
	})
	r.Verbs, r.PSM2 = verbsLibrary{r.library, r}, r.loadPSM2
	r.resume, r.stop = iter.Pull(r.run)
	return r
}

// unwinding is the panic that takes a rank's code off its stack when the run is over.
type unwinding struct{}

func (r *Rank) run(yield func(struct{}) bool) {
	r.yield = yield
	defer func() {
		switch cause := recover(); {
		case cause == unwinding{}:
		case cause != nil:
			r.err = fmt.Errorf("panic: %v\n%s", cause, ownFrames(string(debug.Stack())))
		case !r.done:
			r.err = errors.New("the code ended its goroutine, as t.Fatal does; return an error instead")
			yield(struct{}{})
		}
	}()
	r.err, r.done = r.job.code(r), true
}

// ownFrames cuts a stack trace down to the calls between Rank.run and the panic.
func ownFrames(stack string) string {
	lines := strings.Split(stack, "\n")
	var own []string
	for i := len(lines) - 2; i > 0 && !strings.HasPrefix(lines[i-1], "panic("); i -= 2 {
		own = append([]string{"\t" + strings.Fields(lines[i])[0]}, own...)
		if strings.Contains(lines[i-1], "simtest.(*Rank).run(") {
			own = nil
		}
	}
	return strings.Join(own, "\n")
}

// program is a Rank as its host drives it.
type program Rank

func (p *program) Progress() (bool, error) {
	r := (*Rank)(p)
	if r.kernelNow() != r.deadline {
		r.idled = 0 // a device has woken it
	}
	if !r.done && (!r.uninterruptible || r.kernelNow() >= r.deadline) {
		r.job.turn.Store(&turn{r.ID, r.host.Core.Now})
		r.resume()
	}
	if r.err != nil {
		return false, fmt.Errorf("failed at %v: %w", r.host.Core.Now, r.err)
	}
	return r.done, nil
}

// alarm is a Rank as the end of a pause. It does nothing if the pause has ended early.
type alarm Rank

func (a *alarm) Fire(p *sim.Partition) {
	if p.Now() == a.deadline {
		a.host.Resume(p)
	}
}

func (r *Rank) kernelNow() sim.Time { return r.host.Core.Node().Partition().Now() }

// forever is the deadline of a pause that has none.
const forever = sim.Horizon + 1

// pause lets the others run until a deadline or, unless it is uninterruptible, until a device wakes it.
func (r *Rank) pause(deadline sim.Time, uninterruptible bool) {
	r.uninterruptible = uninterruptible
	if deadline == forever {
		r.deadline = forever
	} else {
		r.setAlarm(deadline)
	}
	if !r.yield(struct{}{}) {
		panic(unwinding{})
	}
}

func (r *Rank) setAlarm(t sim.Time) {
	r.deadline = t
	r.host.Core.Node().At(t, (*alarm)(r))
}

// Host returns the rank's host: its name, files and environment.
func (r *Rank) Host() host.Host { return r.host }

// Now returns the rank's clock.
func (r *Rank) Now() host.Time { return r.host.Now() }

// Sleep keeps the rank busy for d. Its devices go on meanwhile.
func (r *Rank) Sleep(d host.Time) {
	r.host.Compute(max(d, 0))
	r.pause(min(r.host.Core.Now, sim.Horizon), true)
}

// A rank's fruitless polls take at least leastPause each, and from then on a small share of
// the time that they have taken. Those of pollLimit, about 300,000, are taken as endless.
const (
	leastPause = 20 * sim.Nanosecond
	pauseShift = 14
	pollLimit  = 3600 * sim.Second
)

// Yield is a poll that found nothing. Call it in a loop that watches memory or the clock.
func (r *Rank) Yield() { r.idle(0) }

func (r *Rank) idle(limit sim.Time) {
	if r.idled == 0 {
		r.waitsSince = r.host.Core.Now
	}
	r.waitsFor = "has polled in vain"
	d := min(max(limit, leastPause, r.idled>>pauseShift), sim.Horizon)
	r.idled += d
	if r.idled-d >= pollLimit || r.host.Core.Now+d >= sim.Horizon {
		r.pause(forever, false)
	} else {
		r.pause(r.host.Core.Now+d, false)
	}
}

// exchange is one Exchange.
type exchange struct {
	values  []any
	arrived int
	last    sim.Time
}

// Exchange gives every rank the values of all, in the order of ranks, as a launcher's side
// channel would. All must call it, and all leave when the last has come.
func Exchange[V any](r *Rank, mine V) []V {
	j := r.job
	if j.exchange == nil {
		j.exchange = &exchange{values: make([]any, r.Size)}
	}
	m := j.exchange
	m.values[r.ID] = mine
	m.arrived++
	m.last = max(m.last, r.host.Core.Now)
	if m.arrived < r.Size {
		r.waitsFor, r.waitsSince = "has waited in Exchange", r.host.Core.Now
		r.pause(forever, true)
	} else {
		j.exchange = nil
		for _, other := range j.ranks {
			other.setAlarm(m.last)
		}
		r.pause(m.last, true)
	}
	all := make([]V, r.Size)
	for id, value := range m.values {
		var same bool
		all[id], same = value.(V)
		if !same && value != nil {
			panic(fmt.Sprintf("in Exchange, rank %d gave a %T and rank %d a %T", r.ID, mine, id, value))
		}
	}
	return all
}
