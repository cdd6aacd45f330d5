package workload

import (
	"math"
	"sync"

	"github.com/simrun/simrun/hw/host"
)

// Summary is the times of one iteration of a row.
type Summary struct {
	// Avg, Min and Max are over the ranks that take part, of each one's mean.
	Avg, Min, Max host.Time
	// Span is from the first rank in to the last rank out.
	Span host.Time
	// Ranks is each rank's mean, if asked for; 0 for one that takes no part.
	Ranks []host.Time
}

// Summarise joins the timings of all ranks. Spans does not count for a [BackToBack] row.
// Both ranks of a pair have the time of the one that leads, whose clock alone sees
// whole round trips; a pingpong's times are halved.
func (row *Row) Summarise(timing func(rank int) Timing, spans *Spans, perRank bool) Summary {
	count := host.Time(row.spec.Iterations)
	if row.spec.Kind == Pingpong {
		count *= 2
	}
	s := Summary{Min: math.MaxInt64}
	if perRank {
		s.Ranks = make([]host.Time, row.size)
	}
	members := host.Time(row.size)
	if row.partners != nil {
		members = host.Time(len(row.partners))
	}
	first := host.Time(math.MaxInt64)
	last := host.Time(math.MinInt64)
	remainders := host.Time(0)
	for rank := range row.size {
		timed := rank
		if row.partners != nil {
			p, paired := row.partners[int32(rank)]
			if !paired {
				continue
			}
			if !p.leads {
				timed = int(p.rank)
			}
		}
		t := timing(timed)
		mean := t.Total / count
		s.Min, s.Max = min(s.Min, mean), max(s.Max, mean)
		s.Avg, remainders = s.Avg+mean/members, remainders+mean%members // a plain sum could overflow
		first, last = min(first, t.First), max(last, t.Last)
		if perRank {
			s.Ranks[rank] = mean
		}
	}
	s.Avg += remainders / members
	s.Span = (last - first) / count
	if row.spec.Sync != BackToBack {
		s.Span = spans.total / count
	}
	return s
}

// Spans sums the spans of a row's iterations as ranks report them, holding only those
// that some rank has not finished. It is safe for concurrent use.
type Spans struct {
	mu     sync.Mutex
	ranks  int
	oldest int
	open   []span
	total  host.Time
}

type span struct {
	in, out host.Time
	ranks   int
}

// Spanned reports whether a rank's clock counts in the span of an iteration. Where ranks
// are paired, only those that lead do.
func (row *Row) Spanned(rank int) bool { return row.partners == nil || row.partners[int32(rank)].leads }

// NewSpans returns the sum for a job of so many ranks.
func (row *Row) NewSpans(ranks int) *Spans {
	if row.partners != nil {
		ranks = len(row.spec.Pairs)
	}
	return &Spans{ranks: ranks}
}

// Add is a [Row.OnIteration]. Each rank reports its iterations in order.
func (s *Spans) Add(iteration int, in, out host.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if iteration-s.oldest == len(s.open) {
		s.open = append(s.open, span{in: in, out: out})
	}
	it := &s.open[iteration-s.oldest]
	it.in, it.out, it.ranks = min(it.in, in), max(it.out, out), it.ranks+1
	if it.ranks < s.ranks {
		return
	}
	s.total += it.out - it.in
	s.oldest++
	if len(s.open) <= 8 {
		s.open = s.open[:copy(s.open, s.open[1:])]
	} else {
		s.open = s.open[1:]
	}
}
