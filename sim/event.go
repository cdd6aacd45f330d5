package sim

import "cmp"

// Handler is what happens at an event. Give it a pointer to state that already
// exists, so that scheduling allocates nothing.
type Handler interface {
	Fire(p *Partition)
}

// HandlerFunc is a Handler for events too rare for a closure's cost to matter.
type HandlerFunc func(p *Partition)

// Fire calls f.
func (f HandlerFunc) Fire(p *Partition) { f(p) }

// Key orders events of the same instant: by source, then by the source's own count.
// Adding 1 to 3 to a fresh key gives more keys for the same activity. A key may be
// used again, but two events that share a key and an instant must commute.
type Key uint64

const (
	sourceBits = 24
	countBits  = 64 - sourceBits
	keyStep    = 4

	// MaxSources bounds the ids given to [Kernel.Source].
	MaxSources = 1 << sourceBits
)

// Source hands out the keys of one entity.
type Source struct{ last Key }

// Next returns a key later than all that s gave before.
func (s *Source) Next() Key {
	s.last += keyStep
	return s.last
}

// instant is an event's place in the total order.
type instant struct {
	at  Time
	key Key
}

type event struct {
	instant

	handler Handler
}

// placed is an event with its cell.
type placed struct {
	event

	cell Cell
}

func (e instant) before(other instant) bool {
	return e.at < other.at || e.at == other.at && e.key < other.key
}

func (e instant) compare(other instant) int {
	if e.at != other.at {
		return cmp.Compare(e.at, other.at)
	}
	return cmp.Compare(e.key, other.key)
}
