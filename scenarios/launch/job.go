package launch

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/subgroup"
	"github.com/simrun/simrun/runtime/workload"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/result"
)

// job is what every backend starts from.
type job struct {
	*scenarios.Scenario

	options   Options
	placement scenarios.Placement
	settings  *coll.Settings
	programs  *mpi.Job // nil unless a step runs one
	// transportOf names what carries the messages of two ranks, once start-up has chosen.
	transportOf func(from, to int) string
}

func newJob(s *scenarios.Scenario, o Options) (*job, error) {
	j := &job{Scenario: s, options: o}
	var err error
	if j.placement, err = s.Place(); err != nil {
		return nil, err
	}
	if j.settings, err = s.Collectives(j.library().Algorithms...); err != nil {
		return nil, err
	}
	return j, j.findPrograms()
}

func (j *job) size() int { return len(j.placement.Slots) }

// task is one step at one size: a row of the results.
type task struct {
	*scenarios.Step

	index int
	bytes int64
}

func (t task) key(field string) string { return fmt.Sprintf("workload.%d.%s", t.index, field) }

func (j *job) tasks() []task {
	var tasks []task
	for i := range j.Workload {
		for _, bytes := range j.Workload[i].Bytes {
			tasks = append(tasks, task{Step: &j.Workload[i], index: i, bytes: bytes})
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

// spec returns what the ranks of a job of that size run for a task.
func (j *job) spec(t task, ranks int) workload.Spec {
	spec := workload.Spec{
		Request: coll.Request{Bytes: t.bytes, Root: t.Root, Algorithm: t.Algorithm, Radix: t.Radix, Segment: t.Segment},
		Type:    t.TypeFor(t.bytes), Operator: t.Reduce, Pairs: t.Pairs, Window: t.Window, Bidirectional: t.Bidirectional, Time: t.Time,
		Iterations: cmp.Or(t.Iterations, 1), Sync: t.Synced(),
	}
	if t.Warmup != nil {
		spec.Warmup = *t.Warmup
	}
	switch t.Op {
	case scenarios.Pingpong:
		spec.Kind = workload.Pingpong
	case scenarios.Bandwidth:
		spec.Kind = workload.Bandwidth
	case scenarios.Program:
		spec.Kind, spec.Guest = workload.Program, j.guest(t, ranks)
	case scenarios.Compute:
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
	spec.Request.SizesOnly = j.Backend == scenarios.Sim && (t.Data == scenarios.DataNone || t.Data == "" && !cheap)
	return spec
}

// plan returns the row of a task, or a [*scenarios.Error].
func (j *job) plan(world *coll.Group, t task) (*workload.Row, error) {
	spec := j.spec(t, world.Size())
	if err := j.addSchedule(&spec, t, world.Size()); err != nil {
		return nil, err
	}
	row, err := workload.NewRow(world, spec)
	return row, j.locate(t, err)
}

// locate puts the runtime's refusal at the line that caused it.
func (j *job) locate(t task, err error) error {
	if refused, ok := errors.AsType[*coll.RequestError](err); ok {
		return j.Errorf(t.key(refused.Field), "%s", refused.Cause)
	}
	if refused, ok := errors.AsType[*coll.SettingError](err); ok {
		return j.Errorf(refused.Key, "%s", refused.Cause)
	}
	return err
}

// report turns what the ranks measured into a row of the results. Messages is the count
// of all timed iterations.
func report(t task, row *workload.Row, s workload.Summary, nodes, ranks int, messages int64) result.Row {
	spec := row.Spec()
	r := result.Row{
		Step: t.index, Op: string(t.Op), Nodes: nodes, Ranks: ranks, Bytes: t.bytes,
		Avg: result.Time(s.Avg), Min: result.Time(s.Min), Max: result.Time(s.Max), Span: result.Time(s.Span),
		Messages: messages / int64(spec.Iterations), Verified: row.Verifies(),
	}
	if plan := row.Plan(); plan != nil {
		r.Algorithm = plan.Algorithm()
	} else if spec.Kind == workload.Program {
		r.Algorithm = t.Name
	}
	if spec.Kind == workload.Bandwidth && s.Span > 0 {
		r.MBPerSecond = float64(t.bytes) * float64(spec.Window*spec.Streams()) / s.Span.Micros()
	}
	for _, mean := range s.Ranks {
		r.RankTimes = append(r.RankTimes, result.Time(mean))
	}
	return r
}

// asPlaced is the layout that a placement promises, before any device has been probed.
type asPlaced struct{ slots []scenarios.Slot }

func (l asPlaced) Size() int { return len(l.slots) }

func (l asPlaced) Place(rank int) subgroup.Place {
	return subgroup.Place{Node: l.slots[rank].Node, Domain: l.slots[rank].Node, Socket: int32(l.slots[rank].Socket)}
}

func (asPlaced) Reaches(_, _ int, _ string) bool { return true }

func (asPlaced) SingleCopy(int) bool { return true }
