package posix

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/shm"
)

// secret is random, and known only to those who were given a segment's handle.
type secret [16]byte

// handle is what a [shm.Handle] holds.
type handle struct {
	PID, FD       int32
	Device, Inode uint64
	Size          int64
	Secret        secret
	SecretAt      uint64 // where the creator has the secret mapped
	Lender        [16]byte
}

func (h handle) encode() shm.Handle {
	encoded, err := binary.Append(nil, binary.LittleEndian, h)
	if err != nil {
		panic(err)
	}
	return encoded
}

// Attach implements [shm.Memory]. It opens the creator's descriptor through /proc.
// Where that is denied, as between user namespaces, it asks the creator to pass it.
func (m *Memory) Attach(rank int, s shm.Segment, encoded shm.Handle) error {
	var h handle
	if n, err := binary.Decode(encoded, binary.LittleEndian, &h); err != nil || n != len(encoded) {
		return fmt.Errorf("the handle of rank %d's segment has %d bytes, not %d", rank, len(encoded), binary.Size(h))
	}
	pid := int(h.PID)
	file, procErr := h.openThroughProc()
	if procErr != nil {
		var err error
		file, pid, err = borrow(h.Lender, h.Secret)
		if err != nil {
			return fmt.Errorf("cannot attach the segment of rank %d through /proc (%w) or by descriptor passing (%w)", rank, procErr, err)
		}
		if !m.warned && m.config.Warn != nil {
			m.warned = true
			m.config.Warn(fmt.Sprintf("shared memory is attached by descriptor passing, since /proc does not serve (%v)", cause(procErr)))
		}
	}
	err := h.identify(file.Stat())
	var head *header
	if err == nil {
		head, err = m.mapSegment(rank, s, int(file.Fd()), h.Size)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("attaching the segment of rank %d: %w", rank, err)
	}
	if m.owners[rank] == nil {
		m.owners[rank] = &owner{pid: pid, header: head, secret: h.Secret, secretAt: h.SecretAt}
	}
	return nil
}

// cause leaves out the path, so that all ranks give the same warning.
func cause(err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	return err
}

func (h handle) openThroughProc() (*os.File, error) {
	path := fmt.Sprintf("/proc/%d/fd/%d", h.PID, h.FD)
	// In another PID namespace the path is a stranger's file, which must not even be opened.
	if err := h.identify(os.Stat(path)); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

// identify checks that a file is the one that the handle stands for.
func (h handle) identify(info os.FileInfo, err error) error {
	if err != nil {
		return err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || stat.Dev != h.Device || stat.Ino != h.Inode || stat.Size != headerSize()+h.Size {
		return errors.New("the descriptor is another file's")
	}
	return nil
}
