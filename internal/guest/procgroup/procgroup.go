// Package procgroup runs other people's programs so that none outlives the job, nor does
// anything that they start.
//
// Each is a session of its own, and inherits a pipe whose closing makes the kernel kill
// its process group, which works even if this process is killed. What leaves its group
// is adopted by this process when it is orphaned, and killed by [Group.Close].
package procgroup

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Group is the processes of one job. While it is open, this process must start no others.
type Group struct {
	// Ended gives each member's ending once.
	Ended chan Ending

	members   map[int]member
	strangers []int // the children that this process had before
	watchers  sync.WaitGroup
}

type member struct {
	cmd      *exec.Cmd
	lifeline *os.File
}

// Ending is how a member ended.
type Ending struct {
	ID int
	// Failure is empty for success, and otherwise reads like "exited with status 1".
	Failure string
}

// New returns an empty brood with room for so many members.
func New(size int) (*Group, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("cannot adopt orphans: %w", err)
	}
	return &Group{Ended: make(chan Ending, size), members: map[int]member{}, strangers: children()}, nil
}

// lifelineFD is above the descriptors that shell scripts use.
const lifelineFD = 40

// Start starts cmd, whose standard streams must be files or nil, as the member id.
func (g *Group) Start(id int, cmd *exec.Cmd) error {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	cmd.ExtraFiles = append(make([]*os.File, lifelineFD-3, lifelineFD), theirs)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	g.watchers.Go(func() {
		// The child is killed when the thread that started it ends, so that thread stays ours.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			g.Ended <- Ending{id, await(cmd.Process.Pid)}
		}
	})
	if err := <-started; err != nil {
		return errors.Join(err, ours.Close())
	}
	g.members[id] = member{cmd, ours}
	for _, setting := range [...][2]int{{unix.F_SETOWN, -cmd.Process.Pid}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
		if _, err := unix.FcntlInt(theirs.Fd(), setting[0], setting[1]); err != nil {
			return err
		}
	}
	return nil
}

// await says how a child ended. It leaves the child unreaped, so that the number of its
// process group cannot pass to a stranger.
func await(pid int) string {
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
	return describe(&info)
}

// Signal signals a member's process group, if it has been started.
func (g *Group) Signal(id int, signal syscall.Signal) {
	if m, ok := g.members[id]; ok {
		_ = unix.Kill(-m.cmd.Process.Pid, signal) // it may be empty
	}
}

// Close kills all that is left, and waits for it.
func (g *Group) Close() {
	for id := range g.members {
		g.Signal(id, unix.SIGKILL)
	}
	g.watchers.Wait()
	for _, m := range g.members {
		_ = m.cmd.Wait() // its ending has been told
		_ = m.lifeline.Close()
	}
	for more := true; more; {
		more = false
		for _, pid := range children() {
			if slices.Contains(g.strangers, pid) {
				continue
			}
			// A set-uid program is beyond our reach, and must not be waited for.
			if unix.Kill(pid, unix.SIGKILL) != nil {
				g.strangers = append(g.strangers, pid)
				continue
			}
			_, _ = unix.Wait4(pid, nil, unix.WALL, nil) // if interrupted, it is listed again
			more = true
		}
	}
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
}

// children lists this process's children.
func children() (pids []int) {
	var info unix.Siginfo
	if errors.Is(unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil), unix.ECHILD) {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	self := strconv.Itoa(os.Getpid())
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The parent follows the state, which follows a name that may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		text := string(stat)
		if fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:]); len(fields) > 1 && fields[1] == self {
			pids = append(pids, pid)
		}
	}
	return pids
}

// describe reads the status out of a siginfo_t, whose union x/sys leaves opaque.
func describe(info *unix.Siginfo) string {
	const exited = 1 // CLD_EXITED
	child := (*struct {
		_                [3]int32
		_                [0]uintptr
		pid, uid, status int32
	})(unsafe.Pointer(info))
	switch signal := syscall.Signal(child.status); {
	case info.Code != exited:
		return fmt.Sprintf("died of %s (%v)", unix.SignalName(signal), signal)
	case child.status != 0:
		return fmt.Sprint("exited with status ", child.status)
	}
	return ""
}
