package confirm

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/simrun/simrun/internal/study/export"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// A rule pays if no call under it takes over mostLoss times as long, and they gain leastGain in the geometric mean.
const mostLoss, leastGain = 1.05, 1.005

func meanGain(calls []Call) float64 {
	gains := make([]float64, len(calls))
	for i := range calls {
		gains[i] = calls[i].Gain()
	}
	return stat.GeometricMean(gains, nil)
}

func loses(c Call) bool { return c.Gain()*mostLoss < 1 }

// keepPaying returns the parts of the rules that pay. A part ends at the last size that is known to,
// and an op that cannot have bounds keeps all of a rule or nothing.
func keepPaying(rules []coll.Rule, calls []Call, bySize func(schedule.Op) bool) (kept []coll.Rule, changed bool) {
	for _, r := range rules {
		under := slices.DeleteFunc(slices.Clone(calls), func(c Call) bool { return !serves(r, c) })
		if len(under) == 0 || !slices.ContainsFunc(under, loses) && meanGain(under) >= leastGain {
			kept = append(kept, r)
			continue
		}
		changed = true
		for first := 0; first < len(under) && bySize(r.Op); first++ {
			part, end := r, len(under)
			if first > 0 {
				part.From = under[first].Bytes
			}
			if i := slices.IndexFunc(under[first:], loses); i >= 0 {
				end = first + i
				part.Below = under[max(end-1, 0)].Bytes + 1
			}
			if end > first && meanGain(under[first:end]) >= leastGain {
				kept = append(kept, part)
			}
			first = end
		}
	}
	return kept, changed
}

// withoutLeaks drops the rules that set something for the whole job, if a call of their op
// loses even though no rule that was tried serves it.
func withoutLeaks(rules, tried []coll.Rule, calls []Call, target *export.Target) (kept []coll.Rule, changed bool) {
	kept = slices.DeleteFunc(slices.Clone(rules), func(r coll.Rule) bool {
		return len(target.Settings(r)) > 0 && slices.ContainsFunc(calls, func(c Call) bool {
			return c.Op == r.Op && loses(c) && !slices.ContainsFunc(tried, func(r coll.Rule) bool { return serves(r, c) })
		})
	})
	return kept, len(kept) < len(rules)
}
