package tune

import (
	"math"
	"slices"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

const (
	finalists = 5
	// leastTolerance is what a size may always lose, without noise, to share a rule with its neighbours.
	leastTolerance = 0.002
)

// tuneCase is one op at one size on one layout: its search, and what came of it.
type tuneCase struct {
	*search

	// filler says that the size is none of the scenario's, but lies between two.
	filler bool
	// calls are those of a profile that the case stands for, and flat says that they are too few for two levels.
	calls float64
	flat  bool
	// finalists are the winner, and then the others from the fastest.
	finalists       []*entry
	fastestFinalist *entry
	baseline        *entry
	// own is the library's own choice, if a rule for this size alone can leave the calls to it.
	own *entry
	// chosen is what the rule says, and winner its entry. It is nil if nothing could run.
	chosen coll.Method
	winner *entry

	// searches has one for each of the instance's variants, and contenders are the methods that all have estimated.
	searches   []*search
	contenders []coll.Method
	// leastWorstLoss is that of the method which can lose least.
	leastWorstLoss float64
}

// baselines returns the flat binomial and recursive-doubling ways to run an op.
func baselines(op schedule.Op) []coll.Method {
	shapes := []coll.Shape{{Algorithm: "binomial"}, {Algorithm: "recursive_doubling"}, {Algorithm: "knomial", Radix: []int{2}}}
	if op == schedule.ReduceScatter {
		shapes = []coll.Shape{{Algorithm: "recursive_halving"}}
	}
	return mapped(shapes, func(shape coll.Shape) coll.Method { return coll.Method{Shape: shape} })
}

// timeBaseline runs the baselines, which the step may not be free to choose.
func (v *tuneCase) timeBaseline(a runBatch) {
	s := v.search
	if s.named != "" || s.target != nil || len(s.step.Radix) > 0 || s.step.Segment > 0 {
		free, at := *s.step, *s.instance
		free.Algorithm = coll.Auto
		free.Radix = nil
		free.Segment = 0
		at.target = nil
		s = newSearch(v.estimator.ctx, newBench(&at, s.index, &free, s.bytes))
		s.mostMessages = v.mostMessages
		defer func() { v.runs += s.runs }()
	}
	methods, limit := baselines(s.op), never
	if s.long() {
		slices.Reverse(methods) // the last is the shortest to simulate, and sets the others a limit
	}
	methods = slices.DeleteFunc(methods, func(m coll.Method) bool {
		c := s.considerWithin(m, limit)
		if c != nil && c.exact {
			limit = min(limit, c.estimate)
		}
		return c == nil
	})
	sortBy(methods, func(m coll.Method) float64 { return s.considerMethod(m).estimate })
	for _, m := range methods {
		c := s.considerMethod(m)
		if s.errorModel.posterior(c).lowerConfidenceBound(usualSigmas) >= v.baseline.time() {
			continue
		}
		s.run(a, c, never)
		if c.entry.time() < v.baseline.time() {
			v.baseline = &entry{method: m, search: c.entry.search}
		}
	}
	if v.baseline != nil {
		s.confirm(a, v.baseline)
	}
}

// confirm times entries on seeds that the search has not seen, all on the same ones.
// The repeats take turns, so that a drift of real hardware meets all alike.
func (b *bench) confirm(a runBatch, entries ...*entry) {
	var runs []*run
	for _, e := range entries {
		switch {
		case e.final != nil:
		case b.repeats == 1:
			e.final = e.search
		default:
			e.final = b.newRuns(e, b.scenario.Seed+uint64(b.searchRepeats), b.repeats)
			runs = append(runs, e.final...)
		}
	}
	sortBy(runs, func(r *run) float64 { return float64(r.seed - b.scenario.Seed) })
	if len(runs) > 0 {
		a(runs)
	}
}

func (e *entry) finalTime() float64 { return mean(e.final) }

// judge picks the winner among the fastest of the settings that pass a filter.
func (v *tuneCase) judge(a runBatch, allowed func(coll.Method) bool) {
	if v.target != nil {
		v.idle = 0
		v.settle(a, allowed)
	}
	ranked := slices.DeleteFunc(v.ranked(), func(e *entry) bool { return !allowed(e.method) })
	if v.target == nil && v.usual == nil && len(ranked) > 0 && v.defaults.time() < ranked[0].time() {
		if e := v.defaultsAsRule(a); e != nil {
			ranked = slices.Insert(ranked, 0, e)
		}
	}
	v.finalists = ranked[:min(finalists, len(ranked))]
	v.confirm(a, append([]*entry{v.defaults}, v.finalists...)...)
	v.finalists = slices.DeleteFunc(v.finalists, func(e *entry) bool { return e.finalTime() == never })
	if len(v.finalists) == 0 {
		return
	}
	sortBy(v.finalists, (*entry).finalTime)
	v.fastestFinalist = v.finalists[0]
	if v.varied {
		v.leastWorstLoss = v.worstLoss(v.byWorstLoss(allowed)[0])
	}
	if own := v.timeOwn(a); own.time() != never && allowed(own.method) && v.target.BySize(v.op) {
		v.confirm(a, own)
		v.own = own
	}
	v.winner = v.own
	if v.beatsOwn(v.fastestFinalist.method, v.fastestFinalist.finalTime()) {
		v.winner = v.simplest(a, allowed)
	}
	v.chosen = v.winner.method
	v.finalists = slices.Insert(slices.DeleteFunc(v.finalists, func(e *entry) bool { return e == v.winner }), 0, v.winner)
}

// defaultsAsRule returns an entry whose method runs what the defaults do, or nil. They may be
// the fastest and yet no candidate: if they ignore the step's radix, or some group falls back.
func (v *tuneCase) defaultsAsRule(a runBatch) *entry {
	e := &entry{method: v.plan(&coll.Method{}).Method()}
	if v.plan(&e.method) == nil || !v.allows(e.method.Algorithm) {
		return nil
	}
	e.search = v.newRuns(e, v.scenario.Seed, v.searchRepeats)
	if !a(e.search) || e.time() == never {
		return nil
	}
	return e
}

// accepts returns the entry of a method if it is as good an answer here as the fastest.
func (v *tuneCase) accepts(a runBatch, m coll.Method) *entry {
	if m.String() == v.finalists[0].method.String() {
		return v.finalists[0]
	}
	best, c := v.fastestFinalist, v.considerRival(m)
	if c == nil || v.varied && !v.holds(m, never) {
		return nil
	}
	if !v.varied && v.errorModel.posterior(c).lowerConfidenceBound(usualSigmas)/(1+max(v.tolerance, leastTolerance)+v.resolution) > best.time() {
		return nil
	}
	e := v.finalist(a, c, m)
	if e != nil && (v.holds(m, e.finalTime()) || v.repeats > 1 && tied(e, best)) && v.beatsOwn(m, e.finalTime()) {
		return e
	}
	return nil
}

func samples(runs []*run) []float64 {
	return mapped(runs, func(r *run) float64 { return float64(r.Time) })
}

// tied reports whether noise leaves it open which of two finalists is the faster.
func tied(a, b *entry) bool { return new(trial(a.method, a.final)).Ties(new(trial(b.method, b.final))) }

func trial(m coll.Method, runs []*run) Trial {
	t := Trial{Method: m, Time: result.Time(math.Round(mean(runs))), Margin: result.Time(math.Round(result.Margin(samples(runs))))}
	for _, r := range runs {
		t.Samples = append(t.Samples, r.Time)
	}
	return t
}

func (v *tuneCase) report() Case {
	c := Case{
		Work: result.Work{Step: v.index, Op: v.op.String(), Bytes: v.bytes, Nodes: v.nodes, Ranks: v.layout.Size()},
		Runs: v.runs,
	}
	c.Default = trial(named(v.step.Algorithm), v.defaults.final)
	c.Best, c.Fastest = c.Default, c.Default
	if v.winner != nil {
		c.Best = trial(v.chosen, v.winner.final)
		c.Fastest = trial(v.fastestFinalist.method, v.fastestFinalist.final)
		c.Risks = v.risks()
	}
	if v.baseline != nil && v.baseline.finalTime() != never {
		baseline := trial(v.baseline.method, v.baseline.final)
		c.Baseline = &baseline
	}
	for _, e := range v.tried {
		if e.time() != never {
			c.Tried = append(c.Tried, trial(e.method, e.search))
		}
	}
	for _, e := range v.finalists {
		if e != v.winner && tied(e, v.winner) {
			c.Ties = append(c.Ties, trial(e.method, e.final))
		}
	}
	return c
}
