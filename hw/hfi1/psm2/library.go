//go:build psm2 && cgo

package psm2

// #cgo LDFLAGS: -ldl
// #include "bridge.h"
import "C"

import (
	"fmt"
	"os"
	"sync"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/host"
)

// Compiled reports whether this binary can load libpsm2.
const Compiled = true

// Load is the [hfi1.Loader] of this host. A process has one library, which every call returns.
func Load() (hfi1.Library, error) { return loaded() }

var loaded = sync.OnceValues(func() (hfi1.Library, error) {
	// With this set, loading installs signal handlers that turn Go's panics into crashes.
	if err := os.Unsetenv("HFI_BACKTRACE"); err != nil {
		return nil, err
	}
	if reason := C.bridge_load(); reason != nil {
		return nil, fmt.Errorf("cannot load libpsm2: %s", C.GoString(reason))
	}
	return &library{}, nil
})

type library struct {
	mu      sync.Mutex
	users   int
	failure error // of Init: the library crashes if it is tried again
	open    bool
}

// check turns a result into an error.
func check(call string, code C.psm2_error_t, peer int) error {
	if code == C.PSM2_OK {
		return nil
	}
	return &hfi1.Error{Call: call, Code: hfi1.Code(code), Text: C.GoString(C.bridge_error_text(code)), Peer: peer}
}

func (l *library) Capabilities() hfi1.Capability { return hfi1.Capability(C.bridge_capabilities()) }

func (l *library) Init() (hfi1.Version, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var major, minor C.int
	if l.failure == nil {
		l.failure = check("psm2_init", C.bridge_init(&major, &minor), host.NoPeer)
	}
	if l.failure != nil {
		return hfi1.Version{}, l.failure
	}
	l.users++
	return hfi1.Version{Major: int(major), Minor: int(minor)}, nil
}

func (l *library) Finalize() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.users == 0 {
		return check("psm2_finalize", C.PSM2_INIT_NOT_INIT, host.NoPeer)
	}
	l.users--
	return check("psm2_finalize", C.bridge_finalize(), host.NoPeer)
}

func (l *library) Open(o hfi1.Options) (hfi1.Endpoint, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var refusal C.psm2_error_t
	switch {
	case l.users == 0:
		refusal = C.PSM2_INIT_NOT_INIT
	case l.open: // PSM2_MULTI_EP would allow a second, but give it the address of the first
		refusal = C.PSM2_TOO_MANY_ENDPOINTS
	case o.LocalRank < 0 || o.LocalRank >= o.LocalRanks:
		refusal = C.PSM2_PARAM_ERR
	}
	if err := check("psm2_ep_open", refusal, host.NoPeer); err != nil {
		return nil, err
	}
	e, err := openEndpoint(l, o)
	if err != nil {
		return nil, err
	}
	l.open = true
	return e, nil
}
