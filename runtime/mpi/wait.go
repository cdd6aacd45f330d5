package mpi

import (
	"fmt"
	"math"
	"slices"

	"github.com/simrun/simrun/hw/host"
)

// waiting is what a suspended program waits for.
type waiting struct {
	until    condition
	awaited  []*Request
	filter   filter
	deadline Time

	calls     int // since the program was last suspended
	fruitless int // polls in a row
	// probing is what those past the poll limit have probed for.
	probing []filter
}

type condition uint8

const (
	theDeadline condition = iota
	anyNews               // or the deadline
	anyRequest
	aMessage
	theCollective // the blocking one
)

const (
	// callsPerTurn bounds how long a program that never waits keeps the thread.
	callsPerTurn = 1 << 10
	// Past the poll limit, a rank sleeps after each so many polls, twice as long each
	// time: from a microsecond to 17 seconds, and then until something arrives.
	pollsPerSleep = 1 << 10
	timedSleeps   = 25
)

// woken is asked each time that the rank is called, and reports whether to resume it.
func (p *process) woken() bool {
	switch p.until {
	case theDeadline:
		return p.host.Now() >= p.deadline
	case anyNews:
		return p.host.Now() >= p.deadline || p.step() || slices.ContainsFunc(p.probing, p.finds)
	default:
		return p.drive()
	}
}

// drive moves requests along until the condition holds, or reports that it cannot yet.
func (p *process) drive() bool {
	for !p.satisfied() {
		if !p.step() {
			return p.satisfied() // a poll that completes nothing may still take a message in
		}
	}
	return true
}

func (p *process) satisfied() bool {
	switch p.until {
	case theCollective:
		return p.requests.collective.Done()
	case aMessage:
		return p.finds(p.filter)
	default:
		return slices.ContainsFunc(p.awaited, (*Request).finished)
	}
}

func (p *process) finds(f filter) bool {
	_, ok := p.rank.Endpoint().Probe(f.tag, f.mask)
	return ok
}

func (p *process) step() (moved bool) {
	var c host.Completion
	moved, err := p.rank.Step(&c)
	p.fail(err)
	if c.ID != 0 {
		p.requests.complete(&c)
	}
	if moved {
		p.fruitless = 0
	}
	return moved && p.err == nil
}

// block returns once the condition holds.
func (p *process) block(until condition) {
	p.until = until
	if !p.drive() {
		p.suspend()
	}
	p.fruitless = 0
}

// poll reports whether the condition holds. If not, it lets the other ranks move.
func (p *process) poll(until condition) bool {
	p.enter()
	p.until = until
	if !p.drive() {
		p.rest()
		p.until = until
		if !p.drive() {
			return false
		}
	}
	return true
}

func (p *process) rest() {
	p.fruitless++
	over := p.fruitless - p.job.pollLimit
	if over <= 0 {
		p.probing = p.probing[:0]
	} else if p.until == aMessage && !slices.Contains(p.probing, p.filter) {
		p.probing = append(p.probing, p.filter)
	}
	if over <= 0 || over%pollsPerSleep != 0 {
		p.catchUp()
		return
	}
	p.until, p.deadline = anyNews, math.MaxInt64
	if sleeps := over/pollsPerSleep - 1; sleeps < timedSleeps {
		p.deadline = p.host.Now() + Microsecond<<sleeps
		p.host.Alarm(p.deadline)
	}
	p.suspend()
	p.probing = p.probing[:0]
}

// catchUp returns a picosecond later, once all that was due by then has happened. An
// emulated rank otherwise runs ahead on its own clock, blind to what arrives meanwhile.
func (p *process) catchUp() {
	p.deadline = p.host.Now() + host.Picosecond
	p.until = theDeadline
	p.host.Alarm(p.deadline)
	p.suspend()
}

// enter is the start of a call into the library.
func (p *process) enter() {
	p.takeTurns()
	p.host.Charge(host.Call, host.NoPeer, 0)
}

func (p *process) takeTurns() {
	p.calls++
	if p.calls >= callsPerTurn || p.err != nil {
		p.catchUp()
	}
}

func (p *process) waits() []host.Wait {
	switch p.until {
	case aMessage:
		return []host.Wait{{Peer: p.filter.peer, What: "a message to probe"}}
	case anyNews:
		return []host.Wait{{Peer: host.NoPeer, What: fmt.Sprintf("anything, after %d fruitless polls (see %s),", p.fruitless, pollLimit.Key)}}
	default:
		return nil
	}
}

// Now returns the rank's clock: virtual time, except on the real backend.
func (c *Comm) Now() Time {
	p := c.process
	p.calls++
	if p.calls >= callsPerTurn {
		c.Compute(Nanosecond) // or a loop that watches the clock would never see it move
	}
	return p.host.Now()
}

// Compute keeps the rank's core busy for d. Go code itself takes no virtual time.
// Requests make no progress meanwhile, except for transfers that a device has in hand.
func (c *Comm) Compute(d Time) {
	if d > 0 {
		c.process.host.Compute(d - host.Picosecond)
		c.process.catchUp()
	}
}
