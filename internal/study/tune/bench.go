package tune

import (
	"math"
	"slices"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/schedule"
)

// bench times the settings of one case, each once.
type bench struct {
	*instance

	index int // of the step
	step  *scenario.Step
	op    schedule.Op
	bytes int64
	named string
	// alone is the scenario with only this step and size.
	alone *scenario.Scenario

	tried    []*entry
	defaults *entry
	// weight is its share of the time of a profile's collectives, and 1 in any other workload.
	weight float64
	// mostMessages bounds the cost of a run.
	mostMessages float64
	// allowance bounds the work of the search, of which some is spent.
	allowance, spent float64
	// mostEvents bounds those of its estimates.
	mostEvents float64

	runs, tooLarge int
}

// entry is a setting that has run, or is about to.
type entry struct {
	method coll.Method // none for the defaults
	// search are the runs that guide the search, and final those that judge it.
	search, final []*run
}

// run is one run of a setting.
type run struct {
	bench  *bench
	method *coll.Method
	seed   uint64
	done   bool
	outcome
}

// outcome is what is kept of a run.
type outcome struct {
	Time         result.Time
	Nodes, Ranks int
	Failure      string
}

// never is the time of a setting that cannot run, or was not worth running.
const never = math.MaxFloat64

func mean(runs []*run) float64 {
	var sum float64
	for _, r := range runs {
		if !r.done || r.Failure != "" {
			return never
		}
		sum += float64(r.Time)
	}
	return sum / float64(len(runs))
}

func (e *entry) time() float64 {
	if e == nil {
		return never
	}
	return mean(e.search)
}

// sizesOnlyUpTo is the most bytes for which sim's times are known not to depend on
// whether payloads move. The search leaves them out there; the last run checks them.
const sizesOnlyUpTo = 256 << 10

func newBench(at *instance, index int, of *scenario.Step, bytes int64) *bench {
	b := &bench{
		instance: at, index: index, step: of, bytes: bytes, weight: 1, mostMessages: never, allowance: never, mostEvents: never,
	}
	b.op, _ = b.step.Op.Collective()
	b.named = namedBy(b.step)
	alone, step := *at.scenario, *b.step
	step.Bytes = []int64{bytes}
	moved := bytes
	if b.op.Blockwise() {
		moved *= int64(at.layout.Size())
	}
	if alone.Backend == scenario.Sim && moved <= sizesOnlyUpTo {
		step.Data = scenario.DataNone
	}
	alone.Workload, alone.Expect = []scenario.Step{step}, nil
	b.alone = &alone
	return b
}

// rules returns what makes the step run a method, on any layout.
func (b *bench) rules(m *coll.Method) []coll.Rule {
	if m.Algorithm == "" {
		return nil
	}
	return []coll.Rule{{Op: b.op, Named: b.named != "", Method: *m}}
}

// plan returns how the step would run with a method, or nil if it could not.
func (b *bench) plan(m *coll.Method) *coll.Plan {
	settings, err := b.settings.WithRules(b.rules(m))
	if err != nil {
		return nil
	}
	request := coll.Request{Op: b.op, Bytes: b.bytes, Root: b.step.Root, Elem: b.step.TypeFor(b.bytes).Size(), Algorithm: b.step.Algorithm, Radix: b.step.Radix, Segment: b.step.Segment}
	request.SizesOnly = b.alone.Workload[0].Data == scenario.DataNone
	if b.op.Reduces() {
		if request.Reducer, err = datatype.NewReducer(b.step.TypeFor(b.bytes), b.step.Reduce); err != nil {
			return nil
		}
	}
	plan, _ := coll.NewWorld(settings, b.layout).Plan(request)
	return plan
}

func (b *bench) newRuns(e *entry, firstSeed uint64, count int) []*run {
	runs := make([]*run, count)
	for i := range runs {
		runs[i] = &run{bench: b, method: &e.method, seed: firstSeed + uint64(i)}
	}
	b.runs += count
	return runs
}

// timeDefaults runs the step without rules.
func (b *bench) timeDefaults(a runBatch) {
	b.defaults = &entry{}
	b.defaults.search = b.newRuns(b.defaults, b.scenario.Seed, b.searchRepeats)
	a(b.defaults.search)
}

// admit returns the plan of a method if it is open to the search, and else nil.
func (b *bench) admit(m coll.Method) *coll.Plan {
	if b.only != nil && !b.only(m) {
		return nil
	}
	if b.target != nil && !b.target.Runs(b.ruleOf(m), b.bytes) {
		return nil
	}
	if b.ownOptions() != nil && !b.target.CanWeigh(b.ruleOf(m)) {
		return nil
	}
	if plan := b.plan(&m); plan != nil && plan.AsAsked() {
		return plan
	}
	return nil
}

// ranked returns the settings that ran, from the fastest.
func (b *bench) ranked() []*entry {
	ranked := slices.DeleteFunc(slices.Clone(b.tried), func(e *entry) bool { return e.time() == never })
	sortBy(ranked, (*entry).time)
	return ranked
}
