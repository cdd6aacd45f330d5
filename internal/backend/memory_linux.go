package backend

import (
	"math"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// MachineMemory returns the bytes that this machine, or the container that we run in, has.
func MachineMemory() float64 { return readMemoryOnce() }

var readMemoryOnce = sync.OnceValue(func() float64 {
	bytes := math.Inf(1)
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		bytes = float64(info.Totalram) * float64(info.Unit)
	}
	text, _ := os.ReadFile("/sys/fs/cgroup/memory.max") // absent outside a container, and "max" if unlimited
	if limit, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64); err == nil {
		bytes = min(bytes, limit)
	}
	return bytes
})
