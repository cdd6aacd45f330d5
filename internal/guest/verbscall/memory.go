package verbscall

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/verbs/emu"
)

// space is the memory of another process. The kernel does every copy, so a bad address
// is only an error.
type space struct {
	pid int
	// file is the /proc/self/mem that the process opened, or -1. It stays with the address
	// space, whatever becomes of the pid, and needs no right to trace.
	file   int
	barred bool // process_vm_readv is forbidden
	warn   func(string)
}

// region is what a process has registered. The emulation keeps every offset inside it.
type region struct {
	space *space
	start uint64
}

func (r region) ReadAt(b []byte, off int64) (int, error) {
	return r.space.copy(b, r.start+uint64(off), false)
}

// WriteAt stores the last word last: programs spin on it, and one copy keeps no order.
func (r region) WriteAt(b []byte, off int64) (n int, err error) {
	at := r.start + uint64(off)
	if r.space.replaced(at) {
		return 0, emu.ErrGone
	}
	if body := len(b) - wordSize; body > 0 {
		if n, err = r.space.copy(b[:body], at, true); err != nil {
			return n, err
		}
	}
	last, err := r.space.copy(b[n:], at+uint64(n), true)
	return n + last, err
}

// replaced reports whether the pid has come to mean other memory, as after an exec whose
// closing of the socket has not been seen yet.
func (s *space) replaced(at uint64) bool {
	if s.file < 0 || s.barred {
		return false
	}
	var probe [1]byte
	n, err := unix.Pread(s.file, probe[:], int64(at))
	return n == 0 && err == nil
}

func (s *space) copy(b []byte, at uint64, write bool) (int, error) {
	if len(b) == 0 {
		return 0, nil
	}
	if !s.barred {
		n, err := s.copyDirectly(b, at, write)
		if !errors.Is(err, unix.EPERM) && !errors.Is(err, unix.ENOSYS) {
			return outcome(n, len(b), err)
		}
		if s.barred = true; s.file >= 0 {
			s.warn(fmt.Sprintf("process_vm_readv: %v; payloads go through /proc instead, which is slower", err))
		} else {
			s.warn(fmt.Sprintf("process_vm_readv: %v, and a process cannot open /proc/self/mem; its registered memory is out of reach", err))
		}
	}
	transfer := unix.Pread
	if write {
		transfer = unix.Pwrite
	}
	n, err := transfer(s.file, b, int64(at))
	if n == 0 && err == nil {
		err = unix.ESRCH
	}
	return outcome(n, len(b), err)
}

func (s *space) copyDirectly(b []byte, at uint64, write bool) (int, error) {
	local, remote := [1]unix.Iovec{{Base: &b[0]}}, [1]unix.RemoteIovec{{Base: uintptr(at), Len: len(b)}}
	if local[0].SetLen(len(b)); write {
		return unix.ProcessVMWritev(s.pid, local[:], remote[:], 0)
	}
	return unix.ProcessVMReadv(s.pid, local[:], remote[:], 0)
}

func outcome(n, wanted int, err error) (int, error) {
	switch {
	case errors.Is(err, unix.ESRCH):
		return 0, emu.ErrGone
	case err != nil:
		return 0, err
	case n < wanted:
		return n, unix.EFAULT
	}
	return n, nil
}
