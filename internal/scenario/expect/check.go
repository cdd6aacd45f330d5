package expect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/param"
)

// Miss is an expectation that a run did not meet.
type Miss struct {
	// Key is its path beneath the key expect, as in "metrics.0.max_us".
	Key, Message string
}

type checker struct {
	*Spec

	run    *result.Run
	misses []Miss
}

func (c *checker) miss(key, format string, args ...any) {
	c.misses = append(c.misses, Miss{key, fmt.Sprintf(format, args...)})
}

// Check returns all that a run failed to meet. Transport names what carried the messages
// between two ranks, and is nil if start-up did not get that far.
func (s *Spec) Check(run *result.Run, transport func(from, to int) string) []Miss {
	c := &checker{Spec: s, run: run}
	want := s.Outcome
	switch {
	case want != "":
	case s.ofError(), run.Outcome == result.OutcomeError && s.Exit != nil && slices.ContainsFunc(run.Exits, result.Exit.Failed):
		want = result.OutcomeError
	default:
		want = result.OutcomeOK
	}
	if run.Outcome != want {
		c.miss("outcome", "expected %s, got %s", want, run.Outcome)
		return c.misses // the rest would only follow from it
	}
	c.checkError()
	c.checkExits()
	c.checkWarnings()
	for i, t := range s.Transports {
		key := fmt.Sprint("transports.", i)
		if transport == nil {
			c.miss(key, "expected %s, and start-up chose no transport", t.Is)
		} else if got := transport(t.Between[0], t.Between[1]); got != t.Is {
			c.miss(key, "expected %s between ranks %d and %d, got %s", t.Is, t.Between[0], t.Between[1], got)
		}
	}
	for i := range s.Metrics {
		c.checkMetric(fmt.Sprint("metrics.", i), &s.Metrics[i])
	}
	if s.Counts() {
		c.checkCounters(cmp.Or(run.Counters, &result.Counters{}))
	}
	return c.misses
}

func (c *checker) checkError() {
	if !c.ofError() {
		return
	}
	candidates := c.run.Errors[:min(1, len(c.run.Errors))]
	if len(c.Error) > 0 {
		candidates = c.run.Errors
	}
	for i, text := range c.Error {
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(e result.Error) bool { return !strings.Contains(e.Error(), text) })
		if len(candidates) == 0 {
			c.miss("error", "no error contains %s", quoteAll(c.Error[:i+1]))
			return
		}
	}
	if c.Rank != nil && !slices.ContainsFunc(candidates, func(e result.Error) bool { return slices.Contains(e.Ranks, *c.Rank) }) {
		c.miss("rank", "the error is not about rank %d", *c.Rank)
	}
}

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = strconv.Quote(text)
	}
	return strings.Join(quoted, " and ")
}

func (c *checker) checkWarnings() {
	if c.Warnings != nil && len(c.Warnings) == 0 && len(c.run.Warnings) > 0 {
		c.miss("warnings", "expected none, got %d", len(c.run.Warnings))
	}
	for _, text := range c.Warnings {
		if !slices.ContainsFunc(c.run.Warnings, func(w string) bool { return strings.Contains(w, text) }) {
			c.miss("warnings", "no warning contains %q", text)
		}
	}
}

// figure is a value beside its bound, which may be empty.
type figure struct {
	name  string
	bound Bound
	value float64
}

func (c *checker) bound(key, of string, figures ...figure) {
	for _, f := range figures {
		if holds, _ := f.bound.holds(f.value); f.bound != "" && !holds {
			c.miss(key+"."+f.name, "expected %s, got %s%s", f.bound, strconv.FormatFloat(f.value, 'f', -1, 64), of)
		}
	}
}

func (c *checker) checkMetric(key string, m *Metric) {
	selected := false
	for _, r := range c.run.Rows {
		if m.Op != "" && !strings.EqualFold(m.Op, r.Op) || m.Bytes != nil && *m.Bytes != r.Bytes || m.Step != nil && *m.Step != r.Step {
			continue
		}
		selected = true
		of := fmt.Sprintf(" for %s of %d bytes", r.Op, r.Bytes)
		if m.Algorithm != "" && !strings.EqualFold(m.Algorithm, r.Algorithm) {
			c.miss(key+".algorithm", "expected %s, got %s%s", m.Algorithm, r.Algorithm, of)
		}
		if m.Verified != nil && *m.Verified != r.Verified {
			c.miss(key+".verified", "expected %t, got %t%s", *m.Verified, r.Verified, of)
		}
		if m.Rate != "" && r.MBPerSecond == 0 {
			c.miss(key+".mb_per_s", "%s has no rate; select the rows of bandwidth", r.Op)
			continue
		}
		c.bound(key, of,
			figure{"avg_us", m.Avg, r.Avg.Micros()}, figure{"min_us", m.Min, r.Min.Micros()},
			figure{"max_us", m.Max, r.Max.Micros()}, figure{"span_us", m.Span, r.Span.Micros()},
			figure{"messages", m.Messages, float64(r.Messages)}, figure{"mb_per_s", m.Rate, r.MBPerSecond},
			figure{"nodes", m.Nodes, float64(r.Nodes)}, figure{"ranks", m.Ranks, float64(r.Ranks)})
	}
	if !selected {
		c.miss(key, "this selects none of the %d rows", len(c.run.Rows))
	}
}

func (c *checker) checkCounters(got *result.Counters) {
	for _, name := range slices.Sorted(maps.Keys(c.Counters)) {
		if value, ok := got.Totals[name]; ok {
			c.bound("counters", "", figure{name, c.Counters[name], float64(value)})
		} else {
			c.miss("counters", "this run has no counter %q; it has %s", name, strings.Join(slices.Sorted(maps.Keys(got.Totals)), ", "))
		}
	}
	for i, want := range c.Ports {
		key := fmt.Sprint("ports.", i)
		if p := find(c, key, want.Port, got.Ports, func(p result.Port) string { return p.Name }); p != nil {
			c.bound(key, "",
				figure{"sent_messages", want.SentMessages, float64(p.SentMessages)}, figure{"sent_bytes", want.SentBytes, float64(p.SentBytes)},
				figure{"received_messages", want.ReceivedMessages, float64(p.ReceivedMessages)},
				figure{"received_bytes", want.ReceivedBytes, float64(p.ReceivedBytes)}, figure{"dropped", want.Dropped, float64(p.Dropped)})
		}
	}
	for i, want := range c.Links {
		key := fmt.Sprint("links.", i)
		if l := find(c, key, want.From, got.Links, func(l result.Link) string { return l.From }); l != nil {
			c.bound(key, "",
				figure{"messages", want.Messages, float64(l.Messages)}, figure{"bytes", want.Bytes, float64(l.Bytes)},
				figure{"dropped", want.Dropped, float64(l.Dropped)},
				figure{"busy_us", want.Busy, l.Busy.Micros()}, figure{"delay_us", want.Delay, l.Delay.Micros()},
				figure{"credit_wait_us", want.CreditWait, l.CreditWait.Micros()})
		}
	}
}

// find returns the port or link of a name. That there is none is a miss.
func find[T any](c *checker, key, name string, all []T, nameOf func(T) string) *T {
	names := make([]string, len(all))
	for i := range all {
		names[i] = nameOf(all[i])
		if strings.EqualFold(names[i], name) {
			return &all[i]
		}
	}
	near, _ := param.Nearest(name, names)
	c.miss(key, "there is no port %q; the nearest is %q", name, near)
	return nil
}
