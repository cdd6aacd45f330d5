//go:build linux

package real

import (
	"cmp"
	"math"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/real/affinity"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/workload"
)

// mostAttempts is how often a disturbed row is measured, if its step gives no iterations.
const mostAttempts = 3

// measureUndisturbed measures a row until it is not disturbed, or for so many attempts.
// Rank 0 gets the least disturbed.
func (p *process) measureUndisturbed(t backend.Task, row *workload.Row, attempts int) (best result.Row, err error) {
	for attempt := 1; ; attempt++ {
		m, err := p.measure(row)
		if err != nil {
			return best, err
		}
		parts, err := p.control.Submit(encode(m), p.idle)
		if err != nil {
			return best, err
		}
		var again []byte // rank 0's answer, which is empty for no
		if p.id == 0 {
			all, err := decodeAll[measurement](parts)
			if err != nil {
				return best, err
			}
			measured := p.summarise(t, row, all)
			if attempt == 1 || lessDisturbed(&measured, &best) {
				best = measured
			}
			if cause := best.Samples.Disturbed; cause != "" && cause != result.SharedCores {
				again = []byte{1}
			}
		}
		if attempt == attempts {
			return best, nil
		}
		answers, err := p.control.Gather(again, p.idle)
		if err != nil || len(answers[0]) == 0 {
			return best, err
		}
	}
}

func lessDisturbed(a, b *result.Row) bool {
	return cmp.Or(cmp.Compare(a.Samples.Disturbed.Severity(), b.Samples.Disturbed.Severity()), cmp.Compare(a.Avg, b.Avg)) < 0
}

func (p *process) summarise(t backend.Task, row *workload.Row, all []measurement) result.Row {
	summary := row.Summarise(func(rank int) workload.Timing { return all[rank].Timing }, &workload.Spans{}, p.Options.PerRank)
	if row.Spec().Sync != workload.BackToBack {
		var spanned []measurement
		for rank, m := range all {
			if row.Spanned(rank) {
				spanned = append(spanned, m)
			}
		}
		summary.Span = meanSpan(spanned)
	}
	var messages int64
	for _, m := range all {
		messages += m.Messages
	}
	r := backend.Report(t, row, summary, affinity.Hosts(p.sites), len(all), messages)
	r.Samples = describeSamples(row, all, r.Avg)
	return r
}

func meanSpan(all []measurement) (total host.Time) {
	for i := range all[0].Calls {
		in, out := host.Time(math.MaxInt64), host.Time(math.MinInt64)
		for _, m := range all {
			in, out = min(in, m.Calls[i][0]), max(out, m.Calls[i][1])
		}
		total += out - in
	}
	return total / host.Time(len(all[0].Calls))
}
