package posix

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A rank that has exposed a buffer mostly has nothing to do until it is fetched, and one
// core's copy through the kernel is slower than two cores' through shared memory. So a large
// fetch is cut into parts. The fetcher reads them from the front, while the buffer's owner,
// each time that it looks at a flag in vain, writes one from the back.

// Up to largestPart, the parts are halves. With more, the two would meet at another place each time,
// and the lines between would have to change caches, which is slow where the cores share none.
const smallestPart, largestPart = 64 << 10, 1 << 20

// sharedFetch stands in the header of a segment of the buffer's owner.
type sharedFetch struct {
	taken atomic.Bool // by a fetcher
	// unclaimed is the parts from its low half up to its high half. The plain fields are
	// valid for whoever has claimed one.
	unclaimed atomic.Uint64
	written   atomic.Uint32 // parts that the owner is done with
	failed    atomic.Bool

	fetcher              int32
	from, to, size, part uint64
}

const (
	fromFront = 1
	fromBack  = ^uint64(1<<32 - 1) // subtracts 1 from the high half
)

// claim takes the first or the last unclaimed part, and returns its offset and length.
func (f *sharedFetch) claim(end uint64) (offset, length uint64, ok bool) {
	for {
		parts := f.unclaimed.Load()
		index, beyond := uint64(uint32(parts)), parts>>32
		if index == beyond {
			return 0, 0, false
		}
		if f.unclaimed.CompareAndSwap(parts, parts+end) {
			if end == fromBack {
				index = beyond - 1
			}
			return index * f.part, min(f.part, f.size-index*f.part), true
		}
	}
}

// readWithHelp is read, for which the owner may write some parts. It never returns while
// the owner could still do that.
func (o *owner) readWithHelp(fetcher int, dst []byte, src uint64) (err error) {
	f, size := &o.header.fetch, uint64(len(dst))
	if size < 2*smallestPart || !f.taken.CompareAndSwap(false, true) {
		return o.read(dst, src)
	}
	defer f.taken.Store(false)
	f.to = uint64(uintptr(unsafe.Pointer(&dst[0])))
	f.fetcher = int32(fetcher)
	f.from = src
	f.size = size
	f.part = min((size+1)/2, largestPart)
	f.written.Store(0)
	f.failed.Store(false)
	theirs := (size + f.part - 1) / f.part
	f.unclaimed.Store(theirs << 32)
	var done uint64
	for offset, length, ok := f.claim(fromFront); ok; offset, length, ok = f.claim(fromFront) {
		theirs, done = theirs-1, offset+length
		if err == nil {
			err = o.read(dst[offset:done], src+offset)
		}
	}
	if gone := o.awaitParts(uint32(theirs)); gone != nil {
		return gone
	}
	if err == nil && f.failed.Load() {
		return o.read(dst[done:], src+done)
	}
	return err
}

// awaitParts returns once the owner has written so many, or has ended.
func (o *owner) awaitParts(parts uint32) error {
	const spinsPerYield = 1 << 15
	for spins := 1; o.header.fetch.written.Load() != parts; spins++ {
		if spins%spinsPerYield == 0 {
			if err := o.read(o.glimpse[:], o.secretAt); err != nil {
				return err
			}
			_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
		}
	}
	return nil
}

// help writes one part of a fetch from the rank's buffers, if one is under way. A rank that
// has failed to do so leaves all later parts to their fetchers.
func (m *Memory) help() {
	for _, own := range m.headers {
		f := &own.fetch
		offset, length, ok := f.claim(fromBack)
		if !ok {
			continue
		}
		to := m.owners[int(f.fetcher)]
		if to == nil || to.allowed() != nil || to.copy(unix.SYS_PROCESS_VM_WRITEV, uintptr(f.from+offset), uintptr(f.to+offset), uintptr(length)) != nil {
			m.headers = nil
			f.failed.Store(true)
		}
		f.written.Add(1)
		return
	}
}
