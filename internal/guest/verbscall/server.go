// Package verbscall answers the calls of the drop-in libibverbs with the emulated devices,
// on a clock that follows the wall's.
package verbscall

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"testing/fstest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/internal/guest/channel"
	"github.com/simrun/simrun/sim"
)

// Config is what a server serves. Its functions are called with the server locked.
type Config struct {
	World  *hostemu.World
	Fabric *emu.Fabric
	// Start is the time at which the clock stands until a device is opened.
	Start sim.Time
	// Scratch is a private folder, for the ranks' views of their nodes.
	Scratch string
	// Keys is set for a job of MPI.
	Keys Keys
	// Warn is called once for each different warning.
	Warn func(string)
	// Delivered, if set, is told of each request that takes effect, with the two ranks.
	Delivered func(from, to int, d emu.Delivery)
}

// Server runs the model, and answers the processes of one job.
type Server struct {
	config       Config
	calls        *wire.Table[*session]
	listener     *channel.Listener
	poller, stop int

	// mutex guards the model and all below. Serve holds it except while it sleeps.
	mutex      sync.Mutex
	clock      clock
	sessions   map[int]*session // by socket
	userfaults map[int]*session // by userfaultfd
	rankOf     map[*emu.Library]int
	ranks      []rank
	lastHandle wire.Handle
	toWake     []*session    // those with news since they were last woken
	lifelines  []unix.PollFd // the lifelines of processes that have hung up
	reached    bool          // a process has looked for devices
	called     bool          // a process has made a call since Activity
	warn       func(string)
	views      map[string]fstest.MapFS // what each node's folder holds

	// Room for the request in hand and its reply.
	packet, reply []byte
	fds           []int
	sends         []verbs.SendWR
	completions   [wire.MostPolled]verbs.WC
}

// Listen returns a server that processes can already join.
func Listen(c Config) (*Server, error) {
	listener, err := channel.Listen()
	if err != nil {
		return nil, err
	}
	s := newServer(c)
	s.listener = listener
	var errs [2]error
	s.poller, errs[0] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	s.stop, errs[1] = unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err := cmp.Or(errs[0], errs[1], s.watch(listener.Socket), s.watch(s.stop)); err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot set up the emulator's socket: %w", err)
	}
	return s, nil
}

func newServer(c Config) *Server {
	s := &Server{
		config: c, poller: -1, calls: newTable(), stop: -1, clock: clock{machine: c.World.Machine(), now: c.Start},
		sessions: map[int]*session{}, userfaults: map[int]*session{}, rankOf: map[*emu.Library]int{}, ranks: make([]rank, c.World.Size()),
		warn: channel.WarnOnce(c.Warn), views: map[string]fstest.MapFS{}, packet: make([]byte, wire.PacketSize+1),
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
	return "SIMRUN_VERBS=" + s.listener.Ticket(rank)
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
	askForShortSlices()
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
			case fd == s.listener.Socket:
				if err := s.accept(); err != nil {
					return err
				}
			case s.userfaults[fd] != nil:
				s.userfaults[fd].mappings.readEvent()
			case s.sessions[fd] != nil:
				if err := s.sessions[fd].receive(); err != nil {
					return err
				}
			}
		}
		s.wake()
	}
}

// askForShortSlices gives the calling goroutine a thread of its own, and asks for short turns on a core.
// From Linux 6.12 such a thread goes ahead of processes that spin; it needs no privilege.
func askForShortSlices() {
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

// wake ends the naps of the polling threads that have news.
func (s *Server) wake() {
	for _, c := range s.toWake {
		c.hasNews = false
		if c.closed {
			continue
		}
		c.board.News.Add(1)
		if c.board.Asleep.Swap(0) != 0 {
			channel.Wake(&c.board.News)
		}
	}
	s.toWake = s.toWake[:0]
}

func (s *Server) accept() error {
	peer, err := s.listener.Accept(s.warn)
	if peer == nil {
		return err
	}
	s.sessions[peer.Socket] = s.newSession(peer)
	return s.watch(peer.Socket)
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
	for _, lifeline := range s.lifelines {
		channel.CloseAll(int(lifeline.Fd))
	}
	channel.CloseAll(s.poller, s.stop)
	s.listener.Close()
}
