package sim

import "sync"

// Pool recycles values among the lanes of a kernel. A value may be taken on one lane
// and put back on another. Unlike a sync.Pool it drops nothing until [Kernel.Trim].
type Pool[T any] struct {
	lanes []poolLane[T]

	// Lanes trade whole trays, so that traffic which flows one way does not pile up on
	// one lane while another allocates.
	mu          sync.Mutex
	full, empty [][]*T
}

type poolLane[T any] struct {
	tray    []*T
	reserve []*T // full or empty, so that a lane on the edge does not trade each time
	fresh   []T
	made    int
	_       [64]byte
}

const (
	traySize = 512
	maxSlab  = 1 << 16
)

// NewPool returns a pool for the lanes of k.
func NewPool[T any](k *Kernel) *Pool[T] {
	p := &Pool[T]{lanes: make([]poolLane[T], k.Lanes())}
	k.pools = append(k.pools, p)
	return p
}

// Get returns a value as it was put back, or a zero one.
func (p *Pool[T]) Get(lane int) *T {
	l := &p.lanes[lane]
	if len(l.tray) == 0 {
		p.refill(l)
	}
	last := len(l.tray) - 1
	v := l.tray[last]
	l.tray = l.tray[:last]
	return v
}

// Put takes back a value that nothing refers to any more.
func (p *Pool[T]) Put(lane int, v *T) {
	l := &p.lanes[lane]
	if len(l.tray) == traySize {
		p.makeRoom(l)
	}
	l.tray = append(l.tray, v)
}

func (p *Pool[T]) refill(l *poolLane[T]) {
	if len(l.reserve) > 0 {
		l.tray, l.reserve = l.reserve, l.tray
		return
	}
	p.mu.Lock()
	if last := len(p.full) - 1; last >= 0 {
		p.empty = append(p.empty, l.tray)
		l.tray, p.full = p.full[last], p.full[:last]
	}
	p.mu.Unlock()
	if len(l.tray) == 0 {
		if len(l.fresh) == 0 {
			l.fresh = Table[T](min(max(l.made/2, 8), maxSlab))
			l.made += len(l.fresh)
		}
		n := min(len(l.fresh), traySize)
		for i := n - 1; i >= 0; i-- {
			l.tray = append(l.tray, &l.fresh[i])
		}
		l.fresh = l.fresh[n:]
	}
}

func (p *Pool[T]) makeRoom(l *poolLane[T]) {
	if l.tray, l.reserve = l.reserve, l.tray; len(l.tray) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.full = append(p.full, l.tray)
	if last := len(p.empty) - 1; last >= 0 {
		l.tray, p.empty = p.empty[last], p.empty[:last]
	} else {
		l.tray = make([]*T, 0, traySize)
	}
}

func (p *Pool[T]) trim() {
	clear(p.lanes)
	p.full, p.empty = nil, nil
}
