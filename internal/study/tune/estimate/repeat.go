package estimate

import (
	"math"

	"github.com/simrun/simrun/internal/scenario/result"
)

func (e *Estimator) clocks() []float64 {
	clocks := make([]float64, len(e.cores))
	for i := range e.cores {
		clocks[i] = e.cores[i].now
	}
	return clocks
}

// measure returns the objective of ranks that come in and go out at some times.
func (e *Estimator) measure(in, out []float64) float64 {
	first, last, longest, sum := math.Inf(1), 0.0, 0.0, 0.0
	for i := range in {
		first, last = min(first, in[i]), max(last, out[i])
		longest, sum = max(longest, out[i]-in[i]), sum+out[i]-in[i]
	}
	return [...]float64{result.Span: last - first, result.Max: longest, result.Avg: sum / float64(len(in))}[e.objective]
}

// parted returns the mean time of calls with a barrier between. All but the first
// are taken to start as unevenly as the second.
func (e *Estimator) parted(s *Sketch) float64 {
	in := e.clocks()
	e.call(s)
	out := e.clocks()
	cold := e.measure(in, out)
	if e.warmup+e.iterations == 1 {
		return cold
	}
	e.lanes[0].through(&e.barrier)
	in = e.clocks()
	e.call(s)
	warm := e.measure(in, e.clocks())
	if e.warmup > 0 {
		return warm
	}
	return (cold + float64(e.iterations-1)*warm) / float64(e.iterations)
}

// mostCalls is how many calls back to back are walked. The rest take as long as the last.
const mostCalls = 4

// backToBack returns the mean time of calls with nothing between.
func (e *Estimator) backToBack(s *Sketch) float64 {
	ends := [][]float64{e.clocks()}
	for range min(e.warmup+e.iterations, mostCalls) {
		e.call(s)
		ends = append(ends, e.clocks())
	}
	after := func(calls int) []float64 {
		last := len(ends) - 1
		if calls <= last {
			return ends[calls]
		}
		clocks := make([]float64, len(e.cores))
		for i := range clocks {
			// Ranks may take turns at being late, so the pace is that of two calls.
			clocks[i] = ends[last][i] + float64(calls-last)*(ends[last][i]-ends[last-2][i])/2
		}
		return clocks
	}
	return e.measure(after(e.warmup), after(e.warmup+e.iterations)) / float64(e.iterations)
}
