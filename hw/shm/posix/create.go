package posix

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/shm"
)

// Create implements [shm.Memory].
func (m *Memory) Create(s shm.Segment, name string, size int64) (shm.Handle, error) {
	path := filepath.Join(m.config.Dir, name)
	if len(name) > unix.NAME_MAX || len(path) >= unix.PathMax {
		return nil, fmt.Errorf("the path of segment %.60s... is too long: %d bytes with a name of %d, where the limits are %d and %d",
			path, len(path), len(name), unix.PathMax-1, unix.NAME_MAX)
	}
	if size < 1 || size > math.MaxInt64-headerSize() {
		return nil, fmt.Errorf("segment %s cannot have %d bytes", path, size)
	}
	file, err := unnamedFile(m.config.Dir)
	if err != nil {
		return nil, fmt.Errorf("creating segment %s: %w", path, err)
	}
	h, err := m.adopt(s, file, size)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("segment %s: %w", path, err), file.Close())
	}
	return h.encode(), nil
}

// adopt turns an empty file into a segment. On success the file is the lender's.
func (m *Memory) adopt(s shm.Segment, file *os.File, size int64) (h handle, err error) {
	fd := int(file.Fd())
	if err := reserve(fd, headerSize()+size, m.config.Dir); err != nil {
		return h, err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return h, err
	}
	head, err := m.mapSegment(m.config.Rank, s, fd, size)
	if err != nil {
		return h, err
	}
	if m.lender == nil {
		m.lender = newLender()
		allowSiblings()
	}
	_, _ = rand.Read(head.secret[:]) // never fails
	m.lender.offer(head.secret, file)
	h = handle{
		PID: int32(os.Getpid()), FD: int32(fd), Device: stat.Dev, Inode: stat.Ino, Size: size,
		Secret: head.secret, SecretAt: uint64(uintptr(unsafe.Pointer(&head.secret))), Lender: m.lender.name,
	}
	m.headers = append(m.headers, head)
	m.owners[m.config.Rank] = &owner{pid: int(h.PID), header: head, secret: h.Secret, secretAt: h.SecretAt}
	return h, nil
}

// unnamedFile makes a file in dir that only its descriptor refers to.
func unnamedFile(dir string) (*os.File, error) {
	file, err := os.OpenFile(dir, os.O_RDWR|os.O_EXCL|unix.O_TMPFILE, 0o600)
	if !errors.Is(err, unix.EOPNOTSUPP) && !errors.Is(err, unix.EISDIR) {
		return file, err
	}
	// This file system has no O_TMPFILE, so the file has a name until the next call.
	file, err = os.CreateTemp(dir, "simrun")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// reserve gives the file its blocks, so that touching its pages cannot raise SIGBUS.
func reserve(fd int, size int64, dir string) error {
	var err error = unix.ENOSPC
	// Asking first spares the host the filling of its memory only to fail.
	if free, limited := freeBytes(fd); !limited || size <= free {
		err = allocate(fd, size)
	}
	if errors.Is(err, unix.ENOSPC) {
		free, _ := freeBytes(fd)
		return fmt.Errorf("needs %d bytes, but %s has %d bytes free: %w", size, dir, free, err)
	}
	if err != nil {
		return fmt.Errorf("reserving %d bytes: %w", size, err)
	}
	return nil
}

func freeBytes(fd int) (free int64, limited bool) {
	var fs unix.Statfs_t
	if unix.Fstatfs(fd, &fs) != nil || fs.Blocks == 0 {
		return 0, false
	}
	return int64(fs.Bavail) * int64(fs.Bsize), true //nolint:unconvert // Bsize is narrower on some ports
}

func allocate(fd int, size int64) error {
	// tmpfs starts again at every signal, so large files grow in steps.
	const step = 1 << 20
	var zeros []byte
	for at := int64(0); at < size; {
		n := min(step, size-at)
		err := unix.Fallocate(fd, 0, at, n)
		if errors.Is(err, unix.EOPNOTSUPP) {
			if zeros == nil {
				zeros = make([]byte, step)
			}
			var written int
			written, err = unix.Pwrite(fd, zeros[:n], at)
			n = int64(written)
		}
		if err == nil {
			at += n
		} else if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
	return nil
}
