package trace

import (
	"fmt"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/sim"
)

// event is one entry of traceEvents.
type event struct {
	Name     string `json:"name"`
	Category string `json:"cat,omitempty"`
	Phase    string `json:"ph"`
	place
	At       nanos  `json:"ts"`
	Duration *nanos `json:"dur,omitempty"`
	ID       int    `json:"id,omitempty"`
	// Local is an id that holds within the process.
	Local *localID `json:"id2,omitempty"`
	// Binding "e" ends an arrow at the slice around At, not at the next one.
	Binding string `json:"bp,omitempty"`
	Args    *args  `json:"args,omitempty"`
}

// The phases.
const (
	complete   = "X"
	instant    = "i"
	metadata   = "M"
	asyncBegin = "b"
	asyncEnd   = "e"
	arrowTail  = "s"
	arrowHead  = "f"
)

type localID struct {
	Local string `json:"local"`
}

type place struct {
	Process int `json:"pid"`
	Thread  int `json:"tid"`
}

type threadID int

func (t threadID) in(process int) place { return place{process, int(t)} }

type args struct {
	Name       string       `json:"name,omitempty"`
	SortIndex  *int         `json:"sort_index,omitempty"`
	Iteration  *int32       `json:"iteration,omitempty"`
	Peer       *int32       `json:"peer,omitempty"`
	From       *int32       `json:"from,omitempty"`
	To         *int32       `json:"to,omitempty"`
	Bytes      int64        `json:"bytes,omitempty"`
	Wire       *result.Time `json:"wire_us,omitempty"`
	Queueing   *result.Time `json:"queueing_us,omitempty"`
	Hits       *int64       `json:"hits,omitempty"`
	Unfinished bool         `json:"unfinished,omitempty"`
	Message    string       `json:"message,omitempty"`
}

// nanos is what viewers count in. Rounding the ends of slices, never their lengths,
// keeps neighbours from overlapping.
type nanos int64

func round(t sim.Time) nanos { return nanos((t + sim.Nanosecond/2) / sim.Nanosecond) }

// MarshalJSON writes microseconds.
func (n nanos) MarshalJSON() ([]byte, error) {
	return fmt.Appendf(nil, "%d.%03d", n/1000, n%1000), nil
}

func (w *writer) slice(at place, category, name string, from, until sim.Time, a *args) {
	w.emit(&event{Name: name, Category: category, Phase: complete, place: at, At: round(from), Duration: new(round(until) - round(from)), Args: a})
}

// name names a process or a thread, and puts it in its order.
func (w *writer) name(at place, kind, name string, order int) {
	w.emit(&event{Name: kind + "_name", Phase: metadata, place: at, Args: &args{Name: name}})
	w.emit(&event{Name: kind + "_sort_index", Phase: metadata, place: at, Args: &args{SortIndex: &order}})
}
