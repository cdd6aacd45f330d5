//go:build linux

package real

import (
	"time"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/workload"
)

// mostSamples makes a sample of a row of 100 ms shorter than the scheduler's time slice, so
// that one preemption spoils one sample.
const mostSamples = 128

// sampler cuts a rank's timed iterations into samples of equal length, and drops the rest.
type sampler struct {
	means  []host.Time // of each sample's iterations
	length int
	last   int // the iteration that ends the sample in hand
	total  host.Time
	began  host.Time
}

func newSampler(iterations int) *sampler {
	length := (iterations + mostSamples - 1) / mostSamples
	return &sampler{means: make([]host.Time, 0, mostSamples), length: length, last: length - 1}
}

// add takes in an iteration that was timed by itself.
func (s *sampler) add(iteration int, took host.Time) {
	s.total += took
	if iteration == s.last {
		s.means = append(s.means, s.total/host.Time(s.length))
		s.last, s.total = s.last+s.length, 0
	}
}

// backToBack returns a [workload.Row.OnCall] that reads the clock only between samples.
func (s *sampler) backToBack(h host.Host) func(rank, iteration int, entering bool) {
	return func(_, iteration int, entering bool) {
		switch {
		case entering && iteration == 0:
			s.began = h.Now()
		case !entering && iteration == s.last:
			now := h.Now()
			s.add(iteration, now-s.began)
			s.began = now
		}
	}
}

// The limits of an undisturbed row.
const (
	// mostLost is the share of its time for which a rank may be kept from its CPU.
	mostLost = 0.1
	// negligibleLoss is about what a timer's interrupt takes.
	negligibleLoss = 100 * time.Microsecond
	// mostExcess is how many times the median the mean may be.
	mostExcess = 1.15
	// Fewer samples than this, or a shorter row, say little about a spread.
	fewestSamples = 8
	shortestRow   = time.Millisecond
)

// describeSamples joins the samples of all ranks, and judges them against the row's mean.
func describeSamples(row *workload.Row, all []measurement, mean result.Time) *result.Samples {
	count := 0
	for _, m := range all {
		count = max(count, len(m.Samples))
	}
	samples := make([]result.Time, count)
	for i := range samples {
		timing := func(rank int) workload.Timing {
			return workload.Timing{Total: all[rank].Samples[i] * host.Time(row.Spec().Iterations)}
		}
		samples[i] = result.Time(row.Summarise(timing, &workload.Spans{}, false).Avg)
	}
	s := result.NewSamples(samples)
	// A program may well sleep, or do something else in each iteration.
	if row.Spec().Kind != workload.Program {
		s.Disturbed = judge(s, count, mean, all)
	}
	return s
}

func judge(s *result.Samples, count int, mean result.Time, all []measurement) result.Disturbance {
	var lost float64
	var took time.Duration
	for _, m := range all {
		if m.Crowded {
			return result.SharedCores
		}
		if m.Lost > negligibleLoss {
			lost = max(lost, m.Lost.Seconds()/m.Took.Seconds())
		}
		took = max(took, m.Took)
	}
	few := count < fewestSamples || took < shortestRow
	switch {
	// If the median is what the mean would be without the loss, that fell in a few samples.
	case lost > mostLost && float64(s.Median) > float64(mean)*(1-lost+mostLost):
		return result.Preempted
	case few && lost > mostLost:
		return result.Preempted
	case few:
		return ""
	case s.Spread > result.MostSpread:
		return result.WideSpread
	case float64(mean) > mostExcess*float64(s.Median):
		return result.Outliers
	}
	return ""
}
