// Package verbscall lets unmodified programs use the emulated verbs devices. It holds the C
// source of a libibverbs.so.1 that forwards every call, and the [Server] that answers.
//
// The server listens on an abstract Unix socket, which no network reaches and which leaves
// no file. It admits only its own user's processes, and only with the job's secret. Unlike
// an inherited descriptor, that survives wrappers which close what they do not know.
package verbscall

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/sim"
)

// Config is what a server serves. Its functions are called with the server locked.
type Config struct {
	World  *hostemu.World
	Fabric *emu.Fabric
	// Warn is called once for each different warning.
	Warn func(string)
	// Delivered, if set, is told of each request that takes effect, with the two ranks.
	Delivered func(from, to int, d emu.Delivery)
}

// Server runs the model, and answers the processes of one job.
type Server struct {
	config Config
	name   string
	secret [2]uint64

	poller, listener, stop int

	// mutex guards the model and all below. Serve holds it except while it sleeps.
	mutex      sync.Mutex
	clock      clock
	sessions   map[int]*session // by socket
	rankOf     map[*emu.Library]int
	ranks      []rank
	lastHandle handle
	stirred    []*session    // those with news since they were last woken
	spared     []unix.PollFd // the lifelines of processes that have hung up
	warned     map[string]bool
	packet     []byte
	reply      reply
	batch
}

// rank is what outlives a rank's processes.
type rank struct {
	killed bool
	// failure is its first failed completion, and refusal its last refused call.
	failure, refusal string
}

// Listen returns a server that processes can already join.
func Listen(c Config) (*Server, error) {
	s := newServer(c)
	var random [3 * wordSize]byte
	_, _ = rand.Read(random[:]) // it never fails
	s.name = fmt.Sprintf("simrun-%x", random[:wordSize])
	s.secret = [2]uint64{binary.NativeEndian.Uint64(random[wordSize:]), binary.NativeEndian.Uint64(random[2*wordSize:])}
	var errs [3]error
	s.poller, errs[0] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	s.listener, errs[1] = unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	s.stop, errs[2] = unix.Eventfd(0, unix.EFD_CLOEXEC)
	err := errors.Join(errs[:]...)
	if err == nil {
		err = errors.Join(unix.Bind(s.listener, &unix.SockaddrUnix{Name: "@" + s.name}),
			unix.Listen(s.listener, unix.SOMAXCONN), s.watch(s.listener), s.watch(s.stop))
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot set up the emulator's socket: %w", err)
	}
	return s, nil
}

func newServer(c Config) *Server {
	s := &Server{
		config: c, poller: -1, listener: -1, stop: -1, clock: clock{machine: c.World.Machine()},
		sessions: map[int]*session{}, rankOf: map[*emu.Library]int{}, ranks: make([]rank, c.World.Size()),
		warned: map[string]bool{}, packet: make([]byte, packetSize+1), batch: newBatch(),
	}
	if c.Delivered != nil {
		c.Fabric.Observe = func(d emu.Delivery) { c.Delivered(s.rankOf[d.From], s.rankOf[d.To], d) }
	}
	return s
}

func (s *Server) watch(fd int) error {
	return unix.EpollCtl(s.poller, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
}

// Ticket returns the entry of the environment with which a process joins as part of a rank.
func (s *Server) Ticket(rank int) string {
	return fmt.Sprintf("SIMRUN_VERBS=%s:%x:%x:%d", s.name, s.secret[0], s.secret[1], rank)
}

// Serve works until Stop. Give it a goroutine of its own.
func (s *Server) Serve() (err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	defer func() {
		// The job's processes must still be ended in order.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic in the emulator at %v: %v", s.clock.now, cause)
		}
	}()
	hurry()
	ready := make([]unix.EpollEvent, 64)
	for {
		n, err := s.sleep(ready)
		if err == nil {
			err = s.clock.step(time.Now())
		}
		if err != nil {
			return err
		}
		s.wake()
		for _, e := range ready[:n] {
			switch fd := int(e.Fd); {
			case fd == s.stop:
				return nil
			case fd == s.listener:
				if err := s.accept(); err != nil {
					return err
				}
			case s.sessions[fd] != nil:
				if err := s.sessions[fd].receive(); err != nil {
					return err
				}
			}
		}
		s.wake()
	}
}

// hurry gives the calling goroutine a thread of its own, and asks for short turns on a core.
// From Linux 6.12 such a thread goes ahead of processes that spin; it needs no privilege.
func hurry() {
	runtime.LockOSThread()
	if attr, err := unix.SchedGetAttr(0, 0); err == nil {
		attr.Runtime = uint64(100 * time.Microsecond)
		_ = unix.SchedSetAttr(0, attr, 0) // only a hint
	}
}

// shortestSleep is the wait below which the kernel's timers cost more than spinning.
const shortestSleep = 20 * time.Microsecond

// sleep waits for a request or the next event, and returns how many sockets are ready.
func (s *Server) sleep(ready []unix.EpollEvent) (n int, err error) {
	rest, limited := s.clock.rest(time.Now())
	s.mutex.Unlock()
	defer s.mutex.Lock()
	if !limited {
		n, err = unix.EpollWait(s.poller, ready, -1)
	} else {
		if rest > shortestSleep { // epoll_wait counts in milliseconds
			limit := unix.NsecToTimespec(rest.Nanoseconds())
			_, _ = unix.Ppoll([]unix.PollFd{{Fd: int32(s.poller), Events: unix.POLLIN}}, &limit, nil) // waking early is harmless
		}
		n, err = unix.EpollWait(s.poller, ready, 0)
	}
	if errors.Is(err, unix.EINTR) {
		return 0, nil
	}
	return n, err
}

func (s *Server) wake() {
	for _, c := range s.stirred {
		if c.stirred = false; c.board != nil {
			c.board.wake()
		}
	}
	s.stirred = s.stirred[:0]
}

func (s *Server) accept() error {
	fd, _, err := unix.Accept4(s.listener, unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.ECONNABORTED) || errors.Is(err, unix.EINTR) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("the emulator cannot admit another process: %w", err)
	}
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || int(peer.Uid) != os.Geteuid() || s.watch(fd) != nil {
		closeAll(fd)
		return nil //nolint:nilerr // only that process is turned away
	}
	s.sessions[fd] = s.newSession(fd, int(peer.Pid))
	return nil
}

// mostWarnings bounds what processes can make the server remember.
const mostWarnings = 256

func (s *Server) warn(text string) {
	if !s.warned[text] && len(s.warned) < mostWarnings {
		s.warned[text] = true
		s.config.Warn(text)
	}
}

// Kill ends the processes of a rank that have joined, and admits no more. It is for a
// fault, and so must be called from one of the model's events.
func (s *Server) Kill(rank int) {
	s.ranks[rank].killed = true
	for _, c := range s.inOrder() {
		if c.rank == rank {
			c.close(fmt.Sprintf("rank %d was killed", rank))
		}
	}
}

// Diagnosis returns what the emulator knows of why a rank failed or waits.
func (s *Server) Diagnosis(rank int) (facts []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if r := s.ranks[rank]; r.failure != "" {
		facts = append(facts, r.failure)
	} else if r.refusal != "" {
		facts = append(facts, "the last call refused was "+r.refusal)
	}
	for _, c := range s.inOrder() {
		if c.rank == rank {
			facts = append(facts, c.library.Waits()...)
		}
	}
	return facts
}

// Do calls f while the model stands still, with the virtual time.
func (s *Server) Do(f func(now sim.Time)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	f(s.clock.now)
}

// inOrder returns the sessions that have joined, oldest first.
func (s *Server) inOrder() []*session {
	joined := slices.DeleteFunc(slices.Collect(maps.Values(s.sessions)), func(c *session) bool { return c.library == nil })
	slices.SortFunc(joined, func(a, b *session) int { return cmp.Compare(a.serial, b.serial) })
	return joined
}

// Stop makes Serve return.
func (s *Server) Stop() { _, _ = unix.Write(s.stop, binary.NativeEndian.AppendUint64(nil, 1)) }

// Close kills the processes that are still joined, and releases all. Serve must not be running.
func (s *Server) Close() {
	for _, c := range s.sessions {
		c.close("the job has ended")
	}
	for _, lifeline := range s.spared {
		closeAll(int(lifeline.Fd))
	}
	closeAll(s.poller, s.listener, s.stop)
}
