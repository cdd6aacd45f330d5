package tune

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/virtual"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/sim"
)

// estimate is what a setting takes on sim. There is no cost model but the simulator's:
// an estimate is cheaper than a run only by what it leaves out.
type estimate struct {
	// time is in picoseconds, by the objective. It is never if the simulation was given up.
	time float64
	// limit is the time at which it was given up.
	limit float64
	// identity is equal for settings that cause the same events, whatever they are called.
	identity uint64
	// extrapolated says that only the first segments ran, and composed that the levels ran apart.
	extrapolated, composed bool
	// pipelined says that several segments passed through levels that ran apart.
	pipelined bool
}

// answers reports whether it is what a simulation with a limit would find out.
func (e estimate) answers(limit float64) bool { return e.time != never || limit <= e.limit }

// estimator simulates the settings of one case, with sizes only, few iterations, and of
// the noise only the skew.
type estimator struct {
	*bench

	// ctx is the tune's, which an estimator does not outlive.
	ctx   context.Context
	whole *sample
	// splits has the samples that stand for the whole, by the groupers within a node.
	splits map[string]*split
	// events counts what the simulations have cost.
	events float64
}

// sample is a job that is simulated many times: all the ranks, or some of them.
type sample struct {
	job  *backend.Job
	root int
	// known holds its estimates by method and size.
	known map[sampleKey]estimate
}

type sampleKey struct {
	method string
	bytes  int64
}

func newEstimator(ctx context.Context, b *bench) *estimator {
	return &estimator{bench: b, ctx: ctx, whole: newSample(b.simulated, b.step.Root), splits: map[string]*split{}}
}

func newSample(job *backend.Job, root int) *sample {
	return &sample{job: job, root: root, known: map[sampleKey]estimate{}}
}

// of estimates a method, and may give up on one that takes longer than a limit.
func (e *estimator) of(m coll.Method, plan *coll.Plan, limit float64) (estimate, error) {
	if s := e.splitFor(m, plan); s != nil {
		return e.compose(s, m, plan, limit)
	}
	return e.extrapolate(e.whole, m, limit)
}

// segment returns the size of a method's segments, or the message's if it goes whole.
func (b *bench) segment(m coll.Method) int64 {
	size := cmp.Or(b.step.Segment, m.Segment)
	if size == 0 || size > b.bytes || b.op.Blockwise() {
		return b.bytes
	}
	element := b.step.TypeFor(b.bytes).Size()
	return max(size-size%element, element)
}

// A long pipeline is sampled at a stride and at three times that. The stride is about so many bytes, and
// from two to four windows of segments.
const strideBytes, leastStride, mostStride = 64 << 10, 8, 16

// extrapolate simulates a method on a sample. Each segment of a long pipeline adds the same time.
func (e *estimator) extrapolate(on *sample, m coll.Method, limit float64) (estimate, error) {
	if known, ok := on.known[sampleKey{m.String(), e.bytes}]; ok && known.time != never {
		return known, nil
	}
	segment := e.segment(m)
	stride := min(max(strideBytes/max(segment, 1), leastStride), mostStride) * segment
	if e.layout.Size() <= mostThorough && !e.large() {
		stride = mostStride * segment
	}
	if e.bytes <= 4*stride || len(on.job.Faults) > 0 {
		return e.simulate(on, m, e.bytes, limit)
	}
	strides := float64(e.bytes) / float64(stride)
	short, err := e.simulate(on, m, stride, limit)
	if err != nil || short.time == never {
		return short, err
	}
	long, err := e.simulate(on, m, 3*stride, min(limit, short.time+2*limit/(strides-1)))
	if err != nil || long.time == never {
		return long, err
	}
	long.time += max(long.time-short.time, 0) / 2 * (strides - 3)
	long.extrapolated = true
	return long, nil
}

// Setting a simulation up takes as long as so many events, and so many more for each rank.
const setUpEvents, setUpEventsPerRank = 500, 3

// simulate runs the step once on a sample, at a size.
func (e *estimator) simulate(on *sample, m coll.Method, bytes int64, limit float64) (estimate, error) {
	key := sampleKey{m.String(), bytes}
	if known, ok := on.known[key]; ok && known.answers(limit) {
		return known, nil
	}
	settings, err := e.settings.WithRules(e.rules(&m))
	if err != nil {
		return estimate{}, err
	}
	step, calls := e.shortened()
	step.Bytes, step.Root = []int64{bytes}, on.root
	s := *on.job.Scenario
	job := *on.job
	probe := backend.Probe{Limit: e.deadline(limit, calls)}
	s.Workload = []scenario.Step{step}
	job.Scenario, job.Settings, job.Options.Probe = &s, settings, &probe
	run := e.runOnACore(&job)
	e.events += float64(probe.Events) + setUpEvents + setUpEventsPerRank*float64(job.Size())
	switch {
	case probe.GivenUp || e.ctx.Err() != nil:
		on.known[key] = estimate{time: never, limit: limit}
		return on.known[key], nil
	case len(run.Rows) == 0:
		return estimate{}, errors.New(failureOf(run))
	}
	row := &run.Rows[0]
	found := estimate{time: max(float64(e.objective.Of(row)), 1), identity: mix(run.Digest, uint64(row.Avg), uint64(row.Span))}
	on.known[key] = found
	return found, nil
}

func (e *estimator) runOnACore(job *backend.Job) *result.Run {
	if e.busy != nil {
		e.busy <- struct{}{}
		defer func() { <-e.busy }()
	}
	return virtual.Run(e.ctx, job)
}

// deadline returns the virtual time at which so many calls have shown that one takes longer than a limit.
func (e *estimator) deadline(limit float64, calls int) sim.Time {
	step := e.step
	// An average says little about when the last rank ends, and a barrier between calls takes time of its own.
	if e.objective == result.Avg || step.Sync == scenario.SyncBarrier && calls > 1 {
		return sim.Horizon
	}
	each := min(limit, float64(sim.Horizon)) + float64(e.scenario.Cluster.Noise.Skew)
	return sim.Time(math.Min(each*float64(calls), float64(sim.Horizon)))
}

// Calls that overlap are simulated so many times at most, and fewer on a large job.
const mostCalls, mostRankCalls = 32, 4096

// shortened returns the step as estimates run it, and how many calls it makes.
func (b *bench) shortened() (step scenario.Step, calls int) {
	step = *b.step
	step.Type = new(b.step.TypeFor(b.bytes))
	step.Data = scenario.DataNone
	most := min(max(mostRankCalls/b.layout.Size(), 2), mostCalls)
	iterations, warmup := max(step.Iterations, 1), 0
	if step.Warmup != nil {
		warmup = *step.Warmup
	}
	if b.scenario.Backend == scenario.Real && step.Iterations == 0 {
		iterations = most
	}
	if b.aligned() && b.scenario.Cluster.Noise.Skew == 0 && len(b.scenario.Faults) == 0 {
		iterations, warmup = 1, 0
	}
	step.Iterations, step.Warmup = min(iterations, most), new(min(warmup, most/2))
	return step, step.Iterations + *step.Warmup
}

// estimatesAreRuns reports whether a large job's estimate, where it takes no shortcut, is the very simulation that a
// run would be. Then it is not made twice.
func (b *bench) estimatesAreRuns() bool {
	spec := b.simulated.Spec(backend.Task{Step: &b.alone.Workload[0], Bytes: b.bytes}, b.layout.Size())
	return b.large() && b.scenario.Backend == scenario.Sim && b.repeats == 1 && len(b.scenario.Faults) == 0 &&
		spec.Request.SizesOnly && spec.Warmup+spec.Iterations == 1
}

// aligned reports whether each iteration starts on an idle machine, so that all are alike.
func (b *bench) aligned() bool { return b.step.Synced() && b.step.Sync != scenario.SyncBarrier }

func mix(values ...uint64) (sum uint64) {
	for _, v := range values {
		sum = (sum ^ sum>>29 ^ v) * 0x9e3779b97f4a7c15
	}
	return sum
}
