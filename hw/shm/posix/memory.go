// Package posix is real shared memory between the processes of one Linux host.
//
// A segment is a file that has no name, so it is private to those who are given its
// handle and vanishes with the last process that maps it, however that one ends.
package posix

import (
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
)

// defaultDir is where segments take their space unless told otherwise.
const defaultDir = "/dev/shm"

// Config is what a [Memory] is made from.
type Config struct {
	Rank int
	// Dir names the file system of the segments. It defaults to [defaultDir].
	Dir string
	// Warn, if set, is told once when segments are attached by the second method.
	Warn func(text string)
}

// Memory is one rank's [shm.Memory].
type Memory struct {
	views    [][]view // by owner, then segment
	watching bool
	watched  []watch
	exposed  int       // buffers
	headers  []*header // of its own segments

	config     Config
	owners     map[int]*owner
	lender     *lender
	copied     copiedBytes
	warned     bool
	singleWait bool // the kernel cannot wait on several futexes
}

var _ shm.Memory = (*Memory)(nil)

// view is a mapped segment. The zero view refuses every access.
type view struct {
	data   []byte
	header *header
}

// header fills the page before a segment's data.
type header struct {
	// sleepers counts the waits on flags of this segment that are in the kernel.
	// Nobody writes its cache line while ranks spin, so Store reads it for free.
	sleepers atomic.Int32
	secret   secret
	_        [128]byte
	fetch    sharedFetch
}

// New returns a Memory with no segment.
func New(c Config) *Memory {
	if c.Dir == "" {
		c.Dir = defaultDir
	}
	return &Memory{config: c, owners: map[int]*owner{}, copied: copiedBytes{}}
}

// Write implements [shm.Memory].
func (m *Memory) Write(dst shm.Addr, src host.Buffer) {
	copy(m.views[dst.Owner][dst.Segment].data[dst.Offset:dst.Offset+src.Len()], src.Bytes())
}

// Read implements [shm.Memory].
func (m *Memory) Read(dst host.Buffer, src shm.Addr) {
	copy(dst.Bytes(), m.views[src.Owner][src.Segment].data[src.Offset:src.Offset+dst.Len()])
}

// Fence implements [shm.Memory]. It has nothing to do, because Store and Add release.
func (m *Memory) Fence() {}

func (v *view) flag(offset int64) *uint64 {
	if offset&7 != 0 || uint64(offset)/8 >= uint64(len(v.data))/8 {
		panic("shm: a flag is not aligned, or outside its segment")
	}
	return (*uint64)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(v.data)), offset))
}

// Store implements [shm.Memory].
func (m *Memory) Store(flag shm.Addr, value uint64) {
	v := &m.views[flag.Owner][flag.Segment]
	word := v.flag(flag.Offset)
	storeRelease(word, value)
	if v.header.sleepers.Load() != 0 {
		wake(word)
	}
}

func (v *view) line(offset int64) unsafe.Pointer {
	if uint64(offset)%shm.LineSize != 0 || uint64(offset)/shm.LineSize >= uint64(len(v.data))/shm.LineSize {
		panic("shm: a line is not aligned, or outside its segment")
	}
	return unsafe.Add(unsafe.Pointer(unsafe.SliceData(v.data)), offset)
}

// Edit implements [shm.Memory].
func (m *Memory) Edit(line shm.Addr) *shm.Line {
	return (*shm.Line)(m.views[line.Owner][line.Segment].line(line.Offset))
}

// Prefetch implements [shm.Memory].
func (m *Memory) Prefetch(line shm.Addr) {
	prefetchToWrite(m.views[line.Owner][line.Segment].line(line.Offset))
}

// Peek implements [shm.Memory].
func (m *Memory) Peek(line shm.Addr, least uint64, probes int) *shm.Line {
	at := m.views[line.Owner][line.Segment].line(line.Offset)
	for atomic.LoadUint64((*uint64)(at)) < least {
		probes--
		if probes <= 0 {
			if (m.watching || m.exposed > 0) && m.lookAgain(line, least) {
				break
			}
			return nil
		}
	}
	return (*shm.Line)(at)
}

// lookAgain leaves to Await what follows a look in vain.
func (m *Memory) lookAgain(flag shm.Addr, least uint64) (reached bool) {
	_, reached = m.Await(flag, least, 0)
	return reached
}

// Add implements [shm.Memory].
func (m *Memory) Add(flag shm.Addr, delta uint64) uint64 {
	v := &m.views[flag.Owner][flag.Segment]
	word := v.flag(flag.Offset)
	old := atomic.AddUint64(word, delta) - delta
	if v.header.sleepers.Load() != 0 {
		wake(word)
	}
	return old
}

// Await implements [shm.Memory].
func (m *Memory) Await(flag shm.Addr, least uint64, probes int) (value uint64, ok bool) {
	v := &m.views[flag.Owner][flag.Segment]
	word := v.flag(flag.Offset)
	for {
		value = atomic.LoadUint64(word)
		if value >= least {
			return value, true
		}
		probes--
		if probes <= 0 {
			break
		}
	}
	if m.exposed > 0 {
		m.help()
	}
	if m.watching {
		m.watched = append(m.watched, watch{word, value, v.header})
	}
	return value, false
}

// mapSegment maps a file of a header page and size bytes as a segment.
func (m *Memory) mapSegment(owner int, s shm.Segment, fd int, size int64) (*header, error) {
	for len(m.views) <= owner {
		m.views = append(m.views, nil)
	}
	for len(m.views[owner]) <= int(s) {
		m.views[owner] = append(m.views[owner], view{})
	}
	if m.views[owner][s].header != nil {
		return nil, fmt.Errorf("segment %d of rank %d is mapped already", s, owner)
	}
	flags := unix.MAP_SHARED
	if size <= prefaultLimit {
		flags |= unix.MAP_POPULATE
	}
	base, err := unix.MmapPtr(fd, 0, nil, uintptr(headerSize()+size), unix.PROT_READ|unix.PROT_WRITE, flags)
	if err != nil {
		return nil, fmt.Errorf("mapping %d bytes: %w", size, err)
	}
	m.views[owner][s] = view{data: unsafe.Slice((*byte)(unsafe.Add(base, headerSize())), size), header: (*header)(base)}
	return (*header)(base), nil
}

// prefaultLimit is the size up to which a segment's page faults are taken at start-up.
const prefaultLimit = 16 << 20

func headerSize() int64 { return int64(unix.Getpagesize()) }

// Close implements [shm.Memory].
func (m *Memory) Close() error {
	var errs []error
	for _, segments := range m.views {
		for _, v := range segments {
			if v.header != nil {
				errs = append(errs, unix.MunmapPtr(unsafe.Pointer(v.header), uintptr(headerSize())+uintptr(len(v.data))))
			}
		}
	}
	if m.lender != nil {
		errs = append(errs, m.lender.close())
	}
	m.views, m.headers, m.watched, m.lender = nil, nil, nil, nil
	clear(m.owners)
	return errors.Join(errs...)
}
