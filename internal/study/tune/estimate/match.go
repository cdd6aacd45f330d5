package estimate

import "github.com/simrun/simrun/runtime/schedule"

// match ties the messages between each two members together in order. In shared memory
// a round publishes once, so its first send stands for all. A step that has no match,
// as in a user's faulty algorithm, is left with -1.
func (o *outline) match(shared bool) {
	type offer struct{ sender, step, published, next int32 }
	members := len(o.first) - 1
	offers := make([]offer, 1, len(o.steps)/2+1) // 0 ends a list
	byReceiver, bySender := make([]int32, members), make([]int32, members)
	for _, r := range o.rounds {
		published := int32(-1)
		for i := r.from; i < r.to; i++ {
			if s := &o.steps[i]; s.sends() && uint(s.peer) < uint(members) {
				if !shared || published < 0 {
					published = i
				}
				offers = append(offers, offer{r.member, i, published, byReceiver[s.peer]})
				byReceiver[s.peer] = int32(len(offers) - 1)
			}
		}
	}
	for member, at := range byReceiver {
		// Dealing them out reverses the lists, so that the oldest comes first.
		for at != 0 {
			f := &offers[at]
			at, f.next, bySender[f.sender] = f.next, bySender[f.sender], at
		}
		sent := false
		for n := o.first[member]; n < o.first[member+1]; n++ {
			r := &o.rounds[n]
			for i := r.from; i < r.to; i++ {
				s := &o.steps[i]
				sent = sent || s.sends()
				if s.kind == schedule.RecvStep && uint(s.peer) < uint(members) && bySender[s.peer] != 0 {
					f := &offers[bySender[s.peer]]
					bySender[s.peer], s.other, o.steps[f.step].other = f.next, f.published, n
					r.receives++
				}
			}
			o.returns = o.returns || sent && r.receives > 0
		}
	}
}
