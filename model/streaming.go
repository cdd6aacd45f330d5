package model

import (
	"math"

	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/sim"
)

// stream is a core's load on the caches and the memory of its socket.
type stream struct {
	// from and until bound the last stretch of time in which it copied.
	from, until sim.Time
	// footprint is the bytes of the buffers of its last large operation.
	footprint int64
}

// streamingFrom is the size from which a copy loads the socket's memory system.
const streamingFrom = 2048

const severalTenants = math.MaxUint16

// admit notes that a core is in use. One that is alone on its node is too slow to feel the rate of
// memory, so a job with a rank on each of very many nodes need keep no footprints.
func (n *Node) admit(core uint16) {
	if n.tenant == 0 || n.tenant == core+1 {
		n.tenant = core + 1
		return
	}
	n.tenant = severalTenants
}

func (c *Core) occupy(buffers int64) { c.node.memoryUse().streams[c.index].footprint = buffers }

func (c *Core) footprint() int64 {
	if c.node.memory == nil {
		return 0
	}
	return c.node.memory.streams[c.index].footprint
}

// plain reports whether work on n bytes takes just what it costs, and nobody watches.
func (c *Core) plain(n int64) bool {
	return n < streamingFrom && c.condition == undisturbed && c.node.machine.recorder == nil
}

// beyondCache reports whether a core of the node at that distance has another last-level cache.
func (c *Core) beyondCache(d ladder.Level) bool {
	return d == ladder.Node || d > ladder.Cache && d < ladder.Node && c.node.spec.Has(ladder.Cache)
}

// foreign returns a share of some bytes if they come from beyond the core's last-level cache, and else 0.
func (c *Core) foreign(d ladder.Level, share float64) float64 {
	if c.beyondCache(d) {
		return share
	}
	return 0
}

// neighbours returns the streams of the cores that share a level with this one.
func (c *Core) neighbours(l ladder.Level) []stream {
	n := c.node.spec.CoresSharing(l)
	return c.node.memoryUse().streams[int(c.index)/n*n:][:n]
}

// move spends a fixed time and the time of n bytes, of which a share is foreign: it comes from another last-level cache.
func (c *Core) move(fixed sim.Time, perByte PerByte, n int64, foreign float64) {
	if n < streamingFrom || c.node.machine.costs.SocketBandwidth == 0 {
		c.spendMoving(fixed, perByte.Of(n))
		return
	}
	c.copyStream(fixed, max(perByte, c.sharers(c.Now)*c.socketTime(foreign)), n)
}

// socketTime returns how long a byte takes the socket. One that is foreign, or that the caches
// have lost, goes at the rate of its memory.
func (c *Core) socketTime(foreign float64) PerByte {
	costs := &c.node.machine.costs
	cached := costs.SocketBandwidth.PerByte()
	if slower := costs.MemoryBandwidth.PerByte() - cached; slower > 0 && cached > 0 {
		return cached + PerByte(PerByte(max(foreign, c.missed()))*slower)
	}
	return cached
}

// sharers counts the core and the others of its socket that have streamed between a time and now.
func (c *Core) sharers(since sim.Time) PerByte {
	streams, count := c.neighbours(ladder.Socket), 1
	own := &c.node.memory.streams[c.index]
	for i := range streams {
		if other := &streams[i]; other != own && other.from <= c.Now && since < other.until {
			count++
		}
	}
	return PerByte(count)
}

// copyStream spends the time of a copy that loads the socket.
func (c *Core) copyStream(fixed sim.Time, perByte PerByte, n int64) {
	own, start := &c.node.memoryUse().streams[c.index], c.Now
	c.spendMoving(fixed, perByte.Of(n))
	if start-own.until > c.Now-start { // a shorter pause leaves it one stream
		own.from = start
	}
	own.until = c.Now
}

// missed returns the share of the core's bytes that its last-level cache has lost: none while the
// buffers of those who share it fit, and all once they are twice its size.
func (c *Core) missed() float64 {
	streams := c.neighbours(ladder.Cache)
	var used int64
	for i := range streams {
		used += streams[i].footprint
	}
	size := float64(c.node.machine.costs.CachePerCore) * float64(len(streams))
	return min(max(float64(used)/size-1, 0), 1)
}

// private returns the share of n bytes in hand that are in the core's own cache, by the same rule.
// An operation's buffers are at least what it has written so far.
func (c *Core) private(n int64) float64 {
	if n < streamingFrom {
		return 1
	}
	return min(max(2-float64(max(c.footprint(), int64(c.written)+2*n))/float64(c.node.machine.costs.PrivateCache), 0), 1)
}
