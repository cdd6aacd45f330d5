package sim

import "sync"

// Pool recycles values among the lanes of a kernel. A value may be taken on one
// lane and put back on another. Unlike a sync.Pool it never drops what it holds.
type Pool[T any] struct {
	lanes []poolLane[T]
	mu    sync.Mutex
	spare []*T // what one lane had too much of
}

type poolLane[T any] struct {
	free  []*T
	fresh []T
	made  int
	_     [64]byte
}

const poolBatch = 512

// NewPool returns a pool for the lanes of k.
func NewPool[T any](k *Kernel) *Pool[T] { return &Pool[T]{lanes: make([]poolLane[T], k.Lanes())} }

// Get returns a value as it was put back, or a zero one.
func (p *Pool[T]) Get(lane int) *T {
	l := &p.lanes[lane]
	last := len(l.free) - 1
	if last < 0 {
		return p.refill(l)
	}
	v := l.free[last]
	l.free = l.free[:last]
	return v
}

// Put takes back a value that nothing refers to any more.
func (p *Pool[T]) Put(lane int, v *T) {
	l := &p.lanes[lane]
	l.free = append(l.free, v)
	if len(l.free) >= 8*poolBatch && len(p.lanes) > 1 {
		p.move(&p.spare, &l.free)
	}
}

// move shifts a batch between a lane and the spares, so that traffic which flows
// one way does not pile up on one lane while another allocates.
func (p *Pool[T]) move(to, from *[]*T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	keep := max(len(*from)-poolBatch, 0)
	*to = append(*to, (*from)[keep:]...)
	*from = (*from)[:keep]
}

func (p *Pool[T]) refill(l *poolLane[T]) *T {
	if len(l.fresh) == 0 {
		if p.move(&l.free, &p.spare); len(l.free) > 0 {
			v := l.free[len(l.free)-1]
			l.free = l.free[:len(l.free)-1]
			return v
		}
		l.fresh = make([]T, min(max(l.made, 8), poolBatch))
		l.made += len(l.fresh)
	}
	v := &l.fresh[0]
	l.fresh = l.fresh[1:]
	return v
}
