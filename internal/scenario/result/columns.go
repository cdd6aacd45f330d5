package result

import (
	"regexp"
	"slices"
	"strconv"
)

// A column is one named figure of a row, in both CSV and JSON.
type column struct {
	name string
	// text is empty for a row that has no such figure.
	text func(*Row) string
}

// columns returns the columns that rows need, in the order in which they are written.
func columns(rows []Row) []column {
	list := []column{
		{"op", func(r *Row) string { return r.Op }},
		{"algorithm", func(r *Row) string { return r.Algorithm }},
		{"nodes", func(r *Row) string { return strconv.Itoa(r.Nodes) }},
		{"ranks", func(r *Row) string { return strconv.Itoa(r.Ranks) }},
		{"bytes", func(r *Row) string { return strconv.FormatInt(r.Bytes, 10) }},
	}
	for _, key := range sweptKeys(rows) {
		list = append(list, column{key, func(r *Row) string {
			value, _ := r.Swept.lookup(key)
			return value
		}})
	}
	list = append(list, []column{
		{"avg_us", func(r *Row) string { return r.Avg.String() }},
		{"min_us", func(r *Row) string { return r.Min.String() }},
		{"max_us", func(r *Row) string { return r.Max.String() }},
		{"span_us", func(r *Row) string { return r.Span.String() }},
		{"messages", func(r *Row) string { return strconv.FormatInt(r.Messages, 10) }},
		{"verified", func(r *Row) string { return strconv.FormatBool(r.Verified) }},
	}...)
	if anyRate(rows) {
		list = append(list, column{"mb_per_s", func(r *Row) string { return rate(r, -1) }})
	}
	list = append(list, column{"step", func(r *Row) string { return strconv.Itoa(r.Step) }})
	if slices.ContainsFunc(rows, func(r Row) bool { return r.Samples != nil }) {
		list = append(list, []column{
			{"median_us", sampled(func(s *Samples) string { return s.Median.String() })},
			{"fastest_us", sampled(func(s *Samples) string { return s.Fastest.String() })},
			{"spread", sampled(func(s *Samples) string { return strconv.FormatFloat(s.Spread, 'f', 3, 64) })},
			{"disturbed", sampled(func(s *Samples) string { return string(s.Disturbed) })},
		}...)
	}
	return list
}

// sampled returns the text of a column that only rows of real hardware have.
func sampled(text func(*Samples) string) func(*Row) string {
	return func(r *Row) string {
		if r.Samples == nil {
			return ""
		}
		return text(r.Samples)
	}
}

func anyRate(rows []Row) bool {
	return slices.ContainsFunc(rows, func(r Row) bool { return r.hasRate() })
}

func rate(r *Row, decimals int) string {
	if !r.hasRate() {
		return ""
	}
	return strconv.FormatFloat(r.MBPerSecond, 'f', decimals, 64)
}

// sweptKeys returns every key that some row has, in order of first appearance.
func sweptKeys(rows []Row) []string {
	var keys []string
	for i := range rows {
		for _, setting := range rows[i].Swept {
			if !slices.Contains(keys, setting.Key) {
				keys = append(keys, setting.Key)
			}
		}
	}
	return keys
}

// number matches the decimals that JSON allows.
var number = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?$`)
