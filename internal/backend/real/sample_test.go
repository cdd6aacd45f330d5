//go:build linux

package real

import (
	"slices"
	"testing"
	"time"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/scenario/result"
)

func TestSamplesAreMeansOfEqualStretches(t *testing.T) {
	const iterations = 1001 // 125 samples of 8, and one left over
	s := newSampler(iterations)
	for i := range iterations {
		s.add(i, host.Time(2*i))
	}
	if len(s.means) != 125 || s.means[0] != 7 || s.means[124] != 124*16+7 {
		t.Error(s.means)
	}
}

func TestDisturbancesAreToldApart(t *testing.T) {
	const took = 100 * time.Millisecond
	times := func(n int, t result.Time) []result.Time { return slices.Repeat([]result.Time{t}, n) }
	for name, c := range map[string]struct {
		samples []result.Time
		rank    measurement
		want    result.Disturbance
	}{
		"steady":              {append(times(50, 100), times(50, 110)...), measurement{Took: took, Lost: time.Millisecond}, ""},
		"one long preemption": {append(times(99, 100), 10_000), measurement{Took: took, Lost: took / 2}, result.Outliers},
		"every sample hit":    {times(100, 200), measurement{Took: took, Lost: took / 2}, result.Preempted},
		"two speeds":          {append(times(50, 100), times(50, 200)...), measurement{Took: took}, result.WideSpread},
		"taking turns":        {times(100, 100), measurement{Took: took, Crowded: true}, result.SharedCores},
		"one cold iteration":  {[]result.Time{900, 100, 100}, measurement{Took: took}, ""},
		"few and preempted":   {[]result.Time{900, 100, 100}, measurement{Took: took, Lost: took / 2}, result.Preempted},
	} {
		var mean result.Time
		for _, sample := range c.samples {
			mean += sample / result.Time(len(c.samples))
		}
		if got := judge(result.NewSamples(c.samples), len(c.samples), mean, []measurement{{Took: took}, c.rank}); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
