package affinity

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/simrun/simrun/hw/host"
)

// Timekeeper returns the lowest rank that shares a rank's clock.
func Timekeeper(sites []Site, rank int) int {
	return slices.IndexFunc(sites, func(s Site) bool { return s.Clock == sites[rank].Clock })
}

// OneClock reports whether all ranks share one.
func OneClock(sites []Site) bool {
	return !slices.ContainsFunc(sites, func(s Site) bool { return s.Clock != sites[0].Clock })
}

const (
	// clockContext keeps these messages apart from those of every communicator.
	clockContext = math.MaxUint32
	clockRounds  = 32
)

// Comparison is the [host.Program] by which each timekeeper learns how far its clock
// is from rank 0's. It asks rank 0 the time, and trusts the quickest round trip: the
// error is at most half of that one. The endpoint must have nothing else to complete.
type Comparison struct {
	completion host.Completion
	// Ahead is the rank's clock less rank 0's, once the program is done. Only timekeepers learn it.
	Ahead time.Duration

	endpoint host.Endpoint
	now      func() time.Duration
	rank     int
	peers    []int // those still to talk to, one after the other

	steps, pending int
	asked          time.Duration
	quickest       time.Duration
	in, out        [8]byte
}

// Compare returns a rank's part in a comparison of the clocks that now reads.
func Compare(sites []Site, rank int, e host.Endpoint, now func() time.Duration) *Comparison {
	c := &Comparison{endpoint: e, now: now, rank: rank, quickest: math.MaxInt64}
	seen := map[string]bool{}
	for other, s := range sites {
		switch keeper := !seen[s.Clock] && other > 0; {
		case keeper && rank == 0:
			c.peers = append(c.peers, other)
		case keeper && rank == other:
			c.peers = []int{0}
		}
		seen[s.Clock] = true
	}
	return c
}

// Progress implements [host.Program].
func (c *Comparison) Progress() (bool, error) {
	for len(c.peers) > 0 {
		for c.pending > 0 {
			if ok, err := c.endpoint.Poll(&c.completion); !ok || err != nil {
				return false, err
			}
			c.pending--
		}
		step := c.ask
		if c.rank == 0 {
			step = c.answer
		}
		if err := step(); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (c *Comparison) ask() error {
	now := c.now()
	if trip := now - c.asked; c.steps > 0 && trip < c.quickest {
		c.Ahead = c.asked + trip/2 - time.Duration(binary.LittleEndian.Uint64(c.in[:]))
		c.quickest = trip
	}
	c.steps++
	if c.steps > clockRounds {
		c.peers = nil
		return nil
	}
	if err := c.receive(); err != nil {
		return err
	}
	c.asked = c.now()
	return c.send()
}

func (c *Comparison) answer() error {
	c.steps++
	switch {
	case c.steps > 2*clockRounds:
		c.peers, c.steps = c.peers[1:], 0
		return nil
	case c.steps%2 == 1:
		return c.receive()
	}
	binary.LittleEndian.PutUint64(c.out[:], uint64(c.now()))
	return c.send()
}

func (c *Comparison) receive() error {
	c.pending++
	return c.endpoint.Recv(0, host.Tag{Source: uint32(c.peers[0]), Context: clockContext}, host.Exact(), host.Bytes(c.in[:]))
}

func (c *Comparison) send() error {
	done, err := c.endpoint.Send(0, c.peers[0], host.Tag{Source: uint32(c.rank), Context: clockContext}, host.Bytes(c.out[:]), host.Standard)
	if !done {
		c.pending++
	}
	return err
}
