package sim

import (
	"slices"
	"sync"
)

// Pool recycles values among the lanes of a kernel. A value may be taken on one lane
// and put back on another. Unlike a sync.Pool it drops nothing until [Kernel.Trim].
type Pool[T any] struct {
	stocks []Stock[T]

	// Lanes trade whole batches, so that traffic which flows one way does not pile up on
	// one lane while another allocates.
	mu          sync.Mutex
	full, empty [][]*T
	fresh       slab[T]
}

// Stock is one lane's part of a pool.
type Stock[T any] struct {
	last    *T // put back: most are taken again at once
	batch   []*T
	reserve []*T // full or empty, so that a lane on the edge does not trade each time
	pool    *Pool[T]
	_       [64]byte
}

const batchSize = 512

// NewPool returns a pool for the lanes of k.
func NewPool[T any](k *Kernel) *Pool[T] {
	p := &Pool[T]{stocks: make([]Stock[T], k.Lanes())}
	p.trim()
	k.pools = append(k.pools, p)
	return p
}

// Stock returns a lane's part of the pool.
func (p *Pool[T]) Stock(lane int) *Stock[T] { return &p.stocks[lane] }

// Get is [Stock.Get] on a lane.
func (p *Pool[T]) Get(lane int) *T { return p.stocks[lane].Get() }

// Put is [Stock.Put] on a lane.
func (p *Pool[T]) Put(lane int, v *T) { p.stocks[lane].Put(v) }

// Get returns a value as it was put back, or a zero one.
func (s *Stock[T]) Get() (v *T) {
	v, s.last = s.last, nil
	if v == nil {
		v = s.unstack()
	}
	return v
}

// Put takes back a value that nothing refers to any more.
func (s *Stock[T]) Put(v *T) {
	if s.last != nil {
		s.stack()
	}
	s.last = v
}

func (s *Stock[T]) unstack() *T {
	if len(s.batch) == 0 {
		s.refill()
	}
	top := len(s.batch) - 1
	v := s.batch[top]
	s.batch = s.batch[:top]
	return v
}

func (s *Stock[T]) stack() {
	if len(s.batch) == batchSize {
		s.makeRoom()
	}
	s.batch = append(s.batch, s.last)
}

func (s *Stock[T]) refill() {
	if len(s.reserve) > 0 {
		s.batch, s.reserve = s.reserve, s.batch
		return
	}
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if top := len(p.full) - 1; top >= 0 {
		p.empty = append(p.empty, s.batch)
		s.batch, p.full = p.full[top], p.full[:top]
		return
	}
	fresh := p.fresh.take(batchSize)
	s.batch = slices.Grow(s.batch, len(fresh))
	for i := len(fresh) - 1; i >= 0; i-- {
		s.batch = append(s.batch, &fresh[i])
	}
}

func (s *Stock[T]) makeRoom() {
	s.batch, s.reserve = s.reserve, s.batch
	if len(s.batch) == 0 {
		return
	}
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.full = append(p.full, s.batch)
	if top := len(p.empty) - 1; top >= 0 {
		s.batch, p.empty = p.empty[top], p.empty[:top]
	} else {
		s.batch = make([]*T, 0, batchSize)
	}
}

func (p *Pool[T]) trim() {
	for lane := range p.stocks {
		p.stocks[lane] = Stock[T]{pool: p}
	}
	p.full, p.empty, p.fresh = nil, nil, slab[T]{}
}
