package channel

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Memory is the memory of another process. The kernel does every copy, so a bad address
// is only an error.
type Memory struct {
	pid int
	// file is the /proc/self/mem that the process opened, or -1. It stays with the address
	// space, whatever becomes of the pid, and needs no right to trace.
	file   int
	barred bool // process_vm_readv is forbidden
	warn   func(string)
}

// MemoryOf returns a Memory that is a file, such as a test's.
func MemoryOf(file int) *Memory { return &Memory{file: file, barred: true} }

// adopt keeps the first descriptor that may be a process's memory, and closes any other.
func (m *Memory) adopt(fd int) {
	var system unix.Statfs_t
	if m.file < 0 && unix.Fstatfs(fd, &system) == nil && system.Type == unix.PROC_SUPER_MAGIC {
		m.file = fd
	} else {
		CloseAll(fd)
	}
}

// Read fills b from an address. The error is ESRCH if the process has gone.
func (m *Memory) Read(b []byte, at uint64) error { return m.copy(b, at, false) }

// Write is the reverse of Read.
func (m *Memory) Write(b []byte, at uint64) error { return m.copy(b, at, true) }

// Replaced reports whether the pid has come to mean other memory, as after an exec whose
// closing of the socket has not been seen yet.
func (m *Memory) Replaced(at uint64) bool {
	if m.file < 0 || m.barred {
		return false
	}
	var probe [1]byte
	n, err := unix.Pread(m.file, probe[:], int64(at))
	return n == 0 && err == nil
}

// Descriptor returns a copy of one of the process's descriptors.
func (m *Memory) Descriptor(fd int) (int, error) {
	process, err := unix.PidfdOpen(m.pid, 0)
	if err != nil {
		return -1, os.NewSyscallError("pidfd_open", err)
	}
	defer CloseAll(process)
	own, err := unix.PidfdGetfd(process, fd, 0)
	return own, os.NewSyscallError("pidfd_getfd", err)
}

func (m *Memory) copy(b []byte, at uint64, write bool) error {
	if len(b) == 0 {
		return nil
	}
	if !m.barred {
		n, err := m.copyDirectly(b, at, write)
		if !errors.Is(err, unix.EPERM) && !errors.Is(err, unix.ENOSYS) {
			return outcome(n, len(b), err)
		}
		m.barred = true
		if m.file >= 0 {
			m.warn(fmt.Sprintf("process_vm_readv: %v; payloads go through /proc instead, which is slower", err))
		} else {
			m.warn(fmt.Sprintf("process_vm_readv: %v, and a process cannot open /proc/self/mem; its memory is out of reach", err))
		}
	}
	transfer := unix.Pread
	if write {
		transfer = unix.Pwrite
	}
	n, err := transfer(m.file, b, int64(at))
	if n == 0 && err == nil {
		err = unix.ESRCH
	}
	return outcome(n, len(b), err)
}

func (m *Memory) copyDirectly(b []byte, at uint64, write bool) (int, error) {
	local, remote := [1]unix.Iovec{{Base: &b[0]}}, [1]unix.RemoteIovec{{Base: uintptr(at), Len: len(b)}}
	local[0].SetLen(len(b))
	if write {
		return unix.ProcessVMWritev(m.pid, local[:], remote[:], 0)
	}
	return unix.ProcessVMReadv(m.pid, local[:], remote[:], 0)
}

func outcome(n, wanted int, err error) error {
	if err == nil && n < wanted {
		return unix.EFAULT
	}
	return err
}
