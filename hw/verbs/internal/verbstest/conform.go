// Package verbstest is the conformance suite of the verbs interfaces. It states what
// InfiniBand and RoCE adapters do, and runs on anything that implements them.
//
// Each case joins a requester, A, to a responder, B, and makes named observations.
// Most are a line such as
//
//	A[REM_ACCESS_ERR] B[WR_FLUSH_ERR !QP_ACCESS_ERR] ERR/ERR
//
// which gives each side's completions and, after "!", its asynchronous events, then
// the states of the two queue pairs.
package verbstest

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/simrun/simrun/hw/verbs"
)

// Subject is what the suite runs on.
type Subject struct {
	// A and B may be the same port.
	A, B Port
	// Pass lets time go by: it sleeps, or advances a virtual clock.
	Pass func(time.Duration)
	// Now reads the clock that Pass moves.
	Now func() time.Duration
}

// Port names an active port, and the GID by which it is addressed.
type Port struct {
	Library          verbs.Library
	Device           string
	Number, GIDIndex int
}

// Departure is an observation in which a subject is known to differ from hardware.
// It must be exactly as listed: one that stops happening fails the suite.
type Departure struct {
	Case        int
	Observation string
	Instead     string // what the subject does
	Source      string // where the behaviour of hardware was read
}

type testCase struct {
	number int
	name   string
	run    func(*fixture)
}

// Conform runs every case on a subject of its own.
func Conform(t *testing.T, open func(*testing.T) Subject, departures []Departure) {
	cases := slices.Concat(stateCases(), limitCases(), faultCases(), retryCases(), transferCases(), datagramCases(), eventCases(),
		windowCases(), serviceCases(), changeCases())
	slices.SortFunc(cases, func(a, b testCase) int { return a.number - b.number })
	for _, d := range departures {
		if d.Case < 1 || d.Case > len(cases) || d.Source == "" {
			t.Errorf("departure %+v needs a case and a source", d)
		}
	}
	for i, c := range cases {
		if c.number != i+1 {
			t.Fatalf("case %d is missing or given twice", i+1)
		}
		t.Run(fmt.Sprintf("%02d %s", c.number, c.name), func(t *testing.T) {
			f := &fixture{T: t, Subject: open(t), departures: map[string]string{}}
			for _, d := range departures {
				if d.Case == c.number {
					f.departures[d.Observation] = d.Instead
				}
			}
			c.run(f)
			for observation := range f.departures {
				t.Errorf("a departure is listed for %q, which this case does not observe", observation)
			}
		})
	}
}

// OnLibrary returns a constructor for the first active port of a library whose time
// is the wall clock's. On RoCE it prefers an IPv4 GID of version 2.
func OnLibrary(library verbs.Library) func(*testing.T) Subject {
	return func(t *testing.T) Subject {
		devices, err := library.Devices()
		if err != nil {
			t.Fatal(err)
		}
		for _, d := range devices {
			if port, ok := activePort(library, d.Name); ok {
				start := time.Now()
				return Subject{A: port, B: port, Pass: time.Sleep, Now: func() time.Duration { return time.Since(start) }}
			}
		}
		t.Fatalf("none of the %d devices has an active port", len(devices))
		return Subject{}
	}
}

func activePort(library verbs.Library, device string) (Port, bool) {
	context, err := library.Open(device)
	if err != nil {
		return Port{}, false
	}
	defer func() { _ = context.Close() }()
	for number := 1; ; number++ {
		attr, err := context.QueryPort(number)
		if err != nil {
			return Port{}, false
		}
		if attr.State != verbs.PortActive {
			continue
		}
		port := Port{Library: library, Device: device, Number: number}
		for i := range attr.GIDTableLen {
			if e, err := context.QueryGID(number, i); err == nil && e.Type == verbs.GIDTypeRoCEv2 && e.GID.Addr().Is4() {
				port.GIDIndex = i
				break
			}
		}
		return port, true
	}
}
