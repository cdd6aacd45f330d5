//go:build linux

// Package mpicall runs the processes of an unmodified MPI program in virtual time. Each is a
// rank of the model whose sends and receives go to the rank's tagged endpoint.
//
// A process runs only between an answer from simrun and its next batch of calls. The kernel
// takes that batch when it reaches the rank's clock, and waits for it if need be. So many
// processes may run at once, on any number of cores, and yet their calls take effect in one order.
package mpicall

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/hw/host"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/internal/guest/channel"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/sim"
)

// Config is the job that a server runs.
type Config struct {
	Slots []scenario.Slot
	// Start starts a rank's process, and Program names it. The server is told of its end by Exited.
	Start   func(Process) error
	Program func(rank int) string
	// App gives a rank's MPI_APPNUM.
	App func(rank int) int
	// Out and Err take what the ranks write, by whole lines in the order of virtual time.
	Out, Err *os.File
	// Scratch is a folder for the MPI library's files.
	Scratch    string
	EagerLimit int64
	PollLimit  int64
	// Grace is how long a process may stay silent once another has failed.
	Grace time.Duration
	// Stalled is called while the kernel waits for a process, and gives an error once all are blocked for good.
	Stalled func() error
	Warn    func(string)
	// Mark, if set, is told when a rank enters an MPI call, and with no name when it leaves it.
	Mark func(rank int, call string, at sim.Time)
}

// Process is what a rank's process needs from the server.
type Process struct {
	Rank int
	Host *hostemu.Host
	// Ticket is the entry of the environment with which it joins.
	Ticket string
	// Local lists the ranks of its node.
	Local []int
	// PMI is its end of a socket that speaks PMI-1.
	Out, Err, PMI *os.File
}

// Server is a [workload.Application] whose ranks are processes.
type Server struct {
	config Config
	ctx    context.Context
	calls  *wire.Table[*rank]
	world  *hostemu.World
	ranks  []rank
	keys   *keyStore

	started, fenced int // ranks
	immediates      immediates
	buffers         bufferPool
	warn            func(string)
	exits           []result.Exit
	refused         bool
	graceOver       bool // a process has outlasted the grace
	reply           []byte
	chunk           [64 << 10]byte // of a rank's output

	listener *channel.Listener
	stop     int // an eventfd that ends admit
	helpers  sync.WaitGroup
	failed   atomic.Bool // some process has ended badly
	peers    []*channel.Peer
}

// Listen returns a server that starts its processes when the run begins. It stops waiting for them when ctx ends.
func Listen(ctx context.Context, c Config) (*Server, error) {
	listener, err := channel.Listen()
	if err != nil {
		return nil, err
	}
	stop, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		listener.Close()
		return nil, err
	}
	s := newServer(ctx, c)
	s.listener, s.stop = listener, stop
	s.helpers.Go(s.admit)
	return s, nil
}

func newServer(ctx context.Context, c Config) *Server {
	s := &Server{
		config: c, ctx: ctx, calls: newTable(), ranks: make([]rank, len(c.Slots)), keys: newKeyStore(c.Slots, c.App, c.Scratch),
		immediates: immediates{}, warn: channel.WarnOnce(c.Warn),
	}
	for id := range s.ranks {
		s.ranks[id].server = s
		s.ranks[id].signals = make(chan signal, mostSignals)
		s.ranks[id].id = id
	}
	return s
}

// admit gives each process that says hello to its rank.
func (s *Server) admit() {
	watched := []unix.PollFd{{Fd: int32(s.stop), Events: unix.POLLIN}, {Fd: int32(s.listener.Socket), Events: unix.POLLIN}}
	ungreeted := map[int32]*channel.Peer{}
	for watched[0].Revents == 0 {
		peer, err := s.listener.Accept(s.warn)
		if err != nil {
			s.notifyAll(signal{failure: err})
			return
		}
		if peer != nil {
			s.peers = append(s.peers, peer)
			ungreeted[int32(peer.Socket)] = peer
			watched = append(watched, unix.PollFd{Fd: int32(peer.Socket), Events: unix.POLLIN})
		}
		_, _ = unix.Poll(watched, -1) // or else next time round
		watched = slices.DeleteFunc(watched, func(p unix.PollFd) bool { return p.Revents != 0 && ungreeted[p.Fd] != nil && s.greet(ungreeted[p.Fd]) })
	}
}

// greet reports whether it is done with a process.
func (s *Server) greet(peer *channel.Peer) bool {
	id, err := peer.Hello()
	switch {
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
		return false
	case err != nil || id >= len(s.ranks):
		_ = unix.Shutdown(peer.Socket, unix.SHUT_RDWR) // it may be gone already
	default:
		if err := peer.Welcome(mailboxSize); err != nil {
			s.ranks[id].notify(signal{failure: fmt.Errorf("cannot admit its process: %w", err)})
		} else {
			s.ranks[id].notify(signal{joined: peer})
		}
	}
	return true
}

func (s *Server) notifyAll(news signal) {
	for id := range s.ranks {
		s.ranks[id].notify(news)
	}
}

// Exited tells of the end of a rank's process. Any goroutine may call it, until Close.
func (s *Server) Exited(exit result.Exit) {
	if exit.Failed() {
		s.failed.Store(true)
	}
	s.ranks[exit.Rank].notify(signal{exit: &exit})
}

// startAhead is how many processes load while the kernel waits for an earlier one.
const startAhead = 4

// start starts the processes up to a little beyond a rank's.
func (s *Server) start(id int) error {
	for ; s.started < min(id+startAhead, len(s.ranks)); s.started++ {
		if err := s.ranks[s.started].start(); err != nil {
			return fmt.Errorf("cannot start rank %d: %w", s.started, err)
		}
	}
	return nil
}

// Begin implements [workload.Application].
func (s *Server) Begin(on *coll.Rank, _ bool) {
	r := &s.ranks[on.ID()]
	r.host = on.Host().(*hostemu.Host)
	r.Rank = on
	s.world = r.host.World()
}

// Progress implements [workload.Application]. A rank is done when its process has ended.
func (s *Server) Progress(on *coll.Rank) (done bool, err error) { return s.ranks[on.ID()].progress() }

// Waits implements [workload.Application]. [Server.Conclude] has the better words.
func (s *Server) Waits(*coll.Rank) []host.Wait { return nil }

// Close releases all. The processes must have been ended.
func (s *Server) Close() {
	_, _ = unix.Write(s.stop, binary.NativeEndian.AppendUint64(nil, 1)) // it is far from full
	for id := range s.ranks {
		s.ranks[id].close()
	}
	s.helpers.Wait()
	for _, peer := range s.peers {
		peer.Close()
	}
	s.listener.Close()
	channel.CloseAll(s.stop)
}
