package app

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
)

// firstCollection is the heap at which the garbage collector starts its work.
const firstCollection = 192 << 20

// deferCollection spares a short run the collector. A simulation builds its state and then
// allocates nothing, so each early cycle would scan all of it and free next to none.
func deferCollection() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	percent := debug.SetGCPercent(-1)
	debug.SetMemoryLimit(firstCollection)
	runtime.AddCleanup(new([64]byte), func(percent int) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(math.MaxInt64)
	}, percent)
}
