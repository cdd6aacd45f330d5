package posix

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
	return Describe(ids), nil
}

// Describe lists some of this host's CPUs as [Allowed] does.
func Describe(ids []int) []CPU { return describe(os.DirFS("/"), ids) }

// CountCores returns how many cores of the host are online, whoever may use them.
func CountCores() int {
	lists, _ := filepath.Glob("/sys/devices/system/cpu/cpu[0-9]*/topology/thread_siblings_list") // the pattern is well formed
	cores := map[string]bool{}
	for _, name := range lists {
		if threads, err := os.ReadFile(name); err == nil {
			cores[string(threads)] = true
		}
	}
	return len(cores)
}

// Pin binds every thread of the process to one CPU. Later threads inherit the binding.
func Pin(cpu int) error {
	var set unix.CPUSet
	set.Set(cpu)
	if err := bindThreads(&set); err != nil {
		return fmt.Errorf("binding to CPU %d: %w", cpu, err)
	}
	return nil
}

// Confine binds the process, and the children that it starts, to some CPUs until it calls restore.
func Confine(cpus []int) (restore func(), err error) {
	var before, set unix.CPUSet
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	if err = unix.SchedGetaffinity(0, &before); err == nil {
		err = bindThreads(&set)
	}
	if err != nil {
		return nil, fmt.Errorf("binding to CPUs %v: %w", cpus, err)
	}
	return func() { _ = bindThreads(&before) }, nil // it had those before
}

func bindThreads(set *unix.CPUSet) error {
	// A thread may start another before its own turn comes, so go on until none is new.
	pinned := map[int]bool{}
	for count := -1; count != len(pinned); {
		count = len(pinned)
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil {
			return err
		}
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			if err := unix.SchedSetaffinity(id, set); err != nil && !errors.Is(err, unix.ESRCH) {
				return err
			}
			pinned[id] = true
		}
	}
	return nil
}
