// Package trace writes a timeline in the JSON form of the Trace Event Format, which
// Perfetto and chrome://tracing load. A node is a process, and a rank is a thread.
package trace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model/timeline"
	"github.com/simrun/simrun/sim"
)

const (
	// Limit is the most records that a trace keeps. They make a file of about 200 MB.
	Limit = 1_000_000
	// version is that of the names and arguments in a trace.
	version = 1
)

// Write writes what a run recorded, with its faults and errors. Title says which run it was.
func Write(w io.Writer, title string, t *timeline.Timeline, run *result.Run) error {
	about, err := json.Marshal(struct {
		Version  int            `json:"version"`
		Title    string         `json:"title"`
		Outcome  result.Outcome `json:"outcome"`
		Seed     uint64         `json:"seed"`
		Complete bool           `json:"complete"`
	}{version, title, run.Outcome, run.Seed, !t.Full})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "{\"displayTimeUnit\":\"ns\",\"otherData\":%s,\"traceEvents\":[\n", about); err != nil {
		return err
	}
	out := &writer{Timeline: t, w: w, end: end(t, run)}
	out.run(title, run)
	out.ranks()
	out.messages()
	if out.err == nil {
		_, out.err = io.WriteString(w, "\n]}\n")
	}
	return out.err
}

// Warning says what a trace of t lacks, if anything.
func Warning(t *timeline.Timeline) string {
	if !t.Full {
		return ""
	}
	return fmt.Sprintf("the trace ends at about %v, where it reached its limit of %d records; trace fewer ranks, sizes or iterations", t.FullAt, t.Limit())
}

// writer keeps the first error, and then writes no more.
type writer struct {
	*timeline.Timeline

	w       io.Writer
	end     sim.Time
	started bool
	err     error
}

func (w *writer) emit(e *event) {
	if w.err == nil && w.started {
		_, w.err = io.WriteString(w.w, ",\n")
	}
	w.started = true
	if w.err != nil {
		return
	}
	var text []byte
	text, w.err = json.Marshal(e)
	if w.err == nil {
		_, w.err = w.w.Write(text)
	}
}

// end returns the last instant that is on record.
func end(t *timeline.Timeline, run *result.Run) (last sim.Time) {
	for i := range t.Ranks {
		if spells := t.Ranks[i].Spells; len(spells) > 0 {
			last = max(last, spells[len(spells)-1].Until)
		}
		if calls := t.Ranks[i].Calls; len(calls) > 0 {
			last = max(last, calls[len(calls)-1].In, calls[len(calls)-1].Out)
		}
	}
	for i := range t.Messages {
		last = max(last, t.Messages[i].Launched, t.Messages[i].Arrived)
	}
	for _, f := range run.Faults {
		last = max(last, sim.Time(f.Start), sim.Time(f.End))
	}
	return last
}

// The run itself is a process, with a thread for its end and one for each fault.
const runProcess = 1

func (w *writer) run(title string, run *result.Run) {
	// Viewers take a thread whose id is its process's for the main one, and ids to be unique.
	thread := w.thread(len(w.Ranks))
	w.name(thread.in(runProcess), "process", cmp.Or(title, "run"), 0)
	note := func(name, message string, at sim.Time) {
		w.emit(&event{Name: name, Category: "run", Phase: instant, place: thread.in(runProcess), At: round(at), Args: &args{Message: message}})
	}
	w.name(thread.in(runProcess), "thread", "outcome", 0)
	if w.Full {
		note("limit reached", Warning(w.Timeline), w.FullAt)
	}
	for _, e := range run.Errors {
		note(string(run.Outcome), e.Error(), w.end)
	}
	if len(run.Errors) == 0 {
		note(string(run.Outcome), "", w.end)
	}
	for i, f := range run.Faults {
		thread++
		if f.Fired {
			w.name(thread.in(runProcess), "thread", fmt.Sprint("fault ", i), i+1)
			w.slice(thread.in(runProcess), "fault", f.Kind+": "+f.Target, sim.Time(f.Start), cmp.Or(sim.Time(f.End), w.end), &args{Hits: &f.Hits})
		}
	}
}
