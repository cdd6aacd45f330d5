//go:build !(verbs && cgo && linux)

package ibv

import (
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
)

// Compiled reports whether this binary can load libibverbs.
const Compiled = false

// Load fails, as this binary was built without the real backend.
func Load() (verbs.Library, error) {
	return nil, &verbs.Error{Op: "libibverbs", Errno: syscall.ENOSYS, Cause: "not compiled in; install libibverbs-dev and run make build"}
}
