package backend

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/simrun/simrun/runtime/transport"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/subgroup"
	"github.com/simrun/simrun/runtime/workload"
)

// Job is what every backend starts from.
type Job struct {
	*scenario.Scenario

	Options   Options
	Placement scenario.Placement
	Settings  *coll.Settings
	Programs  *mpi.Job // nil unless a step runs one
	// Guest is the processes of an mpirun step, once they are under way.
	Guest workload.Application
	// TransportOf names what carries the messages of two ranks, once start-up has chosen.
	TransportOf func(from, to int) string
}

func NewJob(s *scenario.Scenario, o Options) (*Job, error) {
	j := &Job{Scenario: s, Options: o}
	var err error
	if j.Placement, err = s.Place(); err != nil {
		return nil, err
	}
	if j.Settings, err = s.Collectives(j.Library().Algorithms...); err != nil {
		return nil, err
	}
	return j, j.FindPrograms()
}

func (j *Job) Size() int { return len(j.Placement.Slots) }

// Task is one step at one size: a row of the results.
type Task struct {
	*scenario.Step

	Index int
	// Bytes is this one of the step's sizes.
	Bytes int64
}

func (t Task) Key(field string) string { return fmt.Sprintf("workload.%d.%s", t.Index, field) }

func (t Task) sync() workload.Sync {
	switch {
	case t.Sync == scenario.SyncBarrier:
		return workload.Barrier
	case t.Synced():
		return workload.Aligned
	}
	return workload.BackToBack
}

func (j *Job) Tasks() []Task {
	var tasks []Task
	for i := range j.Workload {
		for _, bytes := range j.Workload[i].Bytes {
			tasks = append(tasks, Task{Step: &j.Workload[i], Index: i, Bytes: bytes})
		}
	}
	return tasks
}

// Checking is cheap while it takes less memory, and touches fewer bytes in all, than these.
const (
	cheapPayload = 64 << 20
	cheapWork    = 256 << 20
	cheapRanks   = 1 << 14
)

// Spec returns what the ranks of a job of that size run for a task.
func (j *Job) Spec(t Task, ranks int) workload.Spec {
	spec := workload.Spec{
		Request: coll.Request{Bytes: t.Bytes, Root: t.Root, Algorithm: t.Algorithm, Radix: t.Radix, Segment: t.Segment},
		Type:    t.TypeFor(t.Bytes), Operator: t.Reduce, Pairs: t.Pairs, Window: t.Window, Bidirectional: t.Bidirectional, Time: t.Time,
		Iterations: cmp.Or(t.Iterations, 1), Sync: t.sync(), Straggle: t.Straggle,
	}
	if t.Warmup != nil {
		spec.Warmup = *t.Warmup
	}
	switch t.Op {
	case scenario.Pingpong:
		spec.Kind = workload.Pingpong
	case scenario.Bandwidth:
		spec.Kind = workload.Bandwidth
	case scenario.Program:
		spec.Application = j.application(t, ranks)
		spec.Kind = workload.Program
	case scenario.MPIRun, scenario.Exec:
		spec.Kind, spec.Application = workload.Program, j.Guest
	case scenario.Compute:
		spec.Kind = workload.Compute
	default:
		spec.Request.Op, _ = t.Op.Collective()
	}
	if len(spec.Pairs) == 0 {
		spec.Pairs = [][2]int{{0, 1}}
	}
	payload, repeats := spec.Payload(ranks), float64(spec.Warmup+spec.Iterations)
	if spec.Kind == workload.Bandwidth {
		repeats *= float64(spec.Window)
	}
	cheap := payload <= cheapPayload && payload*repeats <= cheapWork && ranks <= cheapRanks
	spec.Request.SizesOnly = j.Backend == scenario.Sim && (t.Data == scenario.DataNone || t.Data == "" && !cheap)
	noise := &j.Cluster.Noise
	spec.Request.Undisturbed = len(j.Faults) == 0 && noise.Jitter == 0 && noise.Interrupts.Duration == 0
	return spec
}

// Plan returns the row of a task, or a [*scenario.Error].
func (j *Job) Plan(world *coll.Group, t Task) (*workload.Row, error) {
	spec := j.Spec(t, world.Size())
	if err := j.AddSchedule(&spec, t, world.Size()); err != nil {
		return nil, err
	}
	row, err := workload.NewRow(world, spec)
	return row, j.locate(t, err)
}

// locate puts the runtime's refusal at the line that caused it.
func (j *Job) locate(t Task, err error) error {
	if refused, ok := errors.AsType[*coll.RequestError](err); ok {
		return j.Errorf(t.Key(refused.Field), "%s", refused.Cause)
	}
	if refused, ok := errors.AsType[*coll.SettingError](err); ok {
		return j.Errorf(refused.Key, "%s", refused.Cause)
	}
	return err
}

// Report turns what the ranks measured into a row of the results. Messages is the count
// of all timed iterations.
func Report(t Task, row *workload.Row, s workload.Summary, nodes, ranks int, messages int64) result.Row {
	spec := row.Spec()
	r := result.Row{
		Step: t.Index, Op: string(t.Op), Nodes: nodes, Ranks: ranks, Bytes: t.Bytes,
		Avg: result.Time(s.Avg), Min: result.Time(s.Min), Max: result.Time(s.Max), Span: result.Time(s.Span),
		Messages: messages / int64(spec.Iterations), Verified: row.Verifies(),
	}
	if plan := row.Plan(); plan != nil {
		r.Algorithm = plan.Algorithm()
	} else if spec.Kind == workload.Program {
		r.Algorithm = t.Program()
	}
	if spec.Kind == workload.Bandwidth && s.Span > 0 {
		r.MBPerSecond = float64(t.Bytes) * float64(spec.Window*spec.Streams()) / s.Span.Micros()
	}
	for _, mean := range s.Ranks {
		r.RankTimes = append(r.RankTimes, result.Time(mean))
	}
	return r
}

// AsPlaced is the layout that a placement promises, before any device has been probed.
type AsPlaced struct{ *scenario.Placement }

func (l AsPlaced) Size() int { return len(l.Slots) }

func (l AsPlaced) Place(rank int) subgroup.Place {
	node := l.Slots[rank].Node
	return subgroup.Place{Node: node, Domain: node, Position: l.Position(rank)}
}

func (AsPlaced) Reaches(_, _ int, _ string) bool { return true }

func (AsPlaced) SingleCopy(int) bool { return true }

// Segments returns the shared memory that each rank's collectives need.
func (j *Job) Segments() []transport.Segment {
	var segments []transport.Segment
	for _, s := range j.Settings.Segments() {
		segments = append(segments, transport.Segment(s))
	}
	return segments
}
