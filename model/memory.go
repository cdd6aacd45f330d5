package model

import (
	"math"
	"slices"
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
func (c *Core) Rest() {
	c.queue, c.written, c.lines = queueWriter{}, 0, lineUse{}
	c.pulling = false
	if c.node.memory != nil {
		c.occupy(0)
	}
}

// memoryUse is how a node's cores, by index, get in each other's way.
type memoryUse struct {
	lending []lending
	streams []stream
	// readerCaches has the cache of each reader of what a core is about to publish.
	readerCaches []uint16
}

func (n *Node) memoryUse() *memoryUse {
	if n.memory == nil {
		n.memory = &memoryUse{lending: make([]lending, n.spec.Cores()), streams: make([]stream, n.spec.Cores())}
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
		i = len(own.loans)
		own.loans = append(own.loans, loan{to: to.index})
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
	d := c.Distance(from)
	local := c.node.machine.costs.Local(d)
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
	others *= max(1-PerByte(c.node.machine.costs.ContentionFrom)/PerByte(max(n, 1)), 0)
	c.move(0, local.Fetch+PerByte(others*local.Contention)+PerByte(fresh*local.ReceivePerByte), n, c.foreign(d, float64(fresh)))
}

func (c *Core) wrote(n int64) { c.written = uint32(min(int64(c.written)+n, math.MaxUint32)) }
