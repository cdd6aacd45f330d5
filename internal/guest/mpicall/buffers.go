//go:build linux

package mpicall

import (
	"math/bits"
)

// bufferPool keeps free buffers by the power of two that is their capacity, up to mostPooled bytes in all.
type bufferPool struct {
	free  [64][][]byte
	bytes int
}

const mostPooled = 256 << 20

func (p *bufferPool) get(size int64) []byte {
	if size == 0 {
		return nil
	}
	class := bits.Len64(uint64(size - 1))
	n := len(p.free[class])
	if n == 0 {
		return make([]byte, size, 1<<class)
	}
	b := p.free[class][n-1]
	p.free[class] = p.free[class][:n-1]
	p.bytes -= cap(b)
	return b[:size]
}

func (p *bufferPool) put(b []byte) {
	if b != nil && p.bytes+cap(b) <= mostPooled {
		class := bits.Len(uint(cap(b) - 1))
		p.free[class] = append(p.free[class], b)
		p.bytes += cap(b)
	}
}
