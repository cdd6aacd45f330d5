// Package procgroup runs other people's programs so that none outlives the job, nor does
// anything that they start.
//
// Each is a session of its own, and inherits a pipe whose closing makes the kernel kill
// its process group, which works even if this process is killed. What leaves its group
// is adopted by this process when it is orphaned, and killed by [Group.Close].
package procgroup

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/host/posix"
	"github.com/simrun/simrun/internal/scenario/result"
)

// Group is the processes of one job. While it is open, this process must start no others.
type Group struct {
	// Ended gives each member's ending once.
	Ended chan result.Exit

	members   map[int]member
	unrelated []int // the children that this process had before
	watchers  sync.WaitGroup
	killed    bool
	// cleaner removes the scratch folder once its lifeline is closed.
	cleaner member
}

type member struct {
	cmd      *exec.Cmd
	lifeline io.Closer
}

// turn is held by the group that is open: each would take the other's members for strays.
var turn sync.Mutex

// New returns an empty group with room for so many members, once no other is open.
func New(size int) (*Group, error) {
	turn.Lock()
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		turn.Unlock()
		return nil, fmt.Errorf("cannot adopt orphans: %w", err)
	}
	return &Group{Ended: make(chan result.Exit, size), members: map[int]member{}, unrelated: children()}, nil
}

const (
	// lifelineFD is above the descriptors that shell scripts use.
	lifelineFD = 40
	// FirstExtraFD is the descriptor of a member's first extra file.
	FirstExtraFD = lifelineFD + 1
)

// Start starts cmd, whose standard streams must be files or nil, as the member id.
func (g *Group) Start(id int, cmd *exec.Cmd) error {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	cmd.ExtraFiles = slices.Concat(make([]*os.File, lifelineFD-3), []*os.File{theirs}, cmd.ExtraFiles)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	if err := posix.StartChild(cmd, &g.watchers, func() { g.Ended <- await(id, cmd.Process.Pid) }); err != nil {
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
func await(id, pid int) result.Exit {
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
	return exitOf(id, &info)
}

// Signal signals a member's process group, if it has been started.
func (g *Group) Signal(id int, signal syscall.Signal) {
	if m, ok := g.members[id]; ok {
		_ = unix.Kill(-m.cmd.Process.Pid, signal) // it may be empty
	}
}

// Close kills all that is left, waits for it, and removes the scratch folder.
func (g *Group) Close() {
	g.Kill()
	if g.cleaner.cmd != nil {
		_ = g.cleaner.lifeline.Close()
		_ = g.cleaner.cmd.Wait() // what it cannot remove, nor could we
	}
	turn.Unlock()
}

// Scratch makes a private folder that is removed with the group, even if this process is killed.
func (g *Group) Scratch() (string, error) {
	dir, err := os.MkdirTemp("", "simrun")
	if err != nil {
		return "", err
	}
	// Members that are being killed may still write there, hence the second try.
	cmd := exec.Command("/bin/sh", "-c", `read _; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }`, dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", errors.Join(err, os.Remove(dir))
	}
	g.cleaner = member{cmd, lifeline}
	g.unrelated = append(g.unrelated, cmd.Process.Pid)
	return filepath.Abs(dir)
}

// Kill ends all that is left of the members and their offspring, and waits for it. Ended is then closed.
func (g *Group) Kill() {
	if g.killed {
		return
	}
	g.killed = true
	defer close(g.Ended)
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
			if slices.Contains(g.unrelated, pid) {
				continue
			}
			// A set-uid program is beyond our reach, and must not be waited for.
			if unix.Kill(pid, unix.SIGKILL) != nil {
				g.unrelated = append(g.unrelated, pid)
				continue
			}
			_, _ = unix.Wait4(pid, nil, unix.WALL, nil) // if interrupted, it is listed again
			more = true
		}
	}
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
}

// children lists this process's children.
func children() []int {
	var info unix.Siginfo
	if errors.Is(unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil), unix.ECHILD) {
		return nil
	}
	return childrenByParent()[os.Getpid()]
}

// exitOf reads the status out of a siginfo_t, whose union x/sys leaves opaque.
func exitOf(rank int, info *unix.Siginfo) result.Exit {
	const exited = 1 // CLD_EXITED
	child := (*struct {
		_                [3]int32
		_                [0]uintptr
		pid, uid, status int32
	})(unsafe.Pointer(info))
	if info.Code == exited {
		return result.Exit{Rank: rank, Status: int(child.status)}
	}
	signal := syscall.Signal(child.status)
	return result.Exit{Rank: rank, Signal: cmp.Or(unix.SignalName(signal), signal.String())}
}
