package tune

import (
	"math"
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/result"
)

// bench times the settings of one case, each once.
type bench struct {
	*site

	index int // of the step
	step  *scenarios.Step
	op    schedule.Op
	bytes int64
	named string
	// alone is the scenario with only this step and size.
	alone *scenarios.Scenario

	byText     map[string]*entry
	byIdentity map[uint64]*entry
	parts      map[partKey]int64
	tried      []*entry
	least      float64 // time so far
	defaults   *entry
	// mostMessages bounds the cost of a run.
	mostMessages float64
	// allowance bounds the work of the search, of which some is spent.
	allowance, spent float64

	runs, pruned, tooLarge int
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

func newBench(at *site, index int, of *scenarios.Step, bytes int64) *bench {
	b := &bench{
		site: at, index: index, step: of, bytes: bytes, least: never, allowance: never,
		byText: map[string]*entry{}, byIdentity: map[uint64]*entry{}, parts: map[partKey]int64{},
	}
	b.op, _ = b.step.Op.Collective()
	b.named = namedBy(b.step)
	alone, step := *at.scenario, *b.step
	step.Bytes = []int64{bytes}
	moved := bytes
	if b.op.Blockwise() {
		moved *= int64(at.layout.Size())
	}
	if alone.Backend == scenarios.Sim && moved <= sizesOnlyUpTo {
		step.Data = scenarios.DataNone
	}
	alone.Workload, alone.Expect = []scenarios.Step{step}, nil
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
	request := coll.Request{Op: b.op, Bytes: b.bytes, Root: b.step.Root, Algorithm: b.step.Algorithm, Radix: b.step.Radix, Segment: b.step.Segment}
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
func (b *bench) timeDefaults(a ask) {
	b.defaults = &entry{}
	b.defaults.search = b.newRuns(b.defaults, b.scenario.Seed, b.searchRepeats)
	a(b.defaults.search)
}

// try returns the time of each method, and runs those that are new and could win.
func (b *bench) try(a ask, methods ...coll.Method) []float64 {
	entries := b.enter(a, true, methods...)
	times := make([]float64, len(entries))
	for i, e := range entries {
		times[i] = e.time()
		b.least = min(b.least, times[i])
	}
	return times
}

// enter returns each method's entry once it has run, or nil.
func (b *bench) enter(a ask, prune bool, methods ...coll.Method) []*entry {
	entries := make([]*entry, len(methods))
	var fresh []*run
	waiting := false
	for i, m := range methods {
		e, known := b.byText[m.String()]
		if !known || e == nil && !prune {
			e = b.admit(m, prune)
			b.byText[m.String()] = e
		}
		if entries[i] = e; e == nil {
			continue
		}
		if e.search == nil {
			e.search = b.newRuns(e, b.scenario.Seed, b.searchRepeats)
			b.tried, fresh = append(b.tried, e), append(fresh, e.search...)
		}
		waiting = waiting || !e.search[0].done
	}
	if waiting {
		a(fresh)
	}
	return entries
}

// admit returns the entry of a method, which may be that of one that takes the same steps.
func (b *bench) admit(m coll.Method, prune bool) *entry {
	if b.target != nil && !b.target.Runs(b.op, b.layout.Size(), b.withStep(m)) {
		return nil
	}
	plan := b.plan(&m)
	switch {
	case plan == nil || !plan.AsAsked():
		return nil
	case prune && b.lowerBound(plan, m.Segment) > b.least:
		b.pruned++
		return nil
	case plan.Messages() > b.mostMessages:
		b.tooLarge++
		return nil
	}
	identity := b.identify(plan, m.Segment)
	if b.byIdentity[identity] == nil {
		work := b.work(plan, m.Segment)
		if prune && len(b.byIdentity) > 0 && b.spent+work > b.allowance {
			b.tooLarge++
			return nil
		}
		b.spent += work
		b.byIdentity[identity] = &entry{method: m}
	}
	return b.byIdentity[identity]
}

// ranked returns the settings that ran, from the fastest.
func (b *bench) ranked() []*entry {
	ranked := slices.DeleteFunc(slices.Clone(b.tried), func(e *entry) bool { return e.time() == never })
	sortBy(ranked, (*entry).time)
	return ranked
}
