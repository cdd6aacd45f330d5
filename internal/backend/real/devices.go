//go:build linux

package real

import (
	"sync"
	"time"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/hfi1/psm2"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/backend/real/bootstrap"
	"github.com/simrun/simrun/runtime/transport"
)

// realPSM2 is libpsm2, with the two things that only a launcher can see to.
type realPSM2 struct {
	hfi1.Library

	keep     bool
	endpoint hfi1.Endpoint
}

func (r *realPSM2) load() (_ hfi1.Library, err error) {
	if r.Library, err = psm2.Load(); err != nil {
		return nil, err
	}
	return r, nil
}

// keepPSM2 takes a reference that is never given back: once finalized, the library
// cannot start again in the same process.
var keepPSM2 = sync.OnceFunc(func() {
	if library, err := psm2.Load(); err == nil {
		_, _ = library.Init() // the run's own Init has succeeded
	}
})

func (r *realPSM2) Open(o hfi1.Options) (_ hfi1.Endpoint, err error) {
	if r.keep {
		keepPSM2()
	}
	r.endpoint, err = r.Library.Open(o)
	return r.endpoint, err
}

// answer lets slower peers finish connecting to this rank. An error will come back at the first real poll.
func (r *realPSM2) answer() error {
	if r.endpoint != nil {
		_, _ = r.endpoint.Queue().Poll(new(host.Completion))
	}
	return nil
}

// channelSleeper sleeps on a rank's completion channels.
type channelSleeper struct {
	rank *transport.Rank
	run  *bootstrap.Run
}

func (channelSleeper) Watch() {}

func (s channelSleeper) Sleep(limit time.Duration) {
	if limit <= 0 {
		return
	}
	if err := s.rank.Sleep(limit); err != nil {
		s.run.Interrupt(err)
	}
}
