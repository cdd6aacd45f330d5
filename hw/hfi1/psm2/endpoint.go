//go:build psm2 && cgo

package psm2

// #include "bridge.h"
import "C"

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/hfi1/internal/shared"
	"github.com/simrun/simrun/hw/host"
)

// closeTimeout bounds the wait for peers to acknowledge a close.
const closeTimeout = 2 * time.Second

type endpoint struct {
	library *library
	handle  C.psm2_ep_t
	address hfi1.Address
	claim   *os.File // on the library's file in /dev/shm, if it made one
	queue   queue
	guarded hfi1.Queue
}

func openEndpoint(l *library, o hfi1.Options) (*endpoint, error) {
	if err := announceLayout(o); err != nil {
		return nil, err
	}
	removeStale(shmDir)
	limit := func(n int64) C.uint32_t { return C.uint32_t(min(max(n, 0), hfi1.MaxMessage)) }
	opened := C.bridge_open((*C.uint8_t)(&o.Key[0]), limit(o.EagerLimit), limit(o.ShmEagerLimit))
	if err := check(C.GoString(opened.call), opened.error, host.NoPeer); err != nil {
		return nil, err
	}
	e := &endpoint{library: l, handle: opened.endpoint, address: hfi1.Address(opened.address), queue: queue{handle: opened.queue}}
	e.claim = claim(shmDir, e.address)
	e.guarded = shared.Guard(&e.queue, o)
	return e, nil
}

// announceLayout sets the variables by which the library shares out contexts. Without
// the adapter they must be unset: it would take the local rank for its address instead
// of the process id, and two jobs on one host would then open the same files.
func announceLayout(o hfi1.Options) error {
	if !shared.ReadDevices(os.LookupEnv).HFI {
		return errors.Join(os.Unsetenv("MPI_LOCALRANKID"), os.Unsetenv("PSC_MPI_NODE_RANK"))
	}
	return errors.Join(
		os.Setenv("MPI_LOCALRANKID", strconv.Itoa(o.LocalRank)),
		os.Setenv("MPI_LOCALNRANKS", strconv.Itoa(o.LocalRanks)))
}

func (e *endpoint) Address() hfi1.Address { return e.address }

func (e *endpoint) Queue() hfi1.Queue { return e.guarded }

func (e *endpoint) Connect(addresses []hfi1.Address, timeout time.Duration) error {
	const call = "psm2_ep_connect"
	if e.handle == nil {
		return check(call, C.PSM2_EP_WAS_CLOSED, host.NoPeer)
	}
	if !slices.ContainsFunc(addresses, func(a hfi1.Address) bool { return a != 0 }) {
		return nil
	}
	wanted := make([]C.int, len(addresses))
	for i, a := range addresses {
		if a != 0 {
			wanted[i] = 1
		}
	}
	codes, peers := make([]C.psm2_error_t, len(addresses)), make([]C.uintptr_t, len(addresses))
	code := C.bridge_connect(e.handle, C.int(len(addresses)), (*C.psm2_epid_t)(unsafe.Pointer(&addresses[0])),
		&wanted[0], &codes[0], &peers[0], C.int64_t(max(timeout, 1))) // 0 would wait for ever
	if code == C.PSM2_OK {
		e.queue.peers = peers
		return nil
	}
	for i, own := range codes {
		if wanted[i] != 0 && own != C.PSM2_OK && own != C.PSM2_EPID_ALREADY_CONNECTED && addresses[i] != e.address {
			return check(call, code, i)
		}
	}
	return check(call, code, host.NoPeer)
}

func (e *endpoint) Close() error {
	if e.handle == nil {
		return nil
	}
	var force C.int
	if len(e.queue.Waits()) > 0 {
		force = 1
	}
	err := check("psm2_ep_close", C.bridge_close(e.handle, e.queue.handle, force, C.int64_t(closeTimeout)), host.NoPeer)
	e.handle = nil
	e.queue.drop()
	if e.claim != nil {
		err = errors.Join(err, e.claim.Close())
	}
	e.library.mu.Lock()
	defer e.library.mu.Unlock()
	e.library.open = false
	return err
}
