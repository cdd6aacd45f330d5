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
	secret   secret
	secretAt uint64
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
	return shm.Remote(uintptr(unsafe.Pointer(unsafe.SliceData(buf.Bytes()))))
}

// Withdraw implements [shm.Memory].
func (m *Memory) Withdraw(shm.Remote) {}

// Fetch implements [shm.Memory].
func (m *Memory) Fetch(dst host.Buffer, rank int, src shm.Remote) error {
	o := m.owners[rank]
	if o == nil {
		panic(fmt.Sprintf("shm: fetch from rank %d, which has no segment attached", rank))
	}
	if !o.tried {
		o.tried, o.refusal = true, o.try()
	}
	if o.refusal != nil {
		return o.refusal
	}
	if err := o.read(dst.Bytes(), uint64(src)); err != nil {
		return fmt.Errorf("reading %d bytes from the memory of rank %d: %w", dst.Len(), rank, err)
	}
	return nil
}

// try reads the owner's secret, which shows both that the kernel allows single
// copies and that the process id means the same process here as there.
func (o *owner) try() error {
	var found secret
	if err := o.read(found[:], o.secretAt); err != nil {
		return fmt.Errorf("%w (process_vm_readv: %w)", shm.ErrNoSingleCopy, err)
	}
	if found != o.secret {
		return fmt.Errorf("%w (the ranks are in different PID namespaces)", shm.ErrNoSingleCopy)
	}
	return nil
}

func (o *owner) read(dst []byte, src uint64) error {
	for len(dst) > 0 {
		local := [1]unix.Iovec{{Base: &dst[0]}}
		local[0].SetLen(len(dst))
		remote := [1]unix.RemoteIovec{{Base: uintptr(src), Len: len(dst)}}
		// Raw, because the call is all work: the scheduler would only hand the core to another thread.
		n, _, errno := unix.RawSyscall6(unix.SYS_PROCESS_VM_READV, uintptr(o.pid),
			uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
		if errno != 0 {
			return errno
		}
		dst, src = dst[n:], src+uint64(n)
	}
	return nil
}
