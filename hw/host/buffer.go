package host

import "unsafe"

// Buffer is a span of memory, or only the size of one when a run carries no
// payload. The zero Buffer is empty.
type Buffer struct {
	data *byte // a pointer, not a slice: a million ranks each hold several
	size int64
}

// Bytes returns a Buffer that refers to b.
func Bytes(b []byte) Buffer {
	if len(b) == 0 {
		return Buffer{}
	}
	return Buffer{data: unsafe.SliceData(b), size: int64(len(b))}
}

// Sized returns a Buffer of n bytes with no memory behind it.
func Sized(n int64) Buffer { return Buffer{size: n} }

// Len returns the size in bytes.
func (b Buffer) Len() int64 { return b.size }

// Carried reports whether there is memory behind b.
func (b Buffer) Carried() bool { return b.data != nil }

// Bytes returns the memory behind b, or nil if there is none.
func (b Buffer) Bytes() []byte {
	if b.data == nil {
		return nil
	}
	return unsafe.Slice(b.data, b.size)
}

// Slice returns the n bytes from offset off. It panics if they reach outside b.
func (b Buffer) Slice(off, n int64) Buffer {
	if off < 0 || n < 0 || n > b.size-off {
		panic("host: slice reaches outside its buffer")
	}
	if b.data == nil || n == 0 {
		return Buffer{size: n}
	}
	return Buffer{data: (*byte)(unsafe.Add(unsafe.Pointer(b.data), off)), size: n}
}

// CopyFrom copies as much of src as fits. It does nothing unless both are carried.
func (b Buffer) CopyFrom(src Buffer) { copy(b.Bytes(), src.Bytes()) }
