package model

import (
	"math"
	"slices"

	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/sim"
)

// Sharing says who shares a flag's cache line and the data that it announces. The zero value is
// a flag with one reader, for data that its writer has not changed.
type Sharing struct {
	// farthest is the distance of the farthest of several readers.
	farthest ladder.Level
	// dirty is the share, in 255ths, of the bytes read that must come out of the writer's own cache.
	dirty uint8
}

func (s Sharing) dirtyShare() float64 { return float64(s.dirty) / math.MaxUint8 }

// lineUse is what a core knows of the flag that it saw last, and of the one that it will raise next.
type lineUse struct {
	seen, next Sharing
	// upFor is the nanoseconds for which the one that it saw had been visible.
	upFor uint16
}

// Share says that another core is one of several that will read the next flag, and n bytes
// that they have in common. It takes no time.
func (c *Core) Share(reader *Core, n int64) {
	c.lines.next.farthest = max(c.lines.next.farthest, c.Distance(reader))
	if n > 0 && c.node.memory != nil {
		caches := &c.node.memory.readerCaches
		*caches = append(*caches, reader.index/uint16(c.node.spec.CoresSharing(ladder.Cache)))
	}
}

// Publish writes n bytes and a flag where others read them. The flag's line has to
// be taken back from the farthest of them.
func (c *Core) Publish(d ladder.Level, n int64) {
	if c.condition == faulted {
		c.announceSend(false)
	}
	local := c.node.machine.costs.Local(max(d, c.lines.next.farthest))
	c.pulling, c.lines.next.dirty = false, math.MaxUint8
	if m := c.node.memory; m != nil && len(m.readerCaches) > 0 {
		// The first reader under each last-level cache brings the bytes there for the rest.
		readers := len(m.readerCaches)
		slices.Sort(m.readerCaches)
		c.lines.next.dirty = uint8(math.MaxUint8 * len(slices.Compact(m.readerCaches)) / readers)
		m.readerCaches = m.readerCaches[:0]
	}
	// A buffer that is only lent, as the caller gave it, is still where its readers had it in the last call.
	if c.written == 0 && n < streamingFrom {
		c.lines.next.dirty = 0
	}
	c.move(local.Line, local.SendPerByte, n, 0)
}

// Raise returns the sharing of a flag that the core stores.
func (c *Core) Raise() (s Sharing) {
	s, c.lines.next = c.lines.next, Sharing{}
	return s
}

// StoreLatency returns how long a store takes to become visible at a distance.
func (m *Machine) StoreLatency(d ladder.Level) sim.Time { return m.costs.Local(d).Latency }

// FlagLatency is StoreLatency for a line that may have other readers. None sees the store until the
// farthest has given up its copy. A line that is written back has then left the writer's socket,
// and a reader there must bring it home again.
func (m *Machine) FlagLatency(d ladder.Level, s Sharing) sim.Time {
	farthest := m.costs.Local(max(d, s.farthest))
	if m.costs.source(d, s) != d {
		return 2*farthest.Latency + farthest.Line
	}
	return farthest.Latency
}

// source returns the distance from which a reader at d gets a line.
func (c *Costs) source(d ladder.Level, s Sharing) ladder.Level {
	if s.farthest == ladder.Node && c.WriteBack {
		return ladder.Node
	}
	return d
}

// See notes that the core has found a flag up, which has been visible since a time.
func (c *Core) See(visible sim.Time, s Sharing) {
	c.lines.seen, c.lines.upFor = s, uint16(min(max(c.Now-visible, 0)/ns, math.MaxUint16))
}

// Collect reads the flag that the core saw last, and n bytes that were published with it. If they
// lie apart from the flag, their first line is a second miss.
func (c *Core) Collect(d ladder.Level, n int64, apart bool) {
	costs := &c.node.machine.costs
	local := costs.Local(costs.source(d, c.lines.seen))
	miss := local.Line
	if apart {
		miss *= 2
	}
	if c.pulling { // misses overlap, so its lines have been on their way since the flag came up
		miss = min(miss, max(costs.LineGap, miss-sim.Time(c.lines.upFor)*ns))
	}
	c.pulling = true
	c.wrote(n)
	if c.plain(n) {
		c.Now += miss + local.ReceivePerByte.Of(n)
		return
	}
	c.move(miss, local.ReceivePerByte, n, c.foreign(d, c.lines.seen.dirtyShare()))
}

// firstLevelCache is the size of a core's own nearest cache, on Xeon up to Cascade Lake and on EPYC up to Genoa.
const firstLevelCache = 32 << 10

// FetchPublished copies n bytes out of the buffer of the core whose flag it has just collected. Dirty bytes
// cost what they do in a [Core.Fetch], and pass through the socket twice, as they are written back. The
// end of any buffer is in its owner's nearest cache, and comes no faster than a published byte.
func (c *Core) FetchPublished(d ladder.Level, n int64) {
	costs := &c.node.machine.costs
	local, dirty := costs.Local(costs.source(d, c.lines.seen)), c.lines.seen.dirtyShare()
	buffer := max(n, c.footprint()/2, firstLevelCache) // an operation has two buffers, alike on both cores
	nearest := PerByte(firstLevelCache) / PerByte(buffer) * (local.ReceivePerByte - local.Fetch)
	alone := local.Fetch + max(PerByte(dirty)*local.ReceivePerByte, nearest)
	// The core may be far ahead of others that are reading too, and whose copies so far have ended.
	sharers := c.sharers(c.node.partition.Now())
	shared := c.socketTime(c.foreign(d, dirty)) + PerByte(PerByte(dirty)*costs.SocketBandwidth.PerByte())
	setUp := local.Rendezvous
	if costs.Mapped {
		setUp = 0
	}
	c.wrote(n)
	c.copyStream(setUp, max(alone, sharers*shared), n)
}
