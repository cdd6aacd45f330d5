package verbscall

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/internal/guest/channel"
)

// mappings learns from a process's userfaultfd when registered pages are unmapped or discarded.
// An adapter would keep the old pages, so such an address must not reach whatever comes next.
// The kernel holds the unmapping thread until its event is read. No page is ever protected.
type mappings struct {
	fd      int // -1 if there is none
	regions []*region
}

// From linux/userfaultfd.h.
const (
	uffdAPI        = 0xaa
	uffdioAPI      = 0xc018aa3f
	uffdioRegister = 0xc020aa00
	uffdioRelease  = 0x8010aa01 // UFFDIO_UNREGISTER
	modeWP         = 1 << 1

	featureRemove  = 1 << 3
	featureUnmap   = 1 << 6
	featureWPAsync = 1 << 15 // from Linux 6.7, which lets any kind of memory be registered
)

// uffdEvent is struct uffd_msg, for the only two events that are asked for.
type uffdEvent struct{ _, start, end, _ uint64 }

// mostWatched keeps a process well below its limit of mappings: each region may split one in three.
const mostWatched = 8192

const unwatched = "a registration that outlives its memory will go unnoticed: "

func (m *mappings) control(request uintptr, words ...uint64) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(m.fd), request, uintptr(unsafe.Pointer(&words[0]))); errno != 0 {
		return errno
	}
	return nil
}

func (c *session) watchMappings(q *wire.Userfault, _ *wire.None) error {
	if c.mappings.fd >= 0 {
		return unix.EEXIST
	}
	if err := c.adoptUserfault(q); err != nil {
		c.dropUserfault()
		c.warn(unwatched + err.Error())
	}
	return nil
}

func (c *session) adoptUserfault(q *wire.Userfault) error {
	if q.Error != 0 {
		return os.NewSyscallError("userfaultfd", unix.Errno(q.Error))
	}
	fd, err := c.Memory.Descriptor(q.FD)
	if err != nil {
		return err
	}
	m := &c.mappings
	m.fd = fd
	if name, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", fd)); name != "anon_inode:[userfaultfd]" {
		return errors.New("a process has named a descriptor that is no userfaultfd")
	}
	if m.control(uffdioAPI, uffdAPI, featureRemove|featureUnmap|featureWPAsync, 0) != nil {
		if err := m.control(uffdioAPI, uffdAPI, featureRemove|featureUnmap, 0); err != nil {
			return os.NewSyscallError("userfaultfd", err)
		}
	}
	c.userfaults[fd] = c
	return errors.Join(unix.SetNonblock(fd, true), c.watch(fd))
}

func (c *session) dropUserfault() {
	if fd := c.mappings.fd; fd >= 0 {
		_ = unix.EpollCtl(c.poller, unix.EPOLL_CTL_DEL, fd, nil) // it may not have been added
		channel.CloseAll(fd)
		delete(c.userfaults, fd)
		c.mappings.fd = -1
	}
}

func (c *session) watchRegion(r *region) {
	switch m := &c.mappings; {
	case m.fd < 0 || !r.pinned || r.start == r.end:
	case len(m.regions) == mostWatched:
		c.warn(fmt.Sprint(unwatched, "a process has more than ", mostWatched, " regions"))
	default:
		// This fails for memory that cannot be registered either, for a file's before Linux 6.7,
		// and for what the process watches itself.
		pages := r.pages()
		_ = m.control(uffdioRegister, pages.start, pages.end-pages.start, modeWP, 0)
		m.regions = append(m.regions, r)
	}
}

func (m *mappings) forget(r *region) {
	i := slices.Index(m.regions, r)
	if i < 0 {
		return
	}
	m.regions = slices.Delete(m.regions, i, i+1)
	pages := r.pages()
	if !slices.ContainsFunc(m.regions, func(other *region) bool { return other.overlaps(pages) }) {
		_ = m.control(uffdioRelease, pages.start, pages.end-pages.start) // they may be gone
	}
}

// readEvent marks what one event has taken from the regions.
func (m *mappings) readEvent() {
	var event uffdEvent
	buffer := unsafe.Slice((*byte)(unsafe.Pointer(&event)), unsafe.Sizeof(event))
	if n, _ := unix.Read(m.fd, buffer); n != len(buffer) {
		return
	}
	for _, r := range m.regions {
		gone := extent{max(event.start, r.start), min(event.end, r.end)}
		if gone.start < gone.end && !slices.Contains(r.stale, gone) {
			r.stale = append(r.stale, gone)
		}
	}
}
