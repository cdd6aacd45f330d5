package model

import (
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/model/timeline"
	"github.com/simrun/simrun/sim"
)

// Core is a processor that does one thing at a time. Its clock runs ahead of the
// kernel's by the work it has been given, so work needs no events.
type Core struct {
	// Now is when the core has finished all its work.
	Now sim.Time

	node      *Node
	random    sim.Stream
	launched  sim.Time // when the adapter had the core's last request
	written   uint32   // bytes, since the operation in hand began
	arrivals  uint32
	queue     queueWriter
	lines     lineUse
	index     uint16
	socket    uint8
	condition condition
	far       bool // its socket has no adapter
	pulling   bool // it has read a flag since it last wrote one
}

// condition says whether a core's work takes just what it costs.
type condition uint8

const (
	undisturbed condition = iota
	noisy
	faulted // by a fault, and perhaps noisy too
)

// Core returns a fresh core of the node; they count from 0, socket by socket.
func (n *Node) Core(index int) Core {
	noise := &n.machine.cluster.Noise
	c := Core{node: n, index: uint16(index), socket: uint8(index / n.spec.CoresPerSocket)}
	if noise.Jitter > 0 || noise.Interrupts.Duration > 0 {
		c.random = c.stream(jitterStream)
		c.condition = noisy
	}
	n.admit(c.index)
	c.far = !n.spec.HasAdapterOn(int(c.socket))
	return c
}

// Node returns the core's node.
func (c *Core) Node() *Node { return c.node }

// Socket returns the core's socket.
func (c *Core) Socket() int { return int(c.socket) }

// Spend keeps the core busy for d, give or take the noise.
func (c *Core) Spend(d sim.Time) {
	if c.condition != undisturbed {
		c.spendNoisily(d)
		return
	}
	c.Now += d
}

// Call enters one operation of the library, whose buffers have so many bytes.
func (c *Core) Call(buffers int64) {
	c.written, c.pulling = 0, false
	if buffers > firstLevelCache && c.node.tenant == severalTenants {
		c.occupy(buffers)
	}
	c.Spend(c.node.machine.costs.Call)
}

// Round ends a collective's wait for the messages of one round.
func (c *Core) Round() {
	c.pulling = false
	c.Spend(c.node.machine.costs.Round)
}

// Probe looks n times at something that has not changed.
func (c *Core) Probe(n int) {
	from := c.Now
	c.Spend(sim.Time(n) * c.node.machine.costs.Probe)
	c.Note(timeline.Polling, from, timeline.NoRank, 0)
}

// An adapter streams all of a payload beyond its first fragment.
const firstFragment = 8 << 10

// Doorbell hands an adapter a request to send a header and n bytes of payload, and returns
// when it has them. It takes a core's requests in order.
func (c *Core) Doorbell(n int64) sim.Time {
	if c.condition == faulted {
		c.announceSend(true)
	}
	costs := &c.node.machine.costs
	from := c.Now
	c.Spend(costs.Doorbell)
	ready := c.Now
	if c.far {
		ready += costs.Network.FarSend
	}
	if n > int64(costs.Network.Inline) {
		ready += costs.Network.DMA + costs.Network.DMAPerByte.Of(min(n, firstFragment))
	}
	c.launched = max(c.launched, ready)
	if r := c.node.machine.recorder; r != nil {
		r.ring(c, from)
	}
	return c.launched
}

// SDMA has the driver of an Omni-Path adapter fetch a message from memory.
func (c *Core) SDMA() {
	from := c.Now
	c.Spend(c.node.machine.costs.SDMA)
	c.Note(timeline.Sending, from, timeline.NoRank, 0)
}

// Copy copies n bytes within the rank.
func (c *Core) Copy(n int64) { c.process(c.node.machine.costs.Copy, n) }

// Reduce folds n bytes into others.
func (c *Core) Reduce(n int64) { c.process(c.node.machine.costs.Reduce, n) }

func (c *Core) process(perByte PerByte, n int64) {
	costs := &c.node.machine.costs
	var step sim.Time
	// Work on what another core has published goes along with the reading of it.
	if !c.pulling {
		step = costs.Step
		perByte *= PerByte(1 - float64(c.private(n)*float64(costs.CacheSaving)))
	}
	if n >= int64(costs.UncachedFrom) {
		perByte += costs.Uncached
	}
	c.wrote(n)
	if c.plain(n) {
		c.Now += step + perByte.Of(n)
		return
	}
	c.move(step, perByte, n, 0)
}

// Scratch takes a temporary buffer of n bytes.
func (c *Core) Scratch(n int64) {
	if costs := &c.node.machine.costs; n >= int64(costs.FreshFrom) {
		c.Spend(costs.Fresh.Of(n))
	}
}

// Trimmed faults in temporary buffers of n bytes in all, which [Core.Scratch] has taken. glibc keeps free
// memory up to twice the largest buffer that it has seen, so it gives two or more back after each call.
func (c *Core) Trimmed(n int64) {
	if costs := &c.node.machine.costs; int64(costs.TrimmedFrom) <= n && n < int64(costs.FreshFrom) {
		c.Spend(costs.Fresh.Of(n))
	}
}

// Send posts a message with n eager bytes.
func (c *Core) Send(d ladder.Level, n int64) {
	if c.condition == faulted && d != ladder.Network {
		c.announceSend(false)
	}
	path := c.node.machine.costs.path(d)
	fixed := path.Send + path.spill(n)
	if n > int64(path.Inline) {
		fixed += path.Descriptor
	}
	if c.plain(n) {
		c.Now += fixed + path.SendPerByte.Of(n)
		return
	}
	c.move(fixed, path.SendPerByte, n, 0)
}

// Receive takes in a message with n eager bytes.
func (c *Core) Receive(d ladder.Level, n int64) {
	path := c.node.machine.costs.path(d)
	fixed := path.Receive + path.spill(n)
	if c.far && d == ladder.Network {
		fixed += c.node.machine.costs.Network.FarReceive
	}
	c.wrote(n)
	if c.plain(n) {
		c.Now += fixed + path.ReceivePerByte.Of(n)
		return
	}
	c.move(fixed, path.ReceivePerByte, n, c.foreign(d, 1))
}

// Rendezvous sets up a transfer of n bytes into the rank's buffer.
func (c *Core) Rendezvous(d ladder.Level, n int64) {
	c.wrote(n)
	c.Spend(c.node.machine.costs.path(d).Rendezvous)
}

// Local returns the costs at a distance within a node.
func (c *Costs) Local(d ladder.Level) *LocalCosts {
	switch d {
	case ladder.Socket:
		return &c.Socket
	case ladder.Cache:
		return &c.Cache
	case ladder.NUMA:
		return &c.NUMA
	}
	return &c.Cross
}

func (c *Costs) path(d ladder.Level) *PathCosts {
	if d == ladder.Network {
		return &c.Network.PathCosts
	}
	return &c.Local(d).PathCosts
}

func (p *PathCosts) spill(n int64) sim.Time {
	if n > int64(p.Short) {
		return p.Spill
	}
	return 0
}
