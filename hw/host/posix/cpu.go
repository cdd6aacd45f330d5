package posix

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/internal/ladder"
)

// CPU is a hardware thread.
type CPU struct {
	ID int
	ladder.Position
	Thread int // how many of the listed CPUs come before it on its core
}

// Allowed lists the CPUs that the process may run on, socket by socket and cache by cache: the first
// thread of every core, and only then the second.
func Allowed() ([]CPU, error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return nil, fmt.Errorf("reading the CPU affinity: %w", err)
	}
	var ids []int
	for id, n := 0, set.Count(); len(ids) < n; id++ {
		if set.IsSet(id) {
			ids = append(ids, id)
		}
	}
	return describe(os.DirFS("/"), ids), nil
}

// Pin binds every thread of the process to one CPU. Later threads inherit the binding.
func Pin(cpu int) error {
	var set unix.CPUSet
	set.Set(cpu)
	// A thread may start another before its own turn comes, so go on until none is new.
	pinned := map[int]bool{}
	for count := -1; count != len(pinned); {
		count = len(pinned)
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil {
			return fmt.Errorf("binding to CPU %d: %w", cpu, err)
		}
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			if err := unix.SchedSetaffinity(id, &set); err != nil && !errors.Is(err, unix.ESRCH) {
				return fmt.Errorf("binding to CPU %d: %w", cpu, err)
			}
			pinned[id] = true
		}
	}
	return nil
}
