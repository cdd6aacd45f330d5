package scenario

import (
	"strconv"

	"github.com/simrun/simrun/internal/scenario/expect"
	"github.com/simrun/simrun/internal/scenario/fault"
)

// Fault is something that goes wrong during a run. docs/reference.md lists its keys.
type Fault = fault.Spec

// Expect is what must be true of a run. docs/reference.md lists its keys.
type Expect = expect.Spec

// checkFaults refuses the faults that the backend cannot honour.
func (r *reader) checkFaults(s *Scenario) {
	if s.Backend == Real && s.Shuffle {
		r.Add(s.Errorf("shuffle", "the order of events on real is the hardware's; use the backend emu, or remove the key"))
	}
	for i, f := range s.Faults {
		if s.Backend == Real {
			r.Add(s.Errorf("faults."+strconv.Itoa(i)+".kind", "the backend real cannot inject %s; use the backend emu", f.Kind))
		}
	}
}

// Lossy reports whether some fault loses messages.
func (s *Scenario) Lossy() bool {
	for _, f := range s.Faults {
		if f.Kind.Loses() {
			return true
		}
	}
	return false
}

// checkExpect refuses the expectations that no run of the job could meet.
func (r *reader) checkExpect(s *Scenario, ranks int) {
	e := s.Expect
	if e == nil {
		return
	}
	if e.Rank != nil {
		r.Add(s.checkRank("expect.rank", *e.Rank, ranks))
	}
	for i, t := range e.Transports {
		r.Add(s.checkRank("expect.transports."+strconv.Itoa(i)+".between", max(t.Between[0], t.Between[1]), ranks))
	}
	for _, key := range [...]string{"expect.transports", "expect.counters", "expect.ports", "expect.links"} {
		if s.Has(key) && (s.Backend == Real || s.Cluster.LogGP != nil) {
			r.Add(s.Errorf(key, "only a run on the fabric model can check this; use sim or emu without cluster.loggp, or remove the key"))
		}
	}
}
