package model

import (
	"unsafe"

	"github.com/simrun/simrun/sim"
)

// turn is an input's place in the line for a link.
type turn struct {
	due, number int64 // the round in which its train ends, and the order in which turns were given
	train       *train
}

func (t *turn) before(other *turn) bool {
	return t.due < other.due || t.due == other.due && t.number < other.number
}

// line is a binary heap of turns.
type line []turn

func (l *line) first() *train { return (*l)[0].train }

// warm fetches what the next turns will touch. In an alltoall it has left the cache since their last.
func (l *line) warm() {
	turns := *l
	for i := 1; i < min(len(turns), 3); i++ {
		sim.Prefetch(unsafe.Pointer(turns[i].train), unsafe.Sizeof(train{}))
	}
	if len(turns) > 0 {
		sim.Prefetch(unsafe.Pointer(turns[0].train.flow), unsafe.Sizeof(flow{}))
		sim.Prefetch(unsafe.Pointer(turns[0].train.msg), unsafe.Sizeof(Message{}))
	}
}

func (l *line) push(t turn) {
	*l = append(*l, t)
	l.raise(len(*l)-1, t)
}

// raise puts t in the place i, or as far above it as it belongs.
func (l *line) raise(i int, t turn) {
	turns := *l
	for i > 0 && t.before(&turns[(i-1)/2]) {
		turns[i], i = turns[(i-1)/2], (i-1)/2
	}
	turns[i] = t
}

// pop moves the hole down to a leaf before it fills it, as the last turn mostly belongs there.
func (l *line) pop() turn {
	turns, n := *l, len(*l)-1
	first, hole := turns[0], 0
	for child := 1; child < n; child = 2*hole + 1 {
		if child+1 < n && turns[child+1].before(&turns[child]) {
			child++
		}
		turns[hole], hole = turns[child], child
	}
	l.raise(hole, turns[n])
	*l = turns[:n]
	return first
}
