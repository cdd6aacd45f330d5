package launch

import (
	"time"

	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/workload"
	"github.com/simrun/simrun/scenarios"
)

// Beyond these a run is refused, unless it is forced.
const (
	maxMessages = 4e9
	maxMemory   = 16 << 30
)

// What a simulated message takes, roughly, for the estimate that a refusal gives.
const (
	timePerMessage  = 500 * time.Nanosecond
	bytesPerMessage = 320
)

// estimate sums the work of a scenario.
type estimate struct{ messages float64 }

func (e *estimate) add(j *job, t task, row *workload.Row) error {
	const override = "or run it anyway with --force"
	spec := row.Spec()
	if payload := spec.Payload(j.size()); row.Verifies() && payload > maxMemory && j.Backend != scenarios.Real {
		return j.Errorf(t.key("bytes"), "carrying this payload takes about %.3g GiB, and the limit is %d GiB; use data: none on sim, %s",
			payload/(1<<30), maxMemory>>30, override)
	}
	if j.Backend == scenarios.Real {
		return nil
	}
	e.messages += row.Messages() + float64(j.size())*float64(spec.Warmup+spec.Iterations)/10
	if e.messages > maxMessages {
		messages := e.messages
		e.messages = 0
		return j.Errorf(t.key("op"), "the workload sends about %.2g messages up to here, which would take about %.2g hours, and the limit is %.0g; "+
			"choose another algorithm, fewer ranks or fewer iterations, %s", messages, messages*timePerMessage.Hours(), maxMessages, override)
	}
	if memory := inFlight(row) * bytesPerMessage; memory > maxMemory {
		return j.Errorf(t.key("op"), "about %.2g messages would be under way at once, taking about %.3g GiB, and the limit is %d GiB; choose another algorithm, %s",
			inFlight(row), memory/(1<<30), maxMemory>>30, override)
	}
	return nil
}

// inFlight estimates the most messages under way at once.
func inFlight(row *workload.Row) (messages float64) {
	if row.Plan() == nil {
		return float64(row.Spec().Window * len(row.Spec().Pairs))
	}
	for part := range row.Plan().Parts {
		if part.Group == nil {
			messages = float64(widestRound(part.Algorithm, part.Call)) * float64(part.Call.Size)
		}
	}
	return messages
}

// widestRound returns the most sends in the first rounds of the rank furthest from the root.
func widestRound(a *schedule.Algorithm, call schedule.Call) (most int) {
	call.Rank = (call.Root + call.Size - 1) % call.Size
	var round schedule.Round
	for i := 0; i < 3 && a.Round(&call, i, &round); i++ {
		sends := 0
		for _, step := range round.Steps {
			if step.Kind == schedule.SendStep {
				sends++
			}
		}
		most = max(most, sends)
		round.Reset()
	}
	return most
}
