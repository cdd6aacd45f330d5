package explain

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model/timeline"
)

// Cause is why time passes on the critical path.
type Cause uint8

// The causes.
const (
	// Overhead is the CPU's fixed cost of calls, messages, flags and polls.
	Overhead Cause = iota
	// Copying is the CPU's time that goes by the byte, but for Reduction.
	Copying
	Reduction
	// Wire is a message's time on an idle, healthy fabric, or between two cores.
	Wire
	// Queueing is what a message or a reader of a cache line loses beyond that.
	Queueing
	// Waiting is for a rank that entered late or was interrupted, or for a timer.
	Waiting
	// Compute is the application's own work.
	Compute
	// Causes is their number.
	Causes
)

func (c Cause) String() string {
	return [...]string{"overhead", "copying", "reduction", "wire", "queueing", "waiting", "compute"}[c]
}

// MarshalText returns the cause's name.
func (c Cause) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// Breakdown is time by level and cause.
type Breakdown [timeline.Levels][Causes]result.Time

// Level returns the time of one level.
func (l *Breakdown) Level(level timeline.Level) (sum result.Time) {
	for _, t := range l[level] {
		sum += t
	}
	return sum
}

// Cause returns the time of one cause.
func (l *Breakdown) Cause(c Cause) (sum result.Time) {
	for level := range l {
		sum += l[level][c]
	}
	return sum
}

// total returns all the time.
func (l *Breakdown) total() (sum result.Time) {
	for level := range timeline.Levels {
		sum += l.Level(level)
	}
	return sum
}

func (l *Breakdown) add(other *Breakdown) {
	for level := range l {
		for c := range l[level] {
			l[level][c] += other[level][c]
		}
	}
}

// scaled shares out a total in the breakdown's proportions. What rounding down leaves over
// goes to the largest remainders, so the parts add up exactly.
func (l *Breakdown) scaled(total result.Time) (out Breakdown) {
	whole := l.total()
	if whole == 0 {
		out[timeline.Local][Waiting] = total
		return out
	}
	type remainder struct {
		part *result.Time
		size uint64
	}
	var remainders []remainder
	for level := range l {
		for c, t := range l[level] {
			high, low := bits.Mul64(uint64(t), uint64(total))
			share, left := bits.Div64(high, low, uint64(whole))
			out[level][c] = result.Time(share)
			remainders = append(remainders, remainder{&out[level][c], left})
		}
	}
	slices.SortStableFunc(remainders, func(a, b remainder) int { return cmp.Compare(b.size, a.size) })
	for _, r := range remainders[:total-out.total()] {
		*r.part++
	}
	return out
}

const nanosecond = result.Microsecond / 1000

// rounded returns the breakdown in whole nanoseconds that add up to its total, rounded as tables do.
func (l *Breakdown) rounded() Breakdown {
	out := l.scaled((l.total() + nanosecond/2) / nanosecond)
	for level := range out {
		for c := range out[level] {
			out[level][c] *= nanosecond
		}
	}
	return out
}

// UsedLevels returns the levels that have time in any of the breakdowns, with Local last.
func UsedLevels(breakdowns ...Breakdown) (levels []timeline.Level) {
	for i := range timeline.Levels {
		level := (i + 1) % timeline.Levels
		if slices.ContainsFunc(breakdowns, func(l Breakdown) bool { return l.Level(level) > 0 }) {
			levels = append(levels, level)
		}
	}
	return levels
}

// UsedCauses returns the causes that have time in any of the breakdowns.
func UsedCauses(breakdowns ...Breakdown) (causes []Cause) {
	for c := range Causes {
		if slices.ContainsFunc(breakdowns, func(l Breakdown) bool { return l.Cause(c) > 0 }) {
			causes = append(causes, c)
		}
	}
	return causes
}
