//go:build linux

package guest

import (
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/internal/backend"
)

// What a rank takes of the machine, beside its program's own data and threads.
const (
	memoryPerRank = 4 << 20 // an MPI library's share, measured at 2 to 4 MiB
	tasksPerRank  = 3       // its process, a library's helper thread, and our thread that waits for it
	filesPerRank  = 8       // lifelines, sockets, its memory and its output
)

// mostOnWallClock is the largest job under exec, whose ranks all compete for the cores.
const mostOnWallClock = 1024

// checkSize refuses a job that this machine cannot hold.
func (g *job) checkSize() error {
	const mend = "set job.ranks lower, or run it anyway with --force"
	ranks := int64(g.Size())
	switch memory, tasks, files := backend.HostMemory(), taskLimit(), rlimit(unix.RLIMIT_NOFILE); {
	case g.step.OnWallClock() && ranks > mostOnWallClock:
		return g.Errorf("job.ranks", "%s would start %d processes; set job.ranks to at most %d, or give --force", g.step.Op, ranks, mostOnWallClock)
	case ranks*memoryPerRank > memory:
		return g.Errorf("job.ranks", "%d processes need about %.1f GiB, and %.1f GiB are available; %s",
			ranks, float64(ranks*memoryPerRank)/(1<<30), float64(memory)/(1<<30), mend)
	case ranks*tasksPerRank > tasks:
		return g.Errorf("job.ranks", "%d ranks need about %d processes and threads, and the limit is %d (ulimit -u, pid_max or the control group); %s",
			ranks, ranks*tasksPerRank, tasks, mend)
	case ranks*filesPerRank > files:
		return g.Errorf("job.ranks", "%d ranks need about %d open files, and the limit is %d (ulimit -Hn); %s", ranks, ranks*filesPerRank, files, mend)
	}
	return nil
}

func rlimit(resource int) int64 {
	limit := unix.Rlimit{Cur: math.MaxInt64}
	_ = unix.Getrlimit(resource, &limit) // the resource exists
	return int64(min(limit.Cur, math.MaxInt64))
}

func taskLimit() int64 {
	limit := rlimit(unix.RLIMIT_NPROC)
	for _, name := range []string{"/proc/sys/kernel/pid_max", "/proc/sys/kernel/threads-max", "/sys/fs/cgroup/pids.max"} {
		text, _ := os.ReadFile(name) // a missing file sets no limit
		if most, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			limit = min(limit, most)
		}
	}
	return limit
}
