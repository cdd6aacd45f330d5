package model

import (
	"math"
	"slices"

	"github.com/simrun/simrun/sim"
)

// queueWriter is the core that last put a message in a rank's queue.
type queueWriter struct {
	index  uint16
	socket uint8
	some   bool
}

// Enqueue takes the head of another core's queue, whose line is with its last writer.
func (c *Core) Enqueue(to *Core) {
	last := to.queue
	to.queue = queueWriter{c.index, c.socket, true}
	if last.some && last.index != c.index {
		c.Spend(c.node.machine.costs.Local(c.distance(last.index, last.socket)).Handover)
	}
}

// Rest forgets what the core has left in the caches.
func (c *Core) Rest() { c.queue, c.written = queueWriter{}, 0 }

// memoryUse is how a node's cores, by index, get in each other's way.
type memoryUse struct {
	lending   []lending
	streaming []interval
}

func (n *Node) memoryUse() *memoryUse {
	if n.memory == nil {
		n.memory = &memoryUse{make([]lending, n.spec.Cores()), make([]interval, n.spec.Cores())}
	}
	return n.memory
}

// lending is a core's part in the single copies of its node.
type lending struct {
	loans []loan
	// borrowed counts the buffers that the core has been lent.
	borrowed int32
}

// loan is the buffers that one core has lent another.
type loan struct {
	to    uint16
	count int32
	// fresh is the share of the newest that its lender had just written.
	fresh float32
}

func (l *lending) find(to *Core) int {
	return slices.IndexFunc(l.loans, func(each loan) bool { return each.to == to.index })
}

// Lend offers n bytes to another core of the node, until [Core.Reclaim]. It takes no time.
func (c *Core) Lend(to *Core, n int64) {
	all := c.node.memoryUse().lending
	own := &all[c.index]
	i := own.find(to)
	if i < 0 {
		i, own.loans = len(own.loans), append(own.loans, loan{to: to.index})
	}
	own.loans[i].count++
	own.loans[i].fresh = min(float32(c.written)/float32(max(n, 1)), 1)
	all[to.index].borrowed++
}

// Reclaim ends one loan to another core.
func (c *Core) Reclaim(from *Core) {
	if c.node.memory == nil {
		return
	}
	own := &c.node.memory.lending[c.index]
	if i := own.find(from); i >= 0 {
		c.node.memory.lending[from.index].borrowed--
		own.loans[i].count--
		if own.loans[i].count == 0 {
			own.loans = slices.Delete(own.loans, i, i+1)
		}
	}
}

// Fetch copies n bytes out of another process. The kernel pins its pages under one lock,
// so its other readers get in the way, each by the part of its time that it can give to this
// lender. Bytes that the lender has just written must also come out of its cache, as
// those of an eager message do.
func (c *Core) Fetch(from *Core, n int64) {
	local := c.node.machine.costs.Local(c.Distance(from))
	var others, fresh PerByte
	if c.node.memory != nil {
		all := c.node.memory.lending
		for _, each := range all[from.index].loans {
			if each.to == c.index {
				fresh = PerByte(each.fresh)
			} else {
				others += PerByte(each.count) / PerByte(all[each.to].borrowed)
			}
		}
	}
	c.move(0, local.Fetch+PerByte(others*local.Contention)+PerByte(fresh*local.ReceivePerByte), n)
}

func (c *Core) wrote(n int64) { c.written = uint32(min(int64(c.written)+n, math.MaxUint32)) }

// interval is a stretch of time in which a core streams through memory.
type interval struct{ from, until sim.Time }

// streamingFrom is the size from which a copy loads the socket's memory system.
const streamingFrom = 2048

// plain reports whether work on n bytes takes just what it costs, and nobody watches.
func (c *Core) plain(n int64) bool {
	return n < streamingFrom && c.mood == calm && c.node.machine.recorder == nil
}

// move spends a fixed time and the time of n bytes. The bytes go no faster than an
// equal share of the socket among the cores that are streaming as they start.
func (c *Core) move(fixed sim.Time, perByte PerByte, n int64) {
	node := c.node
	if n < streamingFrom || node.machine.costs.SocketBandwidth == 0 {
		c.spendMoving(fixed, perByte.Of(n))
		return
	}
	streaming := node.memoryUse().streaming
	first, start, sharers := int(c.socket)*node.spec.CoresPerSocket, c.Now, 1
	for _, other := range streaming[first : first+node.spec.CoresPerSocket] {
		if other.from <= start && start < other.until {
			sharers++
		}
	}
	c.spendMoving(fixed, max(perByte, PerByte(sharers)*node.machine.costs.SocketBandwidth.PerByte()).Of(n))
	own := &streaming[c.index]
	if start-own.until > c.Now-start { // a shorter pause leaves it one stream
		own.from = start
	}
	own.until = c.Now
}
