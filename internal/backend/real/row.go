//go:build linux

package real

import (
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/runtime/workload"
)

// A step that gives no counts is timed for about the row's time, after shares of that for
// trials and for warming up, and within these bounds.
const (
	defaultRowTime = 100 * time.Millisecond
	trialShare     = 50
	warmShare      = 5

	fewestIterations = 10
	mostIterations   = 1 << 18
)

// measurement is what one rank saw of a row.
type measurement struct {
	Timing   workload.Timing
	Messages int64
	// Calls holds when it entered and left each iteration that is not back to back, up to mostIterations.
	Calls [][2]host.Time
	// Samples are its mean times in stretches of iterations, if its clock counts.
	Samples []host.Time
	// Took is the whole row's time. For Lost of that, something else had the rank's CPU.
	Took, Lost time.Duration
	Crowded    bool
}

func (p *process) runTask(t backend.Task) error {
	row, err := p.Plan(p.group, t)
	if err != nil {
		return err
	}
	if plan := row.Plan(); plan != nil {
		p.warn(plan.Warnings()...)
	}
	p.warn(p.GoalWarnings(t, row, p.group.Size())...)
	spec := *row.Spec()
	spec.CheckLast = true
	paced := spec.Kind != workload.Compute && spec.Kind != workload.Program
	if paced && (t.Iterations == 0 || t.Warmup == nil) {
		each, err := p.pace(spec)
		if err != nil {
			return err
		}
		if t.Iterations == 0 {
			spec.Iterations = min(max(int(p.Options.RowTime/each), fewestIterations), mostIterations)
		}
		if t.Warmup == nil {
			spec.Warmup = min(int(p.Options.RowTime/warmShare/each)+1, mostIterations)
		}
	}
	row, err = workload.NewRow(p.group, spec)
	if err != nil {
		return err
	}
	attempts := 1
	// Traffic is a count of all that was sent, and a program may do more than take time.
	if t.Iterations == 0 && paced && !p.Options.Traffic && !p.Options.Once {
		attempts = mostAttempts
	}
	best, err := p.measureUndisturbed(t, row, attempts)
	if err == nil && p.id == 0 {
		p.control.Note(encode(best))
	}
	return err
}

// pace returns how long one iteration takes, checking included, from ever longer trials.
// All ranks get the same answer.
func (p *process) pace(spec workload.Spec) (time.Duration, error) {
	best := time.Duration(math.MaxInt64)
	warmTime := p.Options.RowTime / warmShare
	trialTime := p.Options.RowTime / trialShare
	spec.Warmup = 0
	if err := p.alignClocks(); err != nil {
		return 0, err
	}
	for spec.Iterations = 1; ; spec.Iterations *= 8 {
		row, err := workload.NewRow(p.group, spec)
		if err != nil {
			return 0, err
		}
		took, err := p.runRow(row)
		if err != nil {
			return 0, err
		}
		all, err := gather(p, took)
		if err != nil {
			return 0, err
		}
		took = slices.Max(all)
		best = min(best, took/time.Duration(spec.Iterations)+1)
		// The first trial also pays for connections and page faults, so it decides only if it is long.
		if long := best * time.Duration(spec.Iterations); long > warmTime || long > trialTime && spec.Iterations > 1 {
			return best, nil
		}
	}
}

func (p *process) measure(row *workload.Row) (m measurement, err error) {
	spec := row.Spec()
	samples := newSampler(spec.Iterations)
	if spec.Sync != workload.BackToBack {
		m.Calls = make([][2]host.Time, min(spec.Iterations, mostIterations))
		clear(m.Calls) // takes the page faults now
		row.OnIteration = func(i int, in, out host.Time) {
			if i < len(m.Calls) {
				m.Calls[i] = [2]host.Time{in, out}
			}
			samples.add(i, out-in)
		}
	} else if row.Spanned(p.id) && (spec.Script == nil || p.id < spec.Script.Ranks()) {
		row.OnCall = samples.backToBack(p.host)
	}
	if spec.Warmup > 0 {
		runtime.GC() // so that no collection is due in the timed part
	}
	if err := p.alignClocks(); err != nil {
		return m, err
	}
	if err := p.barrier(); err != nil {
		return m, err
	}
	began, lost := time.Now(), p.driver.Lost()
	m.Timing, m.Messages, err = p.runCounted(row)
	if err != nil {
		return m, err
	}
	m.Lost = p.driver.Lost() - lost
	m.Took = time.Since(began)
	m.Samples = samples.means
	m.Crowded = p.crowded
	return m, p.barrier()
}

func (p *process) runCounted(row *workload.Row) (workload.Timing, int64, error) {
	if p.Options.Traffic {
		p.workspace.Listen(p.traffic.Add)
		defer p.workspace.Listen(nil)
	}
	before := p.workspace.Messages()
	timing, err := p.drive(row)
	return timing, p.workspace.Messages() - before, err
}
