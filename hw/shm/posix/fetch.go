package posix

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
)

// owner is the process of a rank whose segment is mapped.
type owner struct {
	pid      int
	header   *header // of one of its segments
	secret   secret
	secretAt uint64
	glimpse  secret // room to read it into
	tried    bool
	refusal  error
}

// allowSiblings lets the processes under this one's launcher read its memory. Yama's
// usual setting allows that only to ancestors. Without Yama the call fails, unneeded.
func allowSiblings() {
	if parent := os.Getppid(); parent > 1 {
		_ = unix.Prctl(unix.PR_SET_PTRACER, uintptr(parent), 0, 0, 0)
	}
}

// Expose implements [shm.Memory]. The caller keeps buf alive, and since buf came
// through an interface it is not on a stack, which could move.
func (m *Memory) Expose(buf host.Buffer) shm.Remote {
	m.exposed++
	m.copied.add(buf.Bytes(), collapse)
	return shm.Remote(uintptr(unsafe.Pointer(unsafe.SliceData(buf.Bytes()))))
}

// Withdraw implements [shm.Memory].
func (m *Memory) Withdraw(shm.Remote) { m.exposed-- }

// Fetch implements [shm.Memory].
func (m *Memory) Fetch(dst host.Buffer, rank int, src shm.Remote) error {
	o := m.owners[rank]
	if o == nil {
		panic(fmt.Sprintf("shm: fetch from rank %d, which has no segment attached", rank))
	}
	if err := o.allowed(); err != nil {
		return err
	}
	m.copied.add(dst.Bytes(), collapse)
	if err := o.readWithHelp(m.config.Rank, dst.Bytes(), uint64(src)); err != nil {
		return fmt.Errorf("reading %d bytes from the memory of rank %d: %w", dst.Len(), rank, err)
	}
	return nil
}

func (o *owner) allowed() error {
	if !o.tried {
		o.tried, o.refusal = true, o.try()
	}
	return o.refusal
}

// try reads the owner's secret, which shows both that the kernel allows single
// copies and that the process id means the same process here as there.
func (o *owner) try() error {
	if err := o.read(o.glimpse[:], o.secretAt); err != nil {
		return fmt.Errorf("%w (process_vm_readv: %w)", shm.ErrNoSingleCopy, err)
	}
	if o.glimpse != o.secret {
		return fmt.Errorf("%w (the ranks are in different PID namespaces)", shm.ErrNoSingleCopy)
	}
	return nil
}

func (o *owner) read(dst []byte, src uint64) error {
	return o.copy(unix.SYS_PROCESS_VM_READV, uintptr(unsafe.Pointer(unsafe.SliceData(dst))), uintptr(src), uintptr(len(dst)))
}

// copy is process_vm_readv or process_vm_writev on n bytes of this process and of the owner's.
//
//go:uintptrescapes
func (o *owner) copy(call, here, there, n uintptr) error {
	for n > 0 {
		local := unix.RemoteIovec{Base: here, Len: int(n)}
		remote := unix.RemoteIovec{Base: there, Len: int(n)}
		// Raw, because the call is all work: the scheduler would only hand the core to another thread.
		done, _, errno := unix.RawSyscall6(call, uintptr(o.pid), uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
		if errno != 0 {
			return errno
		}
		here, there, n = here+done, there+done, n-done
	}
	return nil
}
