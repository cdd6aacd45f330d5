//go:build verbs && cgo && linux

package ibv

// #cgo LDFLAGS: -ldl
// #include "api.h"
import "C"

import (
	"errors"

	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/internal/memory"
)

// Compiled reports whether this binary can load libibverbs.
const Compiled = true

type library struct{ api C.struct_api }

// Load opens libibverbs, which then stays loaded.
func Load() (verbs.Library, error) {
	l := new(library)
	var why [256]C.char
	if C.load_api(&l.api, &why[0], C.size_t(len(why))) != 0 {
		return nil, &verbs.Error{Op: "dlopen", Errno: syscall.ELIBACC, Cause: C.GoString(&why[0]) + "; install libibverbs1 and ibverbs-providers"}
	}
	return l, nil
}

// eachDevice calls visit while the device list is valid.
func (l *library) eachDevice(visit func(name string, d *C.struct_ibv_device)) error {
	var count C.int
	list, err := C.call_ibv_get_device_list(&l.api, &count)
	if list == nil {
		if errors.Is(err, syscall.ENOSYS) { // the kernel has no RDMA support loaded
			return nil
		}
		return failure("ibv_get_device_list", err)
	}
	defer C.call_ibv_free_device_list(&l.api, list)
	for _, d := range unsafe.Slice(list, count) {
		visit(C.GoString(C.call_ibv_get_device_name(&l.api, d)), d)
	}
	return nil
}

func (l *library) Devices() ([]verbs.Device, error) {
	var devices []verbs.Device
	err := l.eachDevice(func(name string, d *C.struct_ibv_device) {
		guid := fromNetwork64(uint64(C.call_ibv_get_device_guid(&l.api, d)))
		devices = append(devices, verbs.Device{Name: name, GUID: guid, Transport: verbs.Transport(d.transport_type)})
	})
	return devices, err
}

func (l *library) Open(name string) (verbs.Context, error) {
	var (
		opened *C.struct_ibv_context
		why    error = syscall.ENODEV
	)
	if err := l.eachDevice(func(listed string, d *C.struct_ibv_device) {
		if listed == name {
			opened, why = C.call_ibv_open_device(&l.api, d)
		}
	}); err != nil {
		return nil, err
	}
	if opened == nil {
		err := failure("ibv_open_device", why)
		err.Cause = name
		return nil, err
	}
	c := &context{api: &l.api, c: opened, owners: map[unsafe.Pointer]verbs.AsyncEvent{}}
	if err := unix.SetNonblock(int(opened.async_fd), true); err != nil {
		return nil, errors.Join(failure("fcntl", err), c.Close())
	}
	return c, nil
}

// failure is the error of a call that reports through errno, which not all providers set.
func failure(op string, err error) *verbs.Error {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		errno = syscall.EIO
	}
	return &verbs.Error{Op: op, Errno: errno}
}

// lockFailure is failure for a call that locks memory.
func lockFailure(op string, err error) *verbs.Error {
	e := failure(op, err)
	var limit unix.Rlimit
	if (e.Errno == syscall.ENOMEM || e.Errno == syscall.EPERM) &&
		unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) == nil && limit.Cur != unix.RLIM_INFINITY {
		e.Cause = memory.Limit(limit.Cur)
	}
	return e
}

// status is the error of a call that returns an errno, which some providers negate.
func status(op string, result C.int) error {
	if result == 0 {
		return nil
	}
	return &verbs.Error{Op: op, Errno: syscall.Errno(max(result, -result))}
}

// destroy releases an object at most once: C would crash the second time.
func destroy[T any](op string, object **T, release func(*T) C.int) error {
	if *object == nil {
		return nil
	}
	if err := status(op, release(*object)); err != nil {
		return err
	}
	*object = nil
	return nil
}

func closed(op string) error {
	return &verbs.Error{Op: op, Errno: syscall.EINVAL, Cause: "the object is closed"}
}
