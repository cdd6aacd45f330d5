package sm

import (
	"errors"
	"fmt"

	"github.com/simrun/simrun/hw/shm"
)

// DeviceName is the name of the transport's one device.
const DeviceName = "memory"

// OpenMode is a set of ways to open an interface.
type OpenMode uint8

// The modes. Shared memory has no socket addresses, so only the first is supported.
const (
	ByDevice OpenMode = 1 << iota
	AsServer
	AsClient
)

// Why an interface did not open.
var (
	errInvalid     = errors.New("invalid parameter")
	errUnsupported = errors.New("unsupported operation")
	errNoDevice    = errors.New("no such device")
)

// Interface is a rank's opened device.
type Interface struct {
	memory shm.Memory
	// Fences counts the fences of the interface and of its endpoints.
	Fences uint64
}

// Open opens the device of that name.
func Open(m shm.Memory, mode OpenMode, device string) (*Interface, error) {
	switch {
	case mode == 0:
		return nil, fmt.Errorf("opening shared memory with no open mode: %w", errInvalid)
	case mode != ByDevice:
		return nil, fmt.Errorf("opening shared memory as a client or server: %w", errUnsupported)
	case device != DeviceName:
		return nil, fmt.Errorf("shared memory has only the device %s, not %q: %w", DeviceName, device, errNoDevice)
	}
	return &Interface{memory: m}, nil
}

// Fence orders the rank's earlier reads and writes of shared memory before its later stores.
func (i *Interface) Fence() {
	i.memory.Fence()
	i.Fences++
}
