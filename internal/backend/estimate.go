package backend

import (
	"fmt"
	"slices"
	"time"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/wire"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/transport"
	"github.com/simrun/simrun/runtime/workload"
)

// Beyond these a run is refused, unless it is forced.
const (
	maxMessages = 4e9
	maxMemory   = 16 << 30
)

// What a simulation takes, roughly, for the estimate that a refusal gives.
const (
	timePerMessage  = 500 * time.Nanosecond
	bytesPerMessage = 320
	// Each of these takes as long as a message: filling, moving and checking so much payload,
	// so many copies of sizes alone, and so many calls.
	payloadPerMessage = 1 << 10
	copiesPerMessage  = 40
	callsPerMessage   = 10
	// What emulated devices and their transports hold.
	bytesPerEmulatedRank = 40 << 10
	bytesPerQueuePair    = 1280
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
	work := estimate{world: coll.NewWorld(j.Settings, AsPlaced(j.Placement.Slots))}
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
	spec := row.Spec()
	if payload := spec.Payload(j.Size()); row.Verifies() && payload > maxMemory {
		return j.Errorf(t.Key("bytes"), "carrying this payload takes about %.3g GiB, and the limit is %d GiB; use data: none on sim, %s",
			payload/(1<<30), maxMemory>>30, override)
	}
	repeats, messages := float64(spec.Warmup+spec.Iterations), row.Messages()
	e.messages += messages
	e.work += messages + float64(callers(spec, j.Size()))*repeats/callsPerMessage
	remedy := "choose another algorithm, fewer ranks or fewer iterations"
	if row.Verifies() {
		checking := spec.Payload(j.Size()) * repeats / payloadPerMessage
		if e.work += checking; checking > messages {
			remedy = "most of that is its payloads, so use data: none on sim or fewer iterations"
		}
	}
	s := sample{widest: float64(spec.Window * len(spec.Pairs))}
	if plan := row.Plan(); plan != nil && e.work <= maxMessages {
		s = samplePlan(e.world, plan, spec.Request.Op)
		copying := s.copies * repeats / copiesPerMessage
		if e.work += copying; copying > e.work/2 {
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

// checkEmulatedRanks refuses more ranks than there is memory to emulate devices for.
func (j *Job) checkEmulatedRanks() error {
	if bytes := float64(j.Size()) * bytesPerEmulatedRank; j.Backend == scenario.Emu && bytes > maxMemory {
		return j.Errorf("backend", "emulating the devices of %d ranks takes about %.0f GiB, and the limit is %d GiB; use sim or fewer ranks, %s",
			j.Size(), bytes/(1<<30), maxMemory>>30, override)
	}
	return nil
}

func (j *Job) checkMemory(t Task, row *workload.Row, s sample) error {
	if most := s.widest * j.backlog(row); most*bytesPerMessage > maxMemory {
		return j.Errorf(t.Key("op"), "about %.2g messages would be under way at once, taking about %.0f GiB, and the limit is %d GiB; "+
			"choose another algorithm, larger segments or sync: aligned, %s", most, most*bytesPerMessage/(1<<30), maxMemory>>30, override)
	}
	if bytes := s.connections * bytesPerQueuePair; j.Backend == scenario.Emu && bytes > maxMemory && j.hasVerbsOnly() {
		return j.Errorf(t.Key("op"), "emulating about %.2g queue pairs takes about %.0f GiB, and the limit is %d GiB; use sim or another algorithm, %s",
			s.connections, bytes/(1<<30), maxMemory>>30, override)
	}
	return nil
}

func (j *Job) hasVerbsOnly() bool {
	return !slices.ContainsFunc(j.Cluster.Spec(0).Adapters, func(a model.AdapterSpec) bool { return a.OmniPath() })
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

// backlog estimates how many messages each send of a round has under way at once.
func (j *Job) backlog(row *workload.Row) float64 {
	spec := row.Spec()
	if row.Plan() == nil {
		return 1
	}
	request := &spec.Request
	size, pieces := request.Bytes, 1.0
	if request.Segment > 0 && request.Segment < size {
		size, pieces = request.Segment, float64(size)/float64(request.Segment)
	}
	eagerLimit, lead := transport.ReadSettings(j.Params).Verbs.EagerLimit, min(spec.Warmup+spec.Iterations, wire.MaxLead)
	if textbook := j.Cluster.LogGP; textbook != nil { // which paces nobody
		eagerLimit, lead = int64(textbook.EagerLimit), spec.Warmup+spec.Iterations
	}
	// The leaves of a tree that fans in run ahead, if their sends are eager.
	switch runsAhead := (request.Op == schedule.Reduce || request.Op == schedule.Gather) && !wire.Rendezvous(size, eagerLimit, host.Standard); {
	case runsAhead && spec.Sync == workload.BackToBack:
		return pieces * float64(lead)
	case runsAhead || request.Op.Blockwise():
		return pieces
	}
	return 1
}
