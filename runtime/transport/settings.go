// Package transport carries point-to-point messages between ranks.
//
// Its first half is pure, and all three backends share it: each rank's [Card] says
// what it found, and [Agree] turns the cards into a [Plan] of which transport and
// rails serve each pair. Its second half, [Start], opens devices according to a plan
// and gives each rank a [host.Endpoint].
package transport

import (
	"slices"

	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/transport/internal/ib"
	"github.com/simrun/simrun/runtime/transport/internal/psm"
	"github.com/simrun/simrun/runtime/transport/internal/sm"
)

// Kind is a transport.
type Kind uint8

// The transports.
const (
	Self Kind = iota
	Shm
	Verbs
	PSM2
)

func kindNames() []string { return []string{"self", "shm", "verbs", "psm2"} }

func (k Kind) String() string { return kindNames()[k] }

var allowed = param.List{Key: "transports", Default: kindNames(), Choices: kindNames(),
	Help: "Transports that may be used. A rank always reaches itself. Without shm, collectives do not use shared memory either."}

// Params returns the declarations of all transports.
func Params() []param.Decl {
	return slices.Concat([]param.Decl{allowed}, sm.Params(), ib.Params(), psm.Params())
}

// DeviceParams returns those of [Params] that matter only to [Start], and not to a [Plan].
func DeviceParams() []param.Decl { return slices.Concat(ib.DeviceParams(), psm.DeviceParams()) }

// QoSParams returns those that only a real fabric's switches act on.
func QoSParams() []param.Decl { return ib.QoSParams() }

// RetryParams returns those that count only when a message is lost.
func RetryParams() []param.Decl { return ib.RetryParams() }

// Settings are the values of [Params].
type Settings struct {
	Allowed [PSM2 + 1]bool
	Shm     sm.Settings
	Verbs   ib.Settings
	PSM2    psm.Settings
}

// ReadSettings reads the values of [Params].
func ReadSettings(v *param.Values) *Settings {
	s := &Settings{Shm: sm.ReadSettings(v), Verbs: ib.ReadSettings(v), PSM2: psm.ReadSettings(v)}
	for k := range s.Allowed {
		s.Allowed[k] = Kind(k) == Self || slices.Contains(allowed.Get(v), Kind(k).String())
	}
	return s
}

func (s *Settings) priority(k Kind) int {
	return [...]int{Self: 100, Shm: s.Shm.Priority, Verbs: s.Verbs.Priority, PSM2: s.PSM2.Priority}[k]
}

// beats reports whether a is preferred to b. Of equal priorities, PSM2 wins, then shm.
func (s *Settings) beats(a, b Kind) bool {
	if pa, pb := s.priority(a), s.priority(b); pa != pb {
		return pa > pb
	}
	return a == PSM2 || a == Shm && b == Verbs
}

// jobWide is the settings in which the ranks of a job must not differ.
type jobWide struct {
	allowed               [PSM2 + 1]bool
	priorities            [3]int
	shmEager, verbsEager  int64
	onDemand              int
	singleCopy, sharedRQs bool
}

const jobWideKeys = "transports, the priorities, the eager limits, shm.single_copy, verbs.use_srq and verbs.on_demand_threshold"

func (s *Settings) jobWide() jobWide {
	return jobWide{
		s.Allowed, [3]int{s.Shm.Priority, s.Verbs.Priority, s.PSM2.Priority},
		s.Shm.EagerLimit, s.Verbs.EagerLimit, s.Verbs.OnDemandThreshold, s.Shm.SingleCopy, s.Verbs.UseSRQ,
	}
}
