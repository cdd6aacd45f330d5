//go:build !linux

package backend

import "math"

// MachineMemory is unknown here, which leaves the fixed limits.
func MachineMemory() float64 { return math.Inf(1) }
