package measure

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
)

// Row is one benchmark at one size on one layout.
type Row struct {
	benchmark
	layout layout
	bytes  int64
	// pairs are the ranks of a point-to-point row, in the job that runs it.
	pairs  [][2]int
	passes []result.Samples
}

// layout is where a row's ranks are, as a scenario's job says it.
type layout struct {
	nodes, ranks int
	mapBy        scenario.MapBy
}

// oneGroup makes a node one level of the hierarchy, so that a radix is the fan-in or fan-out of its flags.
const oneGroup = "node,network"

func (l layout) job() string {
	return fmt.Sprintf("job: {ranks_per_node: %d, map_by: %s}\n", l.ranks/l.nodes, l.mapBy)
}

// sync is aligned for collectives with data, as in a scenario's steps, since those are the times that a fit is to
// predict. Pairs within a node follow them: the data is then written anew for each call, and is not yet in the receiver's cache.
func (r *Row) sync() scenario.Sync {
	if r.op == "barrier" || r.pairs != nil && r.layout.nodes > 1 {
		return scenario.SyncNone
	}
	return scenario.SyncAligned
}

// step returns the row as an entry of a workload.
func (r *Row) step() string {
	keys := []string{"op: " + string(r.op), fmt.Sprint("bytes: ", r.bytes), "sync: " + string(r.sync())}
	if r.algorithm != "" {
		keys = append(keys, "algorithm: "+r.algorithm)
	}
	if r.radix > 0 {
		keys = append(keys, fmt.Sprint("radix: ", r.radix))
	}
	if r.pairs != nil {
		keys = append(keys, "pairs: "+strings.ReplaceAll(fmt.Sprint(r.pairs), " ", ", "))
	}
	if r.window > 0 {
		keys = append(keys, fmt.Sprint("window: ", r.window))
	}
	return "- {" + strings.Join(keys, ", ") + "}\n"
}

func (r *Row) undisturbed() []result.Samples {
	return slices.DeleteFunc(slices.Clone(r.passes), func(s result.Samples) bool { return s.Disturbed.SpoilsMedian() })
}

// Samples joins the undisturbed passes, or returns the fastest if there is none. The spread is
// that between the passes or the usual one within them, whichever is wider.
func (r *Row) Samples() result.Samples {
	passes := r.undisturbed()
	if len(passes) == 0 {
		return slices.MinFunc(r.passes, func(a, b result.Samples) int { return cmp.Compare(a.Median, b.Median) })
	}
	var medians, fastest []result.Time
	var spreads []float64
	for _, s := range passes {
		medians = append(medians, s.Median)
		fastest = append(fastest, s.Fastest)
		spreads = append(spreads, s.Spread)
	}
	slices.Sort(spreads)
	joined := *result.NewSamples(medians)
	joined.Fastest = slices.Min(fastest)
	joined.Spread = max(joined.Spread, spreads[len(spreads)/2])
	return joined
}

// WriteCSV writes the rows as a measurement CSV.
func (r *Result) WriteCSV(w io.Writer) error {
	records := [][]string{strings.Fields("op algorithm radix window sync nodes ranks map_by coll.hierarchy bytes usec statistic fastest_us spread passes disturbed")}
	var limits []string
	for _, limit := range r.limits {
		records[0] = append(records[0], limit.Key)
		limits = append(limits, limit.Value)
	}
	unlessZero := func(n int) string {
		if n == 0 {
			return ""
		}
		return strconv.Itoa(n)
	}
	for _, row := range r.Rows {
		s, hierarchy := row.Samples(), ""
		if row.algorithm == hierarchical {
			hierarchy = oneGroup
		}
		records = append(records, append([]string{
			string(row.op), row.algorithm, unlessZero(row.radix), unlessZero(row.window), string(row.sync()),
			strconv.Itoa(row.layout.nodes), strconv.Itoa(row.layout.ranks), string(row.layout.mapBy), hierarchy,
			strconv.FormatInt(row.bytes, 10), s.Median.String(), "avg", s.Fastest.String(),
			strconv.FormatFloat(s.Spread, 'f', 3, 64), strconv.Itoa(len(row.undisturbed())), string(s.Disturbed),
		}, limits...))
	}
	return csv.NewWriter(w).WriteAll(records)
}
