package model

import (
	"unsafe"

	"github.com/simrun/simrun/sim"
)

// line holds the inputs' turns at a link. A turn's key is the round in which its train ends,
// and its order that in which turns were given.
type line struct{ turns sim.Heap[*train] }

func (l *line) first() *train { return l.turns[0].Value }

// warm fetches what the next turns will touch. In an alltoall it has left the cache since their last.
func (l *line) warm() {
	for i := 1; i < min(len(l.turns), 3); i++ {
		sim.Prefetch(unsafe.Pointer(l.turns[i].Value), unsafe.Sizeof(train{}))
	}
	if len(l.turns) > 0 {
		sim.Prefetch(unsafe.Pointer(l.first().flow), unsafe.Sizeof(flow{}))
		sim.Prefetch(unsafe.Pointer(l.first().msg), unsafe.Sizeof(Message{}))
	}
}
