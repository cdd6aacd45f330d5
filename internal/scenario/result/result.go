// Package result holds what a run found, and writes it as JSON, CSV or a table.
package result

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Outcome is how a run ended.
type Outcome string

// The outcomes.
const (
	OutcomeOK    Outcome = "ok"
	OutcomeError Outcome = "error"
	// OutcomeStall means that some rank still waited when nothing more could happen.
	OutcomeStall Outcome = "stall"
)

// Run is the result of one run, or of several joined by [Merge].
type Run struct {
	Outcome Outcome
	Seed    uint64
	// Digest is a hash of the order of events. It is zero on real hardware.
	Digest uint64
	// Rows holds the rows that finished, even if the run then failed.
	Rows     []Row
	Warnings []string
	Errors   []Error
	// Traffic is empty unless it was asked for. It may be in any order and may
	// name a pair more than once.
	Traffic []Flow
	// Swept is the sweep point that was run. See [Run.Label].
	Swept Settings
	// Counters is nil unless they were asked for.
	Counters *Counters
	Faults   []Fault
	// Exits is how the ranks' processes ended, under exec and mpirun. Ranks that a fault killed, or
	// that were ended in the usual course of a failure, are left out.
	Exits []Exit
	// Output is the last lines that those processes wrote, if nobody was shown them.
	Output []string
	// Expects says that the scenario has expectations. Unmet lists those that failed,
	// and whatever else fails a run however it was expected to end.
	Expects bool
	Unmet   []string
}

// Passed reports whether the run went as its scenario expects, which may be to fail.
func (r *Run) Passed() bool { return len(r.Unmet) == 0 && (r.Expects || r.Outcome == OutcomeOK) }

// Problems says why a run did not pass: what was unmet, and then its errors and warnings.
func (r *Run) Problems() []string {
	lines := slices.Clone(r.Unmet)
	for _, e := range r.Errors {
		if !slices.Contains(r.Unmet, e.Error()) {
			lines = append(lines, "error: "+e.Error())
		}
	}
	for _, warning := range r.Warnings {
		lines = append(lines, "warning: "+warning)
	}
	for _, line := range r.Output {
		lines = append(lines, "output: "+line)
	}
	return lines
}

// Warn adds the warnings that r does not have yet.
func (r *Run) Warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
}

// Label records that r is the result of one point of a sweep.
func (r *Run) Label(point Settings) {
	r.Swept = point
	for i := range r.Rows {
		r.Rows[i].Swept = point
	}
}

// Row is the measurement of one step at one size.
type Row struct {
	// Step is the index of the step in the workload.
	Step int
	Op   string
	// Algorithm is what really ran.
	Algorithm    string
	Nodes, Ranks int
	Bytes        int64
	Swept        Settings
	// Avg, Min and Max are taken over ranks, of each rank's mean time in the call.
	Avg, Min, Max Time
	// Span runs from the first rank in to the last rank out.
	Span Time
	// Messages is the count in one iteration.
	Messages int64
	// Verified is true only if payloads were carried and checked.
	Verified bool
	// MBPerSecond is the rate of a bandwidth step, in 10^6 bytes per second.
	MBPerSecond float64
	// RankTimes is each rank's mean. It is empty unless it was asked for.
	RankTimes []Time
	// Samples is nil but on real hardware.
	Samples *Samples
	// PerSeed holds the rows of which this is the mean. Only [Sweep.Means] sets it.
	PerSeed []Row
}

func (r *Row) hasRate() bool { return r.Op == "bandwidth" }

// Setting is the value that a swept key took.
type Setting struct{ Key, Value string }

// Settings is one point of a sweep, in the order in which the keys were given.
type Settings []Setting

// lookup returns the value of key.
func (s Settings) lookup(key string) (value string, ok bool) {
	for _, setting := range s {
		if setting.Key == key {
			return setting.Value, true
		}
	}
	return "", false
}

// String gives the point as in "coll.radix_fanin=4, coll.radix_fanout=8".
func (s Settings) String() string {
	parts := make([]string, len(s))
	for i, setting := range s {
		parts[i] = setting.Key + "=" + setting.Value
	}
	return strings.Join(parts, ", ")
}

// Error is one reason why a run failed.
type Error struct {
	Message string
	// Ranks are the ranks that it concerns; none, if it concerns the whole run.
	Ranks []int
	// Swept is the point that failed. [Merge] sets it.
	Swept Settings
}

// Error gives the message after the point and the ranks, as in "ranks 0-3,8: no route".
func (e Error) Error() string {
	text := e.Message
	switch len(e.Ranks) {
	case 0:
	case 1:
		if rank := fmt.Sprintf("rank %d", e.Ranks[0]); !strings.HasPrefix(text, rank+" ") {
			text = rank + ": " + text
		}
	default:
		text = fmt.Sprintf("ranks %s: %s", rankRanges(e.Ranks), text)
	}
	if len(e.Swept) > 0 {
		text = fmt.Sprintf("at %v: %s", e.Swept, text)
	}
	return text
}

// rankRanges lists ranks as in "0-3,8", and only counts those beyond the first ranges.
func rankRanges(ranks []int) string {
	const mostRanges = 16
	ranks = slices.Compact(slices.Sorted(slices.Values(ranks)))
	var ranges []string
	for len(ranks) > 0 {
		if len(ranges) == mostRanges {
			return fmt.Sprintf("%s and %d more", strings.Join(ranges, ","), len(ranks))
		}
		n := 1
		for n < len(ranks) && ranks[n] == ranks[0]+n {
			n++
		}
		text := strconv.Itoa(ranks[0])
		if n > 1 {
			text += "-" + strconv.Itoa(ranks[n-1])
		}
		ranges = append(ranges, text)
		ranks = ranks[n:]
	}
	return strings.Join(ranges, ",")
}

// MergeError gives one error for all the ranks that failed alike.
func MergeError(errs []Error, e Error) []Error {
	i := slices.IndexFunc(errs, func(known Error) bool { return known.Message == e.Message })
	if i < 0 {
		return append(errs, e)
	}
	errs[i].Ranks = slices.Compact(slices.Sorted(slices.Values(append(errs[i].Ranks, e.Ranks...))))
	return errs
}
