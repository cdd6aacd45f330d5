package result

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
)

// Samples describes how a time varied while real hardware was measured. A sample is the
// row's Avg over a stretch of its iterations.
type Samples struct {
	Median, Fastest Time
	// Spread is the distance between the quartiles, over the median.
	Spread    float64
	Disturbed Disturbance
}

// MostSpread is that of an undisturbed row.
const MostSpread = 0.25

// Disturbance is why a row's times show something else than the hardware. It is empty if they do not.
type Disturbance string

// The disturbances, from the mildest.
const (
	// Outliers means that a few slow samples have raised the means. The median holds.
	Outliers    Disturbance = "outliers"
	WideSpread  Disturbance = "wide spread"
	Preempted   Disturbance = "preempted"
	SharedCores Disturbance = "shared cores"
)

// Severity orders the disturbances. It is 0 for none.
func (d Disturbance) Severity() int {
	return 1 + slices.Index([]Disturbance{Outliers, WideSpread, Preempted, SharedCores}, d)
}

// SpoilsMedian reports whether not even the median can be trusted.
func (d Disturbance) SpoilsMedian() bool { return d != "" && d != Outliers }

// NewSamples describes at least one sample, and leaves it to the caller to judge them.
func NewSamples(samples []Time) *Samples {
	sorted := make([]float64, len(samples))
	for i, t := range samples {
		sorted[i] = float64(t)
	}
	slices.Sort(sorted)
	n := len(sorted)
	s := &Samples{Median: Time((sorted[(n-1)/2] + sorted[n/2]) / 2), Fastest: Time(sorted[0])}
	if s.Median > 0 {
		s.Spread = (stat.Quantile(0.75, stat.Empirical, sorted, nil) - stat.Quantile(0.25, stat.Empirical, sorted, nil)) / float64(s.Median)
	}
	return s
}

// DisturbanceWarning is empty unless some rows were disturbed.
func (r *Run) DisturbanceWarning() string {
	var causes []string
	for _, row := range r.Rows {
		if row.Samples != nil && row.Samples.Disturbed != "" {
			causes = append(causes, string(row.Samples.Disturbed))
		}
	}
	if len(causes) == 0 {
		return ""
	}
	return fmt.Sprintf("the measurement was disturbed in %d of %d rows (%s); give each rank an idle core",
		len(causes), len(r.Rows), strings.Join(slices.Compact(slices.Sorted(slices.Values(causes))), ", "))
}
