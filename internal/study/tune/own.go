package tune

import (
	"context"
	"slices"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/export"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

const (
	// leastGainOverOwn is what a rule must be predicted to gain over the library's own choice. The library
	// does not take quite the predicted times, so a smaller gain may be a loss.
	leastGainOverOwn = 1.05
	// mostLossToOwn is what a setting for the whole job may cost a call that it is not meant for.
	mostLossToOwn = 1.02
)

func named(algorithm string) coll.Method { return coll.Method{Shape: coll.Shape{Algorithm: algorithm}} }

// timeOwn runs the library's own choice, so that no slower setting can win. It returns nil if there is none.
func (v *tuneCase) timeOwn(a runBatch) *entry {
	if v.ownOptions() == nil {
		return nil
	}
	return v.timeMethod(a, named(v.target.Own()))
}

// compareWithOwn makes the library's own choice the defaults that gains are measured from.
func (v *tuneCase) compareWithOwn(a runBatch) {
	if own := v.timeOwn(a); own != nil && own.time() != never {
		v.confirm(a, own)
		v.defaults = own
	}
}

// beatsOwn reports whether a method that takes a time is worth a rule, or is the library's own choice.
func (v *tuneCase) beatsOwn(m coll.Method, time float64) bool {
	return v.own == nil || m.Algorithm == v.own.method.Algorithm || time*leastGainOverOwn <= v.own.finalTime()
}

// timeWithLead returns the time of the case's chosen method at some size, with the lead that the library's own choice has.
func (v *tuneCase) timeWithLead(e *entry) float64 {
	if v.own != nil && v.chosen.Algorithm == v.own.method.Algorithm && e.time() != never {
		return e.time() / leastGainOverOwn
	}
	return e.time()
}

// agreeWithoutLoss is agree, but leaves as the library has it each setting whose other value would slow some call.
func (s *Study) agreeWithoutLoss(ctx context.Context, a runBatch, cases []*tuneCase) (fixed agreement) {
	if s.options.Target == nil {
		return nil
	}
	for {
		g := agree(a, cases, slices.Clone(fixed))
		usual, harmed := s.firstHarmed(ctx, a, g)
		if !harmed || fixed.has(usual) {
			return g
		}
		each(a, cases, func(a runBatch, v *tuneCase) float64 { return v.timeWith(a, fixed, usual) })
		fixed = append(fixed, usual)
	}
}

// firstHarmed returns a setting of the library's own choices that an agreement changes for the worse.
func (s *Study) firstHarmed(ctx context.Context, a runBatch, g agreement) (export.Setting, bool) {
	target := s.options.Target
	for i, at := range s.instances {
		for _, op := range schedule.Ops() {
			own := coll.Rule{Op: op, Ranks: at.layout.Size(), Nodes: at.nodes, Method: named(target.Own())}
			cases := slices.DeleteFunc(slices.Concat(s.series[i]...), func(v *tuneCase) bool { return v.op != op })
			if target.Own() == "" || slices.ContainsFunc(cases, func(v *tuneCase) bool { return v.ownOptions() == nil }) {
				continue // the user has asked for another
			}
			for _, usual := range target.Settings(own) {
				changed := slices.IndexFunc(g, usual.Contradicts)
				if changed >= 0 && (!gainsWithoutLoss(a, g, cases) || at.slowsOtherSizes(ctx, op, g[changed], cases)) {
					return usual, true
				}
			}
		}
	}
	return export.Setting{}, false
}

// gainsWithoutLoss reports whether under an agreement no case loses to the library's own choice and, if there are any, one gains enough.
func gainsWithoutLoss(a runBatch, g agreement, cases []*tuneCase) bool {
	gains := each(a, cases, func(a runBatch, v *tuneCase) float64 { return v.timeOwn(a).time() / g.best(v).time() })
	return len(gains) == 0 || slices.Min(gains)*mostLossToOwn >= 1 && slices.Max(gains) >= leastGainOverOwn
}

// A setting is tried at each power of four up to this size, or this much in all blocks. Times are linear beyond.
const mostGuarded, mostGuardedInAll = 2 << 20, 64 << 20

// slowsOtherSizes reports whether a setting slows the library's own choice at some size that the cases' rules leave to it.
func (at *instance) slowsOtherSizes(ctx context.Context, op schedule.Op, s export.Setting, cases []*tuneCase) bool {
	step := &scenario.Step{Op: scenario.Op(op.String()), Algorithm: scenario.Auto}
	own := named(at.target.Own())
	if len(cases) > 0 {
		step = cases[0].step
	}
	for bytes := int64(8); bytes <= mostGuarded && (!op.Blockwise() || bytes*int64(at.layout.Size()) <= mostGuardedInAll); bytes *= 4 {
		if len(cases) > 0 && at.target.BySize(op) && bytes >= cases[0].bytes && bytes <= cases[len(cases)-1].bytes {
			continue
		}
		b := newBench(at, 0, step, bytes)
		plan := b.plan(&own)
		if plan == nil {
			continue
		}
		pick := named(plan.Algorithm())
		for part := range plan.Parts {
			pick.Radix = part.Call.Radix
		}
		changed := at.target.Fit(b.ruleOf(pick), s)
		if changed.String() == pick.String() {
			continue
		}
		e := newEstimator(ctx, b)
		before, err := e.extrapolate(e.whole, own, never)
		if err != nil {
			return true
		}
		after, err := e.extrapolate(e.whole, changed, before.time*mostLossToOwn)
		if err != nil || after.time > before.time*mostLossToOwn {
			return true
		}
	}
	return false
}
