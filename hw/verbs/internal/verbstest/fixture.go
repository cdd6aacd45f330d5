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

// fixture is one case in progress.
type fixture struct {
	*testing.T
	Subject
	a, b       *end
	departures map[string]string // those not yet observed
}

// see checks an observation against what hardware does, or the listed departure.
func (f *fixture) see(observation string, got any, hardware string) {
	f.Helper()
	text := fmt.Sprint(got)
	instead, listed := f.departures[observation]
	delete(f.departures, observation)
	switch {
	case !listed && text != hardware:
		f.Errorf("%s: got %q, want %q", observation, text, hardware)
	case listed && text == hardware:
		f.Errorf("%s: the listed departure %q no longer happens", observation, instead)
	case listed && text != instead:
		f.Errorf("%s: got %q, want %q or the listed departure %q", observation, text, hardware, instead)
	}
}

// holds checks an observation that is true on hardware.
func (f *fixture) holds(observation string, got bool) {
	f.Helper()
	f.see(observation, got, "true")
}

// supports observes whether the subject has a feature, by the outcome of the call that first needs it.
func (f *fixture) supports(feature string, err error) bool {
	f.Helper()
	f.see(feature, errno(err), "ok")
	return err == nil
}

// settle observes what both ends have reported since the last time, once that is
// complete, and returns when it became so.
func (f *fixture) settle(observation, hardware string) time.Duration {
	f.Helper()
	awaited, listed := f.departures[observation]
	if !listed {
		awaited = hardware
	}
	f.a.forget()
	f.b.forget()
	for start := f.Now(); f.report() != awaited && f.Now()-start < patience; {
		f.Pass(time.Millisecond)
	}
	when := f.Now()
	f.Pass(quiet)
	f.see(observation, f.report(), hardware)
	return when
}

func (f *fixture) report() string {
	return fmt.Sprintf("A[%s] B[%s] %s/%s", f.a.report(), f.b.report(), f.a.state(), f.b.state())
}

func (e *end) forget() { e.completions, e.events, e.broken = nil, nil, false }

func (e *end) report() string {
	var (
		batch [16]verbs.WC
		words []string
	)
	for !e.broken {
		n, err := e.cq.Poll(batch[:])
		e.completions = append(e.completions, batch[:n]...)
		e.broken = err != nil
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
	return must(e.qp.Query()).orFail(e.f).State.String()
}

// completion returns the i-th of the last report.
func (e *end) completion(i int) verbs.WC {
	if i >= len(e.completions) {
		e.f.Fatalf("there are only %d completions", len(e.completions))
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

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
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

func (x result[T]) orFail(f *fixture) T {
	f.Helper()
	f.ok(x.err)
	return x.value
}

// keep returns a new object, which is closed when the case ends.
func keep[T io.Closer](f *fixture, made result[T]) T {
	f.Helper()
	object := made.orFail(f)
	f.Cleanup(func() {
		if err := object.Close(); err != nil {
			f.Error(err)
		}
	})
	return object
}

func zeroed(b []byte) bool { return !slices.ContainsFunc(b, func(x byte) bool { return x != 0 }) }
