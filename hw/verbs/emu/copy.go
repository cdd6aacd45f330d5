package emu

import "errors"

// piece is a stretch of memory whose key has been checked.
type piece struct {
	bytes   []byte
	foreign Memory // instead of bytes
	off     int64
	size    int
	region  *mr // that it is part of, if any
}

func pieceOf(b []byte) piece { return piece{bytes: b, size: len(b)} }

// cut removes and returns the first n bytes.
func (p *piece) cut(n int) piece {
	front := *p
	front.size, p.size, p.off = n, p.size-n, p.off+int64(n)
	if p.foreign == nil {
		front.bytes, p.bytes = p.bytes[:n], p.bytes[n:]
	}
	return front
}

// copier moves a payload from the pieces in from to those in to.
type copier struct {
	from, to []piece
	bounce   []byte
}

// bounceSize is small enough to stay in a cache between the read and the write.
const bounceSize = 256 << 10

// copyFault is an access to foreign memory that failed.
type copyFault struct {
	writing bool
	err     error
}

func (c *copyFault) cause() string { return "registered memory is out of reach: " + c.err.Error() }

// move copies until either list ends, in order of address, and uses both up.
func (c *copier) move() *copyFault {
	for from, to := c.from, c.to; len(from) > 0 && len(to) > 0; {
		n := min(from[0].size, to[0].size)
		if from[0].foreign != nil && to[0].foreign != nil {
			n = min(n, bounceSize)
		}
		if fault := c.movePiece(to[0].cut(n), from[0].cut(n)); fault != nil {
			return fault
		}
		if from[0].size == 0 {
			from = from[1:]
		}
		if to[0].size == 0 {
			to = to[1:]
		}
	}
	return nil
}

func (c *copier) movePiece(to, from piece) *copyFault {
	data := from.bytes
	switch {
	case from.foreign == nil && to.foreign == nil:
		copy(to.bytes, data)
	case from.foreign != nil:
		data = to.bytes
		if to.foreign != nil {
			data = resize(&c.bounce, from.size)
		}
		if n, err := from.foreign.ReadAt(data, from.off); err != nil && n < len(data) {
			return &copyFault{err: err}
		}
	}
	if to.foreign != nil {
		if _, err := to.foreign.WriteAt(data, to.off); err != nil {
			return &copyFault{writing: true, err: err}
		}
	}
	return nil
}

// resize makes a reusable buffer n bytes long, without keeping its contents.
func resize(b *[]byte, n int) []byte {
	if cap(*b) < n {
		*b = make([]byte, max(n, 2*cap(*b), 64))
	}
	*b = (*b)[:n]
	return *b
}

func (c *copyFault) gone() bool { return errors.Is(c.err, ErrGone) }
