package emu

import (
	"fmt"

	"github.com/simrun/simrun/hw/verbs"
)

// keyTable is a device's regions and windows. A key is a slot's number from 1, then a byte
// that changes with each use, so a stale key finds nothing.
type keyTable struct {
	slots     []keySlot
	free      []uint32
	firstByte uint8
}

type keySlot struct {
	keyHolder
	lastByte uint8
}

// keyHolder has at most one of its fields set.
type keyHolder struct {
	region *mr
	window *mw
}

func (t *keyTable) add(h keyHolder) (key uint32) {
	index := uint32(len(t.slots))
	if last := len(t.free) - 1; last >= 0 {
		index, t.free = t.free[last], t.free[:last]
	} else {
		t.slots = append(t.slots, keySlot{lastByte: t.firstByte})
	}
	slot := &t.slots[index]
	slot.keyHolder, slot.lastByte = h, slot.lastByte+1
	return (index+1)<<8 | uint32(slot.lastByte)
}

func (t *keyTable) remove(key uint32) {
	index := key>>8 - 1
	t.slots[index] = keySlot{lastByte: uint8(key)}
	t.free = append(t.free, index)
}

// holder returns what is in a key's slot, whatever its last byte.
func (t *keyTable) holder(key uint32) keyHolder {
	if index := key>>8 - 1; int64(index) < int64(len(t.slots)) {
		return t.slots[index].keyHolder
	}
	return keyHolder{}
}

// find returns the memory that a span names, or why it may not be used. No cause holds
// an address, as those differ from run to run.
func (p *pd) find(s verbs.SGE, need verbs.Access) (piece, string) {
	switch m := p.context.device.keys.holder(s.LKey).region; {
	case m == nil || m.key != s.LKey:
		return piece{}, unknownKey(s.LKey)
	case m.pd != p:
		return piece{}, anotherDomains(s.LKey)
	case m.access&need != need:
		return piece{}, fmt.Sprintf("the region with the key %#x does not allow %s", s.LKey, rightName(need))
	case !contains(m.addr, m.length, s.Addr, uint64(s.Length)):
		return piece{}, outside(uint64(s.Length), "region", m.length, s.LKey)
	default:
		return m.piece(s.Addr, s.Length), ""
	}
}

// findRemote is find for a peer's request, whose key may be a window's.
func (q *qp) findRemote(s verbs.SGE, need verbs.Access) (piece, string) {
	if w := q.context.device.keys.holder(s.LKey).window; w != nil {
		return w.find(q, s, need)
	}
	return q.sink.pd.find(s, need)
}

// findAll appends the memory of the first limit bytes of some spans. Empty spans need no key.
func (p *pd) findAll(into []piece, spans []verbs.SGE, limit uint32, need verbs.Access) ([]piece, string) {
	for _, s := range spans {
		s.Length = min(s.Length, limit)
		if s.Length == 0 {
			continue
		}
		found, why := p.find(s, need)
		if why != "" {
			return into, why
		}
		into = append(into, found)
		limit -= s.Length
	}
	return into, ""
}

// contains reports whether the n bytes at addr are among the length bytes at base.
func contains(base, length, addr, n uint64) bool {
	return addr >= base && addr-base <= length && n <= length-(addr-base)
}

func unknownKey(key uint32) string { return fmt.Sprintf("no region has the key %#x", key) }

func anotherDomains(key uint32) string {
	return fmt.Sprintf("the key %#x is of another protection domain", key)
}

func outside(n uint64, what string, length uint64, key uint32) string {
	return fmt.Sprintf("%d bytes reach outside the %s of %d bytes with the key %#x", n, what, length, key)
}

func rightName(right verbs.Access) string {
	switch right {
	case verbs.AccessRemoteWrite:
		return "remote writes"
	case verbs.AccessRemoteRead:
		return "remote reads"
	case verbs.AccessRemoteAtomic:
		return "remote atomics"
	}
	return "local writes"
}

func lengthOf(spans []verbs.SGE) (n uint64) {
	for _, s := range spans {
		n += uint64(s.Length)
	}
	return n
}
