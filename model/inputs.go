package model

// inputTable holds the newest train of each input on a link, in open addressing: an
// alltoall puts tens of thousands on one. The zero table is empty.
type inputTable struct {
	count int
	slots []inputSlot  // a power of two, at most half of them taken
	few   [2]inputSlot // the first slots, as most links carry one train
}

type inputSlot struct {
	input uint64
	last  *train // nil in a free slot
}

func (t *inputTable) home(input uint64) int {
	return int((input^input>>28)*0x9e3779b97f4a7c15>>32) & (len(t.slots) - 1)
}

// find returns the slot of an input, or the free one where it would go.
func (t *inputTable) find(input uint64) int {
	i := t.home(input)
	for t.slots[i].last != nil && t.slots[i].input != input {
		i = (i + 1) & (len(t.slots) - 1)
	}
	return i
}

func (t *inputTable) last(input uint64) *train {
	if t.count == 0 {
		return nil
	}
	return t.slots[t.find(input)].last
}

// enqueue adds a train to an input, and returns the one before it.
func (t *inputTable) enqueue(input uint64, newest *train) (before *train) {
	if 2*t.count >= len(t.slots) {
		t.grow()
	}
	slot := &t.slots[t.find(input)]
	before, *slot = slot.last, inputSlot{input, newest}
	if before == nil {
		t.count++
	}
	return before
}

func (t *inputTable) grow() {
	old := t.slots
	if old == nil {
		t.slots = t.few[:]
		return
	}
	t.slots = make([]inputSlot, 2*len(old))
	for _, slot := range old {
		if slot.last != nil {
			t.slots[t.find(slot.input)] = slot
		}
	}
}

// forget drops an input whose last train has left.
func (t *inputTable) forget(input uint64) {
	mask, hole := len(t.slots)-1, t.find(input)
	// Whatever was pushed past the hole moves back into it.
	for i := (hole + 1) & mask; t.slots[i].last != nil; i = (i + 1) & mask {
		if (i-t.home(t.slots[i].input))&mask >= (i-hole)&mask {
			t.slots[hole], hole = t.slots[i], i
		}
	}
	t.slots[hole] = inputSlot{}
	t.count--
}
