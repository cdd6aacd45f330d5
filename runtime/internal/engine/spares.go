package engine

import (
	"math/bits"

	"github.com/simrun/simrun/hw/host"
)

// spares are temporary buffers to use again, by the power of two of their size.
type spares [64][]host.Buffer

// Borrow returns a temporary buffer of at least size bytes, with anything in it.
func (r *Rank) Borrow(size int64, sizesOnly bool) host.Buffer {
	r.Host.Charge(host.Scratch, host.NoPeer, size)
	if sizesOnly || size == 0 {
		return host.Sized(size)
	}
	class := bits.Len64(uint64(max(size, 64) - 1))
	spare := &r.Workspace.spares[class]
	if last := len(*spare) - 1; last >= 0 {
		b := (*spare)[last]
		*spare = (*spare)[:last]
		return b
	}
	return host.Bytes(make([]byte, 1<<class))
}

// Return takes back what Borrow gave.
func (d *Workspace) Return(b host.Buffer) {
	if b.Carried() {
		class := bits.Len64(uint64(b.Len() - 1))
		d.spares[class] = append(d.spares[class], b)
	}
}
