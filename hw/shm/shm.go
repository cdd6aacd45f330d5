// Package shm is the interface to memory shared between the ranks of one node:
// segments, flags, copies and fences. Rings and banks are built above it.
//
// An emulated Memory delays flags but takes no CPU time for copies: callers report
// those through [host.Host.Charge], which knows what each is for.
package shm

import (
	"errors"

	"github.com/simrun/simrun/hw/host"
)

// Segment numbers one of a rank's segments. The same number serves the same
// purpose on every rank.
type Segment uint8

// Addr is a place in a segment. A flag is 8 bytes, aligned to 8.
type Addr struct {
	Owner   int32 // world rank
	Segment Segment
	Offset  int64
}

// Plus returns the place n bytes further on.
func (a Addr) Plus(n int64) Addr {
	a.Offset += n
	return a
}

// Line is a cache line in place: a flag, which only Store and Add may change, and the
// bytes that it announces. Its address is a multiple of [LineSize].
type Line struct {
	_    uint64
	Body [LineSize - 8]byte
}

// LineSize is the size of a [Line].
const LineSize = 64

// Handle lets another rank of the job attach a segment. It is opaque, at most
// 128 bytes long, and valid until its creator closes.
type Handle []byte

// Remote names a buffer that its owner has exposed for single-copy transfers.
// Adding n to it names the place n bytes into that buffer.
type Remote uint64

// ErrNoSingleCopy says that the kernel forbids reading another process's memory.
var ErrNoSingleCopy = errors.New("the kernel forbids single-copy transfers")

// Memory is one rank's access to shared memory. It belongs to that rank's thread.
// An Addr outside every created or attached segment is a bug, and panics.
type Memory interface {
	// Create makes one of the rank's own segments, filled with zeros. The space is
	// reserved, so using it cannot fail later. The name is for people.
	Create(s Segment, name string, size int64) (Handle, error)
	// Attach maps a segment of another rank.
	Attach(owner int, s Segment, h Handle) error

	// Write and Read copy into and out of a segment. A write must be followed by
	// Fence before any Store announces it.
	Write(dst Addr, src host.Buffer)
	Read(dst host.Buffer, src Addr)
	// Fence orders the rank's earlier reads and writes before its later stores.
	Fence()

	// Store sets a flag and wakes the ranks that await it. Flags only grow.
	Store(flag Addr, value uint64)
	// Add adds to a flag atomically, and returns its old value.
	Add(flag Addr, delta uint64) uint64
	// Await reports whether a flag has reached least, spinning on it for up to probes
	// reads. If not, the rank is woken when it next changes.
	Await(flag Addr, least uint64, probes int) (value uint64, ok bool)

	// Edit is Write for a line that the rank then fills in itself.
	Edit(line Addr) *Line
	// Prefetch says that the rank will soon Edit a line. It changes nothing but the time that takes.
	Prefetch(line Addr)
	// Peek is Await on a line's flag. It returns the line for reading, or nil. Emulated, its
	// probes take no time: the rank is woken at the instant that one would have found the flag.
	Peek(line Addr, least uint64, probes int) *Line

	// Expose lets other ranks Fetch from buf until it is withdrawn.
	Expose(buf host.Buffer) Remote
	Withdraw(r Remote)
	// Fetch fills dst from a buffer of a rank that has a segment attached here.
	// It may return [ErrNoSingleCopy].
	Fetch(dst host.Buffer, owner int, src Remote) error

	// Close releases every segment. It is safe twice.
	Close() error
}
