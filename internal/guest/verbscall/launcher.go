package verbscall

import (
	"bytes"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
)

// Keys is what the launcher of an MPI job knows.
type Keys interface {
	Put(key wire.Key, value wire.Value) error
	Get(key wire.Key, asker int) wire.Value
}

func (c *session) publish(q *wire.Entry, _ *wire.None) error {
	if c.config.Keys == nil {
		return unix.ENOSYS
	}
	q.Value.Bytes = bytes.Clone(q.Value.Bytes)
	return c.config.Keys.Put(wire.Key{Rank: c.rank, Name: q.Key.Name}, q.Value)
}

func (c *session) lookup(q *wire.Key, r *wire.Value) error {
	if c.config.Keys == nil {
		return unix.ENOSYS
	}
	*r = c.config.Keys.Get(*q, c.rank)
	return nil
}

func (c *session) fence(q, r *wire.Fence) error {
	c.ranks[c.rank].fences, r.Number = q.Number, q.Number
	for i := range c.ranks {
		r.Number = min(r.Number, c.ranks[i].fences)
	}
	return nil
}

// Fenced reports whether any rank has come to a fence, as MPI_Init does.
func (s *Server) Fenced() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.ContainsFunc(s.ranks, func(r rank) bool { return r.fences > 0 })
}
