package verbscall

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/internal/guest/channel"
)

// session is one process. It has no library until it has said hello.
type session struct {
	*Server
	*channel.Peer

	rank     int
	serial   int
	library  *emu.Library
	board    *wire.Board
	hasNews  bool // it is in toWake
	closed   bool
	objects  map[wire.Handle]*object
	objectOf map[io.Closer]*object // by the emulation's object
	mappings mappings
}

func (s *Server) newSession(peer *channel.Peer) *session {
	return &session{Server: s, Peer: peer, rank: -1, mappings: mappings{fd: -1}, objects: map[wire.Handle]*object{}, objectOf: map[io.Closer]*object{}}
}

func (c *session) readHello() {
	rank, err := c.Hello()
	switch {
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
		return
	case err != nil || rank >= len(c.ranks) || c.ranks[rank].killed:
		c.disconnect()
		return
	}
	if err := c.Welcome(int(unsafe.Sizeof(*c.board))); err != nil {
		c.disconnect()
		return
	}
	c.join(rank, (*wire.Board)(unsafe.Pointer(&c.Page[0])))
}

func (c *session) join(rank int, board *wire.Board) {
	c.rank, c.serial, c.board = rank, len(c.rankOf), board
	c.library = c.config.Fabric.Attach(emu.Owner{Core: &c.config.World.Host(rank).Core, Notify: c.notice, Misuse: c.misuse})
	c.rankOf[c.library] = rank
}

// receive answers one packet. Its error is the model's: a process's own only ends its session.
func (c *session) receive() error {
	if c.library == nil {
		c.readHello()
		return nil
	}
	n, err := unix.Read(c.Socket, c.packet)
	switch {
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
		return nil
	case err != nil || n == 0:
		c.keepLifeline()
		c.close(fmt.Sprintf("a process of rank %d ended at %v", c.rank, c.clock.now))
		return nil
	}
	if err := c.answer(c.packet[:n]); err != nil {
		c.warn(fmt.Sprintf("a process of rank %d sent a %v, and is ended", c.rank, err))
		c.disconnect()
		return nil
	}
	// Once it has its reply, the process may take our core and spin on it.
	if err := c.clock.settle(); err != nil || c.closed {
		return err
	}
	c.wake()
	if c.Reply(c.reply, c.fds...) != nil {
		c.disconnect()
	}
	return nil
}

// keepLifeline keeps the lifeline of a process that has hung up, until it has dropped that too:
// it may be halfway through an exec.
func (c *session) keepLifeline() {
	if c.Lifeline >= 0 {
		c.lifelines = append(c.lifelines, unix.PollFd{Fd: int32(c.Lifeline)})
		c.Lifeline = -1
	}
	_, _ = unix.Poll(c.lifelines, 0) // or else next time
	c.lifelines = slices.DeleteFunc(c.lifelines, func(p unix.PollFd) bool {
		if p.Revents != 0 {
			channel.CloseAll(int(p.Fd))
		}
		return p.Revents != 0
	})
}

func (c *session) disconnect() {
	c.close(fmt.Sprintf("a process of rank %d was cut off at %v", c.rank, c.clock.now))
}

// answer puts the reply to a packet in c.reply, or returns an error if it deserves none.
func (c *session) answer(packet []byte) (err error) {
	if len(packet) > wire.PacketSize {
		return wire.ErrMalformed
	}
	c.fds, c.called = c.fds[:0], true
	c.reply, err = c.calls.Answer(c, &wire.Reader{Rest: packet}, binary.NativeEndian.AppendUint64(c.reply[:0], 0))
	if errors.Is(err, wire.ErrMalformed) {
		return err
	}
	if err != nil {
		binary.NativeEndian.PutUint64(c.reply, uint64(c.errno(err)))
	} else if op := wire.Op(binary.NativeEndian.Uint64(packet)); op != wire.Close.Op && op != wire.CloseCM.Op {
		c.ranks[c.rank].refusal = "" // the program has gone on, so that was a probe
	}
	return nil
}

// errno also keeps the cause, which C has no way to return.
func (c *session) errno(err error) unix.Errno {
	if refusal, ok := errors.AsType[*verbs.Error](err); ok {
		switch refusal.Errno {
		case unix.EOPNOTSUPP:
			c.warn(refusal.Error())
		case unix.ENODATA: // an empty entry of the GID table
		default:
			c.ranks[c.rank].refusal = refusal.Error()
		}
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	return unix.EIO
}

func (c *session) completionCount(queue *object) *atomic.Uint32 {
	return &c.board.Completions[queue.handle%wire.BoardQueues]
}

// notice passes on what has happened to the process.
func (c *session) notice(n emu.Notice) {
	switch {
	case n.CQ != nil:
		if o := c.objectOf[n.CQ]; o != nil {
			c.completionCount(o).Add(1)
		}
	case n.Channel != nil:
		c.objectOf[n.Channel].updateReadable()
	case n.Context != nil:
		c.objectOf[n.Context].updateReadable()
	}
	if !c.hasNews {
		c.hasNews = true
		c.toWake = append(c.toWake, c)
	}
}

// close makes the process look dead to its peers, and kills it if it is not.
func (c *session) close(cause string) {
	if c.library != nil {
		c.library.Kill(cause)
	}
	// A child that is being started may hold a copy of the socket, which would keep it watched.
	_ = unix.EpollCtl(c.poller, unix.EPOLL_CTL_DEL, c.Socket, nil)
	c.Peer.Close()
	c.dropUserfault()
	c.mappings.regions = nil
	for _, o := range c.objects {
		c.forget(o)
	}
	delete(c.sessions, c.Socket)
	c.closed, c.board, c.objects, c.objectOf = true, nil, nil, nil
}
