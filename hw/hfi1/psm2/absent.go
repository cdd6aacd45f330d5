//go:build !(psm2 && cgo)

package psm2

import (
	"errors"

	"github.com/simrun/simrun/hw/hfi1"
)

// Compiled reports whether this binary can load libpsm2.
const Compiled = false

// Load is the [hfi1.Loader] of this host.
func Load() (hfi1.Library, error) {
	return nil, errors.New("PSM2 is not compiled in: install libpsm2's headers and run make build")
}
