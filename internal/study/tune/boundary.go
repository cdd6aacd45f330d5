package tune

import (
	"math"
	"math/bits"

	"github.com/simrun/simrun/runtime/coll"
)

// Rules reach beyond the tuned sizes by this factor, and down to 0 from a size that is all latency.
const (
	sizeReach = 2
	tinySize  = 64
)

// The search for a boundary ends at a size where the two times are nearlyEqual, when it is known
// to within nearSize, or when its runs have sent boundaryMessages for each rank and leastBoundary in all.
const (
	nearlyEqual                     = 1.02
	nearSize                        = 1.01
	boundaryMessages, leastBoundary = 32, 1 << 20
)

// rules returns a rule for each run of sizes with one method. Two meet where their times cross.
func (s series) rules(a runBatch) []coll.Rule {
	var rules []coll.Rule
	for i, v := range s {
		if v.winner == nil {
			continue
		}
		r := v.ruleOf(v.chosen)
		if v.step.Op == "barrier" || v.target != nil && !v.target.BySize(v.op) {
			return []coll.Rule{r}
		}
		least, below := v.reach()
		r.Below = max(below, tinySize+1)
		if i+1 < len(s) {
			r.Below = between(v.bytes, s[i+1].bytes)
		}
		switch last := len(rules) - 1; {
		case i > 0 && s[i-1].winner != nil && rules[last].Method.String() == r.Method.String():
			rules[last].Below = r.Below
			continue
		case i > 0 && s[i-1].winner != nil:
			r.From = crossing(a, s[i-1], v)
			rules[last].Below = r.From
		case i > 0:
			r.From = v.leastSize(between(s[i-1].bytes, v.bytes))
		case v.bytes > tinySize:
			r.From = v.leastSize(least)
		default:
			r.From = v.leastSize(0)
		}
		rules = append(rules, r)
	}
	return rules
}

// reach returns the sizes that the case's rule serves if it has no neighbours. A library's own choice changes at
// powers of two, and beyond those the rule is not known to beat it.
func (v *tuneCase) reach() (from, below int64) {
	if v.ownOptions() == nil || v.bytes == 0 {
		return v.bytes / sizeReach, v.bytes * sizeReach
	}
	from = 1 << (bits.Len64(uint64(v.bytes)) - 1)
	return from, 2 * from
}

// grain is the step between the sizes that are tried: whole elements, and whole doubles.
func (v *tuneCase) grain() int64 { return max(8, v.step.TypeFor(v.bytes).Size()) }

func (v *tuneCase) at(bytes int64) *bench { return newBench(v.instance, v.index, v.step, bytes) }

// leastSize returns the least size, from one up to the case's, at which its method runs with no fallback.
func (v *tuneCase) leastSize(from int64) int64 {
	grain := v.grain()
	runs := func(grains int64) bool { return v.at(grains*grain).admit(v.chosen) != nil }
	low, high := max((from+grain-1)/grain, 1), (v.bytes+grain-1)/grain
	if low*grain > v.bytes || runs(low) || v.admit(v.chosen) == nil {
		return from
	}
	for high-low > 1 {
		if middle := (low + high) / 2; runs(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return min(high*grain, v.bytes)
}

// comparison is the times at one size of the methods of the tuned sizes below and above it.
type comparison struct {
	bytes        int64
	below, above float64
}

// crossing returns the size from which the method of high takes over from that of low.
func crossing(a runBatch, low, high *tuneCase) int64 {
	var messages float64
	compareAt := func(bytes int64) comparison {
		b := high.at(bytes)
		var entries [2]*entry
		var runs []*run
		for i, v := range [...]*tuneCase{low, high} {
			if bytes == v.bytes {
				entries[i] = v.winner
			} else if plan := b.plan(&v.chosen); plan != nil && plan.Messages() <= high.mostMessages {
				entries[i] = &entry{method: v.chosen}
				entries[i].search = b.newRuns(entries[i], b.scenario.Seed, b.searchRepeats)
				runs = append(runs, entries[i].search...)
				messages += plan.Messages() * float64(b.searchRepeats)
			}
		}
		a(runs)
		high.runs += len(runs)
		return comparison{bytes, low.timeWithLead(entries[0]), high.timeWithLead(entries[1])}
	}
	// Both methods run at every size from least, and a comparison with no times has not been made.
	least, grain := high.leastSize(low.bytes), high.grain()
	left, right := comparison{bytes: least}, comparison{bytes: high.bytes}
	if least > low.bytes {
		left = compareAt(least)
		if left.above <= left.below {
			return least
		}
	}
	for {
		next := guessCrossing(left, right, grain)
		switch {
		case next <= left.bytes || next >= right.bytes || float64(right.bytes) <= nearSize*float64(left.bytes):
			return right.bytes
		case messages > max(leastBoundary, boundaryMessages*float64(high.layout.Size())) && !high.launch.Force:
			return next
		}
		d := compareAt(next)
		switch {
		case max(d.below, d.above)/(nearlyEqual+high.resolution) <= min(d.below, d.above):
			return next
		case d.above > d.below:
			left = d
		default:
			right = d
		}
	}
}

// guessCrossing returns a round size between two comparisons. Times are mostly linear in the size,
// but as they can also jump, it keeps away from both ends.
func guessCrossing(left, right comparison, grain int64) int64 {
	low, high := float64(max(left.bytes, 1)), float64(right.bytes)
	guess := math.Sqrt(low * high)
	if lead, lag := left.above-left.below, right.below-right.above; left.above > 0 && right.below > 0 && max(left.above, right.below) < never {
		margin := math.Pow(high/low, 0.2)
		guess = min(max(low+(high-low)*lead/(lead+lag), low*margin), high/margin)
	}
	room := min(guess-low, high-guess, guess/2)
	unit := max(grain, int64(1)<<bits.Len64(uint64(max(room, 0)))/2)
	return int64(math.Round(guess/float64(unit))) * unit
}

// between returns a round size near the geometric mean, above the first and at most the second.
func between(low, high int64) int64 {
	middle := math.Sqrt(float64(max(low, 1)) * float64(high))
	unit := math.Exp2(math.Floor(math.Log2(middle)) - 1)
	return min(max(int64(math.Round(middle/unit)*unit), low+1), high)
}
