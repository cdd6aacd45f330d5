package posix

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// CPU is a hardware thread.
type CPU struct {
	ID, Socket int
	Thread     int // how many of the listed CPUs come before it on its core
}

// Allowed lists the CPUs that the process may run on, socket by socket: the first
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

func describe(root fs.FS, ids []int) []CPU {
	read := func(id int, name string, otherwise int) int {
		text, _ := fs.ReadFile(root, fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/%s", id, name))
		if n, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && n >= 0 {
			return n
		}
		return otherwise
	}
	cpus := make([]CPU, len(ids))
	threads := map[[2]int]int{}
	for i, id := range ids {
		socket := read(id, "physical_package_id", 0)
		core := [2]int{socket, read(id, "core_id", id)}
		cpus[i] = CPU{ID: id, Socket: socket, Thread: threads[core]}
		threads[core]++
	}
	slices.SortStableFunc(cpus, func(a, b CPU) int { return cmp.Or(a.Thread-b.Thread, a.Socket-b.Socket) })
	return cpus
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
