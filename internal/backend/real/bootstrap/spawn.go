package bootstrap

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/host/posix"
)

// rankVariable tells a new process that it is a rank, as in "3 of 8, early".
const (
	rankVariable = "SIMRUN_REAL_RANK"
	rankFormat   = "%d of %d, %s"
)

// EntryPoint is a point in the life of a process at which it may turn into a rank.
type EntryPoint string

// The entry points.
const (
	// Early is before main.
	Early EntryPoint = "early"
	// Late is once main has set up the user's own programs and algorithms.
	Late EntryPoint = "late"
)

// ProcGroup is ranks that are children of this process.
type ProcGroup struct {
	*Coordinator

	children []*exec.Cmd
	reaped   sync.WaitGroup
}

// Spawn starts this program again for each rank, with the given arguments. The kernel
// kills the ranks if this process ends first. What they print goes to standard error.
func Spawn(ranks int, entry EntryPoint, args, env []string) (*ProcGroup, error) {
	g := &ProcGroup{}
	var conns []net.Conn
	var err error
	for rank := 0; rank < ranks && err == nil; rank++ {
		cmd := &exec.Cmd{
			Path: executable(), Args: args, Stdout: os.Stderr, Stderr: os.Stderr,
			Env:         append(env[:len(env):len(env)], rankVariable+"="+fmt.Sprintf(rankFormat, rank, ranks, entry)),
			SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
		}
		var conn net.Conn
		if conn, err = g.start(cmd); err != nil {
			err = fmt.Errorf("cannot start rank %d: %w", rank, err)
		} else {
			conns = append(conns, conn)
		}
	}
	g.Coordinator = newCoordinator(conns)
	if err != nil {
		g.Close(0)
		return nil, err
	}
	return g, nil
}

// executable prefers the program's name, which ps shows, unless that file has been replaced.
func executable() string {
	const self = "/proc/self/exe"
	name, _ := os.Executable()
	named, err := os.Stat(name)
	if running, selfErr := os.Stat(self); err == nil && selfErr == nil && os.SameFile(named, running) {
		return name
	}
	return self
}

func socketPair() (ours net.Conn, theirs *os.File, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	theirs = os.NewFile(uintptr(ends[1]), "coordinator")
	if ours, err = adopt(ends[0]); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// adopt replaces a socket's descriptor with a connection that children do not inherit.
func adopt(fd int) (net.Conn, error) {
	file := os.NewFile(uintptr(fd), "coordinator")
	conn, err := net.FileConn(file)
	return conn, errors.Join(err, file.Close())
}

func (g *ProcGroup) start(cmd *exec.Cmd) (net.Conn, error) {
	conn, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	cmd.ExtraFiles = []*os.File{theirs}
	err = posix.StartChild(cmd, &g.reaped, func() { _ = cmd.Wait() }) // Ending reads the status
	_ = theirs.Close()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	g.children = append(g.children, cmd)
	return conn, nil
}

// Close gives the ranks some time to exit, kills those that have not, and waits for all.
func (g *ProcGroup) Close(wait time.Duration) {
	g.close()
	killer := time.AfterFunc(wait, func() {
		for _, child := range g.children {
			_ = child.Process.Kill() // most have ended
		}
	})
	defer killer.Stop()
	g.reaped.Wait()
}

// Ending says, after Close, how a rank's process ended, as in "process 81, signal: killed".
func (g *ProcGroup) Ending(rank int) string {
	child := g.children[rank]
	return fmt.Sprintf("process %d, %v", child.Process.Pid, child.ProcessState)
}

// Spawned returns this process's connection to the coordinator if [Spawn] started it to become
// a rank at that point, and otherwise nil.
func Spawned(entry EntryPoint) (*Member, error) {
	var rank, size int
	var wanted EntryPoint
	if _, err := fmt.Sscanf(os.Getenv(rankVariable), rankFormat, &rank, &size, &wanted); err != nil || wanted != entry {
		return nil, nil
	}
	// An interrupt from the terminal is for the parent, which then stops the ranks in order.
	signal.Ignore(os.Interrupt)
	conn, err := adopt(3)
	err = errors.Join(err, os.Unsetenv(rankVariable))
	if err != nil {
		return nil, fmt.Errorf("%s is set, but this process was not started as a rank: %w", rankVariable, err)
	}
	return newMember(conn, rank, size), nil
}
