package bootstrap

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// endWithLauncher kills this process once the launcher's is gone. A launcher that is killed
// cannot end its ranks, and a signal at the parent's death would miss those under a script.
func endWithLauncher() {
	pid, certain := findLauncher()
	_, born, _ := readStat(pid)
	go func() {
		for range time.Tick(time.Second) {
			_, now, err := readStat(pid)
			ended := now != born && (err == nil || errors.Is(err, fs.ErrNotExist))
			// Every launcher reads its ranks' standard error, which thus tells of one that /proc hides.
			if ended || !certain && nobodyReads(unix.Stderr) {
				_ = unix.Kill(os.Getpid(), unix.SIGKILL) // which cannot be refused
			}
		}
	}()
}

// findLauncher returns the nearest ancestor that was not itself started as this rank. It is not
// certain of one that is hidden: another user's, or outside a container.
func findLauncher() (pid int, certain bool) {
	for pid = os.Getppid(); ; pid, _, _ = readStat(pid) {
		environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		if err != nil {
			return pid, false
		}
		if !sameRank(strings.Split(string(environ), "\x00")) {
			return pid, pid != 1
		}
	}
}

// sameRank tells whether an environment is that of this process's rank in this job.
func sameRank(environ []string) bool {
	for _, name := range []string{"PMIX_NAMESPACE", "PMIX_RANK", "PMI_FD", "PMI_RANK", "PMI_PORT", "PMI_ID", "SLURM_STEP_ID", "SLURM_PROCID"} {
		if value := os.Getenv(name); value != "" && !slices.Contains(environ, name+"="+value) {
			return false
		}
	}
	return true
}

// readStat returns a process's parent, and its time of birth, which tells it from a later one
// of the same number. Both are zero if it has ended or is hidden.
func readStat(pid int) (parent int, born string, err error) {
	const stateField, parentField, startField = 0, 1, 19 // after the name; see proc(5)
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startField || fields[stateField] == "Z" {
		return 0, "", err
	}
	parent, _ = strconv.Atoi(fields[parentField])
	return parent, fields[startField], nil
}

func nobodyReads(fd int) bool {
	events := []unix.PollFd{{Fd: int32(fd)}}
	_, err := unix.Poll(events, 0)
	return err == nil && events[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}
