package model

// streamTable holds the newest flow of each stream on a link, in open addressing: an
// alltoall puts tens of thousands on one. The zero table is empty.
type streamTable struct {
	slots []streamSlot // a power of two, at most half of them taken
	count int
	few   [2]streamSlot // the first slots, as most links carry one flow
}

type streamSlot struct {
	stream uint64
	last   *flow // nil in a free slot
}

func (t *streamTable) home(stream uint64) int {
	return int((stream^stream>>28)*0x9e3779b97f4a7c15>>32) & (len(t.slots) - 1)
}

// find returns the slot of a stream, or the free one where it would go.
func (t *streamTable) find(stream uint64) int {
	i := t.home(stream)
	for t.slots[i].last != nil && t.slots[i].stream != stream {
		i = (i + 1) & (len(t.slots) - 1)
	}
	return i
}

func (t *streamTable) last(stream uint64) *flow {
	if t.count == 0 {
		return nil
	}
	return t.slots[t.find(stream)].last
}

// enqueue makes f the newest of its stream, and returns the one before it.
func (t *streamTable) enqueue(f *flow) (before *flow) {
	if 2*t.count >= len(t.slots) {
		t.grow()
	}
	slot := &t.slots[t.find(f.msg.stream)]
	if before, *slot = slot.last, (streamSlot{f.msg.stream, f}); before == nil {
		t.count++
	}
	return before
}

func (t *streamTable) grow() {
	old := t.slots
	if old == nil {
		t.slots = t.few[:]
		return
	}
	t.slots = make([]streamSlot, 2*len(old))
	for _, slot := range old {
		if slot.last != nil {
			t.slots[t.find(slot.stream)] = slot
		}
	}
}

// forget drops a stream whose last flow has left, and reports whether none is left.
func (t *streamTable) forget(stream uint64) bool {
	mask, hole := len(t.slots)-1, t.find(stream)
	// Whatever was pushed past the hole moves back into it.
	for i := (hole + 1) & mask; t.slots[i].last != nil; i = (i + 1) & mask {
		if (i-t.home(t.slots[i].stream))&mask >= (i-hole)&mask {
			t.slots[hole], hole = t.slots[i], i
		}
	}
	t.slots[hole] = streamSlot{}
	t.count--
	return t.count == 0
}
