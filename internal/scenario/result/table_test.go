package result

import (
	"io"
	"regexp"
	"strconv"
	"testing"
)

func TestTableRoundsAndAligns(t *testing.T) {
	same(t, `op         algorithm  nodes  ranks   bytes  k  job.map_by  avg_us  min_us  max_us  span_us  messages  verified  mb_per_s
bcast      knomial        1      2   4 KiB  4        node   1.500   1.000   2.000    2.001         1  yes
bandwidth                 2      2  1000 B  4        node   0.000   0.000   0.000    0.000        65  no         12000.2
`, written(t, func(w io.Writer) error { return sample().WriteTable(w, false) }))
}

func barrier(nodes int, span Time) Row {
	return Row{Op: "barrier", Algorithm: "kary", Nodes: nodes, Ranks: 8, Span: span, Avg: 20*Microsecond - span}
}

func point(settings Settings, rows ...Row) *Run {
	r := &Run{Rows: rows}
	r.Label(settings)
	return r
}

func sweepTable(t *testing.T, s *Sweep, color bool) string {
	t.Helper()
	return written(t, func(w io.Writer) error { return s.WriteTable(w, color) })
}

func TestGridMarksBestTiesAndFailures(t *testing.T) {
	s := &Sweep{Defaults: []Row{barrier(4, 12*Microsecond)}}
	for i, span := range []Time{12_000_000, 8_000_300, 0, 8_000_600, 8_000_000, 9_000_000} {
		p := point(Settings{{"radix_in", strconv.Itoa(2 + i/3)}, {"radix_out", strconv.Itoa(8 + i%3)}}, barrier(4, span))
		if span == 0 {
			p.Rows = nil
		}
		s.Points = append(s.Points, p)
	}
	want := `barrier, kary, 8 ranks, 4 nodes

span_us   radix_out
radix_in       8       9       10
       2  12.000   8.000=  failed
       3   8.001   8.000*   9.000

* best       8.000 µs  radix_in=3, radix_out=9
= tie                  radix_in=2, radix_out=9
  defaults  12.000 µs  gain: 1.50×, 33.3% less time
`
	same(t, want, sweepTable(t, s, false))
	same(t, want, regexp.MustCompile("\x1b.*?m").ReplaceAllString(sweepTable(t, s, true), ""))
}

func TestListFollowsTheObjective(t *testing.T) {
	s := &Sweep{Objective: Avg, Defaults: []Row{barrier(4, 19*Microsecond)}, Points: []*Run{
		point(Settings{{"k", "2"}}, barrier(4, 5*Microsecond)),
		point(Settings{{"k", "3"}}, barrier(4, 6*Microsecond)),
	}}
	same(t, `barrier, kary, 8 ranks, 4 nodes

k  avg_us   min_us  max_us  span_us  messages  verified
2  15.000    0.000   0.000    5.000         0  no
3  14.000*   0.000   0.000    6.000         0  no

* best      14.000 µs  k=3
  defaults   1.000 µs  faster than every point: no gain
`, sweepTable(t, s, false))
}

func TestOnlyTheSameWorkCompetes(t *testing.T) {
	rows := []Row{barrier(2, 5000), barrier(2, 3000), barrier(4, 7000), barrier(4, 9000), barrier(8, 1000)}
	verdicts := Judge(rows, nil, Span)
	if len(verdicts) != 2 || verdicts[0].Best != &rows[1] || verdicts[1].Best != &rows[2] {
		t.Errorf("got %+v", verdicts)
	}
}

// Setting a has the luckiest seed and b the best mean; c is slower than b on every seed, and a only by chance.
func TestSeedsAreComparedByTheirMeans(t *testing.T) {
	s := new(Sweep)
	for i, spans := range [][]Time{{1, 9, 8}, {4, 5, 6}, {5, 6, 7}} {
		for seed, span := range spans {
			s.Points = append(s.Points, point(Settings{{"k", "abc"[i : i+1]}, {"seed", strconv.Itoa(seed)}}, barrier(4, span*Microsecond)))
		}
	}
	// Student's t for two degrees of freedom is 4.303, and the deviation of b and c is 1.
	same(t, `barrier, kary, 8 ranks, 4 nodes

k  avg_us  min_us  max_us         span_us   messages  verified
a  14.000   0.000   0.000  6.000 ± 10.828=         0  no
b  15.000   0.000   0.000   5.000 ± 2.484*         0  no
c  14.000   0.000   0.000   6.000 ± 2.484          0  no

* best  5.000 ± 2.484 µs  k=b
= tie                     k=a

Means are over 3 seeds, ± their 95% confidence interval. A tie is a difference that noise could explain.
`, sweepTable(t, s, false))
}
