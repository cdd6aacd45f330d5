package emu

import (
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/timeline"
	"github.com/simrun/simrun/sim"
)

// flag is a word and the cache line that it lives in.
type flag struct {
	address  uint64
	value    uint64
	storedAt sim.Time
	freeAt   sim.Time // when the line can serve its next reader
	watchers watchers
	writer   int32
	sharing  model.Sharing
}

// Store sets a flag.
func (m *Memory) Store(at shm.Addr, value uint64) {
	if m.unfenced {
		m.host.Fail(errUnfenced)
	}
	m.store(m.flag(at), value)
}

// Add adds to a flag.
func (m *Memory) Add(at shm.Addr, delta uint64) uint64 {
	f := m.flag(at)
	old := f.value
	m.store(f, old+delta)
	return old
}

func (m *Memory) store(f *flag, value uint64) {
	h := m.host
	sharing := h.Core.Raise()
	if h.Core.Halted() {
		return
	}
	machine := h.Core.Node().Machine()
	f.writer = int32(h.Rank())
	f.value = value
	f.storedAt = max(f.storedAt, h.Core.Now)
	f.sharing = sharing
	m.node.takeWatchers(f, func(watcher *hostemu.Host) {
		watcher.Wake(h.Core.Now + machine.FlagLatency(watcher.Distance(h.Rank()), sharing))
	})
}

// Await reads a flag. A store that has not yet reached this core counts as not made.
// A look with no probes sees only what has arrived by the kernel's clock, as a poll of
// any other queue does, so that polling does not carry a rank ever further ahead.
func (m *Memory) Await(at shm.Addr, least uint64, probes int) (uint64, bool) {
	f, h := m.flag(at), m.host
	core := &h.Core
	if f.value < least {
		core.Probe(probes)
		m.node.watch(f, m.local)
		return f.value, false
	}
	if f.value == 0 || int(f.writer) == h.Rank() {
		return f.value, true
	}
	machine, now := core.Node().Machine(), core.Now
	if probes == 0 {
		now = core.Node().Partition().Now()
	}
	visible := f.storedAt + machine.FlagLatency(h.Distance(int(f.writer)), f.sharing)
	if visible > now {
		if least == 0 {
			return 0, true
		}
		core.Probe(probes)
		m.remind(visible)
		return 0, false
	}
	h.NoteLocal(timeline.Flag, int(f.writer), f.storedAt, visible, 0)
	core.See(visible, f.sharing)
	// Readers queue for the line. A longer wait than all of them could cause means
	// that the last reader's clock is ahead, and that it really comes later.
	service := machine.Cluster().Costs.LineService
	if f.freeAt-core.Now <= service*sim.Time(len(m.node.ranks)) {
		from := core.Now
		core.Now = max(core.Now, f.freeAt)
		core.Note(timeline.QueueingForLine, from, int(f.writer), 0)
		f.freeAt = core.Now + service
	}
	return f.value, true
}

// remind wakes the rank to look at its flags again, unless it is due to by then. A wake for each
// look would multiply, as a rank that waits for several flags looks at all on each.
func (m *Memory) remind(t sim.Time) {
	if now := m.host.Core.Node().Partition().Now(); m.reminder <= now || t < m.reminder {
		m.reminder = t
		m.host.Wake(t)
	}
}

func (m *Memory) flag(at shm.Addr) *flag {
	address := m.locate(at, 8)
	return m.node.flags.at(address)
}

// flagTable holds the flags that have been touched, in open addressing: a control
// segment is nearly a megabyte, of which a rank mostly uses a word or two.
type flagTable struct {
	slots  []uint32 // 1 + an index in chunks
	chunks []*[chunkFlags]flag
	count  uint32
}

const chunkFlags = 16

func (t *flagTable) at(address uint64) *flag {
	if 2*int(t.count) >= len(t.slots) {
		t.grow()
	}
	slot := t.find(address)
	if *slot == 0 {
		if t.count%chunkFlags == 0 {
			t.chunks = append(t.chunks, new([chunkFlags]flag))
		}
		t.count++
		*slot = t.count
		t.flag(*slot).address = address
	}
	return t.flag(*slot)
}

func (t *flagTable) flag(slot uint32) *flag {
	return &t.chunks[(slot-1)/chunkFlags][(slot-1)%chunkFlags]
}

func (t *flagTable) find(address uint64) *uint32 {
	mask := uint64(len(t.slots) - 1)
	for i := (address ^ address>>offsetBits) * 0x9e3779b97f4a7c15 >> 32; ; i++ {
		if slot := &t.slots[i&mask]; *slot == 0 || t.flag(*slot).address == address {
			return slot
		}
	}
}

func (t *flagTable) grow() {
	t.slots = make([]uint32, max(2*len(t.slots), 64))
	for slot := uint32(1); slot <= t.count; slot++ {
		*t.find(t.flag(slot).address) = slot
	}
}
