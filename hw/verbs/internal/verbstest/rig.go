package verbstest

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/verbs"
)

const (
	// patience bounds the wait for what should happen, and quiet is the further wait
	// for what should not.
	patience = 3 * time.Second
	quiet    = 15 * time.Millisecond
)

// rig is one case in progress.
type rig struct {
	*testing.T
	Subject
	a, b       *end
	departures map[string]string // those not yet observed
}

// see checks an observation against what hardware does, or the listed departure.
func (r *rig) see(observation string, got any, hardware string) {
	r.Helper()
	text := fmt.Sprint(got)
	instead, listed := r.departures[observation]
	delete(r.departures, observation)
	switch {
	case !listed && text != hardware:
		r.Errorf("%s: got %q, want %q", observation, text, hardware)
	case listed && text == hardware:
		r.Errorf("%s: the listed departure %q no longer happens", observation, instead)
	case listed && text != instead:
		r.Errorf("%s: got %q, want %q or the listed departure %q", observation, text, hardware, instead)
	}
}

// holds checks an observation that is true on hardware.
func (r *rig) holds(observation string, got bool) {
	r.Helper()
	r.see(observation, got, "true")
}

// settle observes what both ends have reported since the last time, once that is
// complete, and returns when it became so.
func (r *rig) settle(observation, hardware string) time.Duration {
	r.Helper()
	awaited, listed := r.departures[observation]
	if !listed {
		awaited = hardware
	}
	r.a.forget()
	r.b.forget()
	for start := r.Now(); r.report() != awaited && r.Now()-start < patience; {
		r.Pass(time.Millisecond)
	}
	when := r.Now()
	r.Pass(quiet)
	r.see(observation, r.report(), hardware)
	return when
}

func (r *rig) report() string {
	return fmt.Sprintf("A[%s] B[%s] %s/%s", r.a.report(), r.b.report(), r.a.state(), r.b.state())
}

func (e *end) forget() { e.completions, e.events, e.broken = nil, nil, false }

func (e *end) report() string {
	var (
		batch [16]verbs.WC
		words []string
	)
	for !e.broken {
		n, err := e.cq.Poll(batch[:])
		e.completions, e.broken = append(e.completions, batch[:n]...), err != nil
		if n == 0 {
			break
		}
	}
	for event, ok := e.context.NextEvent(); ok; event, ok = e.context.NextEvent() {
		e.events = append(e.events, event)
	}
	for _, c := range e.completions {
		words = append(words, c.Status.String())
	}
	if e.broken {
		words = append(words, "unusable")
	}
	for _, event := range e.events {
		words = append(words, "!"+event.Type.String())
	}
	return strings.Join(words, " ")
}

func (e *end) state() string {
	if e.qp == nil {
		return "gone"
	}
	return must(e.qp.Query()).orFail(e.r).State.String()
}

// completion returns the i-th of the last report.
func (e *end) completion(i int) verbs.WC {
	if i >= len(e.completions) {
		e.r.Fatalf("there are only %d completions", len(e.completions))
	}
	return e.completions[i]
}

// ids returns the requests of the last report that lie from low to high, in order.
func (e *end) ids(low, high uint64) []uint64 {
	var ids []uint64
	for _, c := range e.completions {
		if low <= c.ID && c.ID <= high {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// errno words the outcome of a call: "ok", or such as "EINVAL".
func errno(err error) string {
	if err == nil {
		return "ok"
	}
	if number, ok := errors.AsType[syscall.Errno](err); ok {
		return unix.ErrnoName(number)
	}
	return err.Error()
}

// posted words the outcome of a post: how many it took, and the error.
func posted(n int, err error) string { return fmt.Sprint(n, " ", errno(err)) }

// tried words the outcome of making an object, and closes it.
func tried[T io.Closer](object T, err error) string {
	if err == nil {
		err = object.Close()
	}
	return errno(err)
}

type result[T any] struct {
	value T
	err   error
}

func must[T any](value T, err error) result[T] { return result[T]{value, err} }

func (x result[T]) orFail(r *rig) T {
	r.Helper()
	r.ok(x.err)
	return x.value
}

// keep returns a new object, which is closed when the case ends.
func keep[T io.Closer](r *rig, made result[T]) T {
	r.Helper()
	object := made.orFail(r)
	r.Cleanup(func() {
		if err := object.Close(); err != nil {
			r.Error(err)
		}
	})
	return object
}

func zeroed(b []byte) bool { return !slices.ContainsFunc(b, func(x byte) bool { return x != 0 }) }
