package model

import "github.com/simrun/simrun/sim"

// Distance is how far apart two ranks are, as their messages go.
type Distance uint8

// The distances.
const (
	SameSocket Distance = iota
	CrossSocket
	Network
)

// Core is a processor that does one thing at a time. Its clock runs ahead of the
// kernel's by the work it has been given, so work needs no events.
type Core struct {
	// Now is when the core has finished all its work.
	Now sim.Time

	node     *Node
	random   sim.Stream
	arrivals uint32
	index    uint16
	socket   uint8
	mood     mood
}

// mood says whether a core's work takes just what it costs.
type mood uint8

const (
	calm mood = iota
	noisy
	afflicted // by a fault, and perhaps noisy too
)

// Core returns a fresh core of the node; they count from 0, socket by socket.
func (n *Node) Core(index int) Core {
	noise := &n.machine.cluster.Noise
	c := Core{node: n, index: uint16(index), socket: uint8(index / n.spec.CoresPerSocket)}
	if noise.Jitter > 0 || noise.Interrupts.Duration > 0 {
		c.mood, c.random = noisy, c.stream(jitterStream)
	}
	return c
}

// Node returns the core's node.
func (c *Core) Node() *Node { return c.node }

// Index returns the core's number on its node.
func (c *Core) Index() int { return int(c.index) }

// Socket returns the core's socket.
func (c *Core) Socket() int { return int(c.socket) }

// Spend keeps the core busy for d, give or take the noise.
func (c *Core) Spend(d sim.Time) {
	if c.mood != calm {
		c.spendNoisily(d)
		return
	}
	c.Now += d
}

// Call enters one operation of the library.
func (c *Core) Call() { c.Spend(c.node.machine.costs.Call) }

// Probe looks n times at something that has not changed.
func (c *Core) Probe(n int) { c.Spend(sim.Time(n) * c.node.machine.costs.Probe) }

// Doorbell hands a request to an adapter.
func (c *Core) Doorbell() {
	if c.mood == afflicted {
		c.announceSend(true)
	}
	c.Spend(c.node.machine.costs.Doorbell)
}

// SDMA has the driver of an Omni-Path adapter fetch a message from memory.
func (c *Core) SDMA() { c.Spend(c.node.machine.costs.SDMA) }

// Copy copies n bytes within the rank.
func (c *Core) Copy(n int64) { c.move(0, c.node.machine.costs.Copy, n) }

// Reduce folds n bytes into others.
func (c *Core) Reduce(n int64) { c.move(0, c.node.machine.costs.Reduce, n) }

// Scratch takes a temporary buffer of n bytes.
func (c *Core) Scratch(n int64) {
	if costs := &c.node.machine.costs; n >= int64(costs.FreshFrom) {
		c.Spend(costs.Fresh.Of(n))
	}
}

// Send posts a message with n eager bytes.
func (c *Core) Send(d Distance, n int64) {
	if c.mood == afflicted && d != Network {
		c.announceSend(false)
	}
	path := c.node.machine.costs.path(d)
	fixed := path.Send
	if n > int64(path.Inline) {
		fixed += path.Descriptor
	}
	c.move(fixed, path.SendPerByte, n)
}

// Receive takes in a message with n eager bytes.
func (c *Core) Receive(d Distance, n int64) {
	path := c.node.machine.costs.path(d)
	c.move(path.Receive, path.ReceivePerByte, n)
}

// Rendezvous sets up a transfer between users' buffers.
func (c *Core) Rendezvous(d Distance) { c.Spend(c.node.machine.costs.path(d).Rendezvous) }

// Fetch copies n bytes out of another process.
func (c *Core) Fetch(d Distance, n int64) { c.move(0, c.node.machine.costs.local(d).Fetch, n) }

// Publish writes n bytes and a flag where others read them. The flag's line has to
// be taken back from its last readers.
func (c *Core) Publish(d Distance, n int64) {
	if c.mood == afflicted {
		c.announceSend(false)
	}
	local := c.node.machine.costs.local(d)
	c.move(local.Line, local.SendPerByte, n)
}

// Collect reads a flag and n bytes that another core has published.
func (c *Core) Collect(d Distance, n int64) {
	local := c.node.machine.costs.local(d)
	c.move(local.Line, local.ReceivePerByte, n)
}

// StoreLatency returns how long a store takes to become visible at a distance.
func (m *Machine) StoreLatency(d Distance) sim.Time { return m.costs.local(d).Latency }

func (c *Costs) local(d Distance) *LocalCosts {
	if d == SameSocket {
		return &c.Socket
	}
	return &c.Cross
}

func (c *Costs) path(d Distance) *PathCosts {
	if d == Network {
		return &c.Network
	}
	return &c.local(d).PathCosts
}

// interval is a stretch of time in which a core streams through memory.
type interval struct{ from, until sim.Time }

// streamingFrom is the size from which a copy loads the socket's memory system.
const streamingFrom = 2048

// move spends a fixed time and the time of n bytes. The bytes go no faster than an
// equal share of the socket among the cores that are streaming as they start.
func (c *Core) move(fixed sim.Time, perByte PerByte, n int64) {
	node := c.node
	if n < streamingFrom || node.machine.costs.SocketBandwidth == 0 {
		c.Spend(fixed + perByte.Of(n))
		return
	}
	if node.streaming == nil {
		node.streaming = make([]interval, node.spec.Cores())
	}
	first, start, sharers := int(c.socket)*node.spec.CoresPerSocket, c.Now, 1
	for _, other := range node.streaming[first : first+node.spec.CoresPerSocket] {
		if other.from <= start && start < other.until {
			sharers++
		}
	}
	c.Spend(fixed + max(perByte, PerByte(sharers)*node.machine.costs.SocketBandwidth.PerByte()).Of(n))
	own := &node.streaming[c.index]
	if start-own.until > c.Now-start { // a shorter pause leaves it one stream
		own.from = start
	}
	own.until = c.Now
}
