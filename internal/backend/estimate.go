package backend

import (
	"fmt"
	"time"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/workload"
)

// maxMessages is the work, in messages, beyond which a run is refused unless it is forced.
const maxMessages = 4e9

// What a simulation takes, roughly, for the estimate that a refusal gives.
const (
	timePerMessage = 500 * time.Nanosecond
	// Each of these takes as long as a message: filling, moving and checking so much payload,
	// so many copies of sizes alone, and so many calls.
	payloadPerMessage = 1 << 10
	copiesPerMessage  = 40
	callsPerMessage   = 10
)

const override = "or run it anyway with --force"

// estimate sums the work of a scenario.
type estimate struct {
	world    *coll.Group
	messages float64
	work     float64 // in messages that would take as long
}

// CheckWorkload plans every task, and refuses work that could not finish.
func (j *Job) CheckWorkload() (errs []error) {
	if err := j.checkEmulatedRanks(); err != nil && !j.Options.Force {
		return []error{err}
	}
	work := estimate{world: coll.NewWorld(j.Settings, AsPlaced{Placement: &j.Placement})}
	for _, t := range j.Tasks() {
		row, err := j.Plan(work.world, t)
		if err == nil && !j.Options.Force {
			err = work.add(j, t, row)
		}
		// One mistake in a step would come back for each of its sizes.
		if err != nil && (len(errs) == 0 || errs[len(errs)-1].Error() != err.Error()) {
			errs = append(errs, err)
		}
	}
	return errs
}

func (e *estimate) add(j *Job, t Task, row *workload.Row) error {
	if j.Backend == scenario.Real {
		return nil
	}
	if err := j.checkPayload(t, row); err != nil {
		return err
	}
	spec := row.Spec()
	repeats, messages := float64(spec.Warmup+spec.Iterations), row.Messages()
	e.messages += messages
	e.work += messages + float64(callers(spec, j.Size()))*repeats/callsPerMessage
	remedy := "choose another algorithm, fewer ranks or fewer iterations"
	if row.Verifies() {
		checking := spec.Payload(j.Size()) * repeats / payloadPerMessage
		e.work += checking
		if checking > messages {
			remedy = "most of that is its payloads, so use data: none on sim or fewer iterations"
		}
	}
	s := sample{widest: float64(spec.Window * len(spec.Pairs)), longest: spec.Request.Bytes}
	if plan := row.Plan(); plan != nil && e.work <= maxMessages {
		s = samplePlan(e.world, plan)
		copying := s.copies * repeats / copiesPerMessage
		e.work += copying
		if copying > e.work/2 {
			remedy = "most of that is copying blocks within each rank, so " + remedy
		}
	}
	if messages, work := e.messages, e.work; work > maxMessages {
		e.messages, e.work = 0, 0
		return j.Errorf(t.Key("op"), "up to here the workload sends about %.2g messages and would take about %s to simulate, and the limit is %s; %s, %s",
			messages, wallTime(work), wallTime(maxMessages), remedy, override)
	}
	return j.checkMemory(t, row, s)
}

// callers returns how many ranks go through a row's iterations.
func callers(spec *workload.Spec, ranks int) int {
	switch {
	case spec.Sync != workload.BackToBack:
	case spec.Kind == workload.Pingpong, spec.Kind == workload.Bandwidth:
		return 2 * len(spec.Pairs)
	case spec.Kind == workload.Scripted:
		return spec.Script.Ranks()
	}
	return ranks
}

// wallTime gives the time that so many messages take, in the largest unit that it fills twice.
func wallTime(messages float64) string {
	switch hours := messages * timePerMessage.Hours(); {
	case hours < 2:
		return fmt.Sprintf("%.0f minutes", 60*hours)
	case hours < 48:
		return fmt.Sprintf("%.0f hours", hours)
	default:
		return fmt.Sprintf("%.0f days", hours/24)
	}
}
