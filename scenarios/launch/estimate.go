package launch

import (
	"fmt"
	"time"

	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/transport"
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
	// Filling, moving and checking this much payload takes as long as a message.
	payloadPerMessage = 1 << 10
)

// estimate sums the work of a scenario.
type estimate struct {
	messages float64
	work     float64 // in messages that would take as long
}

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
	repeats := float64(spec.Warmup + spec.Iterations)
	messages := row.Messages()
	e.messages += messages
	e.work += messages + float64(j.size())*repeats/10
	remedy := "choose another algorithm, fewer ranks or fewer iterations"
	if row.Verifies() {
		checking := spec.Payload(j.size()) * repeats / payloadPerMessage
		if e.work += checking; checking > messages {
			remedy = "most of that is its payloads, so use data: none on sim or fewer iterations"
		}
	}
	if sum := *e; sum.work > maxMessages {
		*e = estimate{}
		return j.Errorf(t.key("op"), "up to here the workload sends about %.2g messages and would take about %s to simulate, and the limit is %s; %s, %s",
			sum.messages, wallTime(sum.work), wallTime(maxMessages), remedy, override)
	}
	if most := inFlight(row, transport.ReadSettings(j.Params).Verbs.EagerLimit); most*bytesPerMessage > maxMemory {
		return j.Errorf(t.key("op"), "about %.2g messages would be under way at once, taking about %.0f GiB, and the limit is %d GiB; "+
			"choose another algorithm, larger segments or sync: barrier, %s", most, most*bytesPerMessage/(1<<30), maxMemory>>30, override)
	}
	return nil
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

// inFlight estimates the most messages under way at once.
func inFlight(row *workload.Row, eagerLimit int64) (messages float64) {
	spec, plan := row.Spec(), row.Plan()
	if plan == nil {
		return float64(spec.Window * len(spec.Pairs))
	}
	request := &spec.Request
	size, pieces := request.Bytes, 1.0
	if request.Segment > 0 && request.Segment < size {
		size, pieces = request.Segment, float64(size)/float64(request.Segment)
	}
	// Nothing holds back the leaves of a tree that fans in, if their sends are eager.
	runsAhead := (request.Op == schedule.Reduce || request.Op == schedule.Gather) && size <= eagerLimit
	for part := range plan.Parts {
		if !part.Shared {
			messages += float64(widestRound(part.Algorithm, part.Call)) * float64(part.Call.Size)
		}
	}
	if runsAhead || request.Op.Blockwise() {
		messages *= pieces
	}
	if runsAhead && !spec.Sync {
		messages *= float64(min(spec.Warmup+spec.Iterations, workload.MaxLead))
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
