package direct

import (
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/sim"
)

// ring is the slots in shared memory from one rank to another. Only [host.Paced] messages
// are counted, as nothing else lets a sender gain on its receiver. Like the window, a full
// ring delays the completion of a send and not its message.
type ring struct {
	sender *Endpoint
	next   *ring           // of the same sender
	index  map[int32]*ring // in the first of many: all of them, by peer
	held   []host.RequestID
	// vacated holds when the sender can see each slot free that the receiver has given back.
	vacated     []sim.Time
	due         sim.Time // of the last look that was scheduled
	used, slots int32
	peer        int32
}

// fewRings is how many of a sender's rings are quicker to walk than to index.
const fewRings = 16

func (e *Endpoint) ringTo(peer int) *ring {
	b := e.more()
	var index map[int32]*ring
	if b.rings != nil {
		index = b.rings.index
	}
	if r := index[int32(peer)]; r != nil {
		return r
	}
	walked := 0
	for r := b.rings; r != nil && index == nil; r = r.next {
		if int(r.peer) == peer {
			return r
		}
		walked++
	}
	b.rings = &ring{sender: e, next: b.rings, index: index, peer: int32(peer)}
	if index != nil {
		index[int32(peer)] = b.rings
	} else if walked >= fewRings {
		b.rings.index = map[int32]*ring{}
		for r := b.rings; r != nil; r = r.next {
			b.rings.index[r.peer] = r
		}
	}
	return b.rings
}

// occupy gives a message one of so many slots, and reports whether its send must wait.
func (r *ring) occupy(id host.RequestID, slots int) (held bool) {
	r.used++
	r.slots = int32(slots)
	if !r.full(r.sender.host.Core.Node().Partition().Now()) {
		return false
	}
	r.held = append(r.held, id)
	return true
}

// full takes back the slots that are free by now. If they are too few, it looks again when the next is.
func (r *ring) full(now sim.Time) bool {
	free := 0
	for free < len(r.vacated) && r.vacated[free] <= now {
		free++
	}
	r.vacated = slices.Delete(r.vacated, 0, free)
	r.used -= int32(free)
	if r.used <= r.slots {
		return false
	}
	if len(r.vacated) > 0 {
		r.lookAt(r.vacated[0])
	}
	return true
}

// lookAt schedules one look for an instant, however many sends are held.
func (r *ring) lookAt(t sim.Time) {
	if t != r.due || t <= r.sender.host.Core.Node().Partition().Now() {
		r.due = t
		r.sender.host.Core.Node().At(t, r)
	}
}

// vacate gives a slot back, at the receiver's own time.
func (r *ring) vacate(receiver *Endpoint) {
	core := &receiver.host.Core
	visible := core.Now + core.Node().Machine().StoreLatency(receiver.host.Distance(int(r.sender.rank)))
	r.vacated = append(r.vacated, visible)
	if len(r.held) > 0 && len(r.vacated) == 1 {
		r.lookAt(visible)
	}
}

// Fire completes the sends that are held, if there is room for them by now.
func (r *ring) Fire(p *sim.Partition) {
	if len(r.held) == 0 || r.full(p.Now()) {
		return
	}
	for _, id := range r.held {
		r.sender.completeSend(id)
	}
	r.held = r.held[:0]
	r.sender.host.Resume(p)
}
