package verbscall

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
)

// session is one process. It has no library until it has said hello.
type session struct {
	*Server

	socket   int
	lifeline int // the process has arranged to be killed when this is closed
	rank     int
	serial   int
	library  *emu.Library
	memory   space
	board    *board
	stirred  bool
	closed   bool
	objects  map[handle]*object
	holders  map[io.Closer]*object // by the emulation's object
}

// errMalformed ends a session: the library never sends what it is returned for.
var errMalformed = errors.New("malformed request")

func (s *Server) newSession(socket, pid int) *session {
	return &session{
		Server: s, socket: socket, lifeline: -1, rank: -1, memory: space{pid: pid, file: -1, warn: s.warn},
		objects: map[handle]*object{}, holders: map[io.Closer]*object{},
	}
}

// receive answers one packet. Its error is the model's: a process's own only ends its session.
func (c *session) receive() error {
	n, err := c.read()
	switch {
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
		return nil
	case err != nil || n == 0:
		c.spare()
		c.close(fmt.Sprintf("a process of rank %d ended at %v", c.rank, c.clock.now))
		return nil
	}
	greeted := c.library != nil
	if err := c.answer(c.packet[:n]); err != nil {
		if greeted {
			c.warn(fmt.Sprintf("a process of rank %d sent a %v, and is ended", c.rank, err))
		}
		c.cutOff()
		return nil
	}
	if !greeted {
		defer closeAll(c.reply.fds...)
	}
	// Once it has its reply, the process may take our core and spin on it.
	if err := c.clock.settle(); err != nil || c.closed {
		return err
	}
	c.wake()
	var rights []byte
	if len(c.reply.fds) > 0 {
		rights = unix.UnixRights(c.reply.fds...)
	}
	// The socket never blocks: a process that does not read its replies is dropped.
	if unix.Sendmsg(c.socket, c.reply.packet, rights, nil, unix.MSG_NOSIGNAL) != nil {
		c.cutOff()
	}
	return nil
}

// spare keeps the lifeline of a process that has hung up, until it has dropped that too:
// it may be halfway through an exec.
func (c *session) spare() {
	if c.lifeline >= 0 {
		c.spared, c.lifeline = append(c.spared, unix.PollFd{Fd: int32(c.lifeline)}), -1
	}
	_, _ = unix.Poll(c.spared, 0) // or else next time
	c.spared = slices.DeleteFunc(c.spared, func(p unix.PollFd) bool {
		if p.Revents != 0 {
			closeAll(int(p.Fd))
		}
		return p.Revents != 0
	})
}

func (c *session) cutOff() {
	c.close(fmt.Sprintf("a process of rank %d was cut off at %v", c.rank, c.clock.now))
}

// read takes a packet. Only the first may bring a descriptor, which is the process's memory.
func (c *session) read() (int, error) {
	if c.library != nil {
		return unix.Read(c.socket, c.packet)
	}
	control := make([]byte, unix.CmsgSpace(4))
	n, controlled, _, _, err := unix.Recvmsg(c.socket, c.packet, control, unix.MSG_CMSG_CLOEXEC)
	messages, _ := unix.ParseSocketControlMessage(control[:controlled])
	for i := range messages {
		fds, _ := unix.ParseUnixRights(&messages[i])
		for _, fd := range fds {
			if c.memory.file < 0 && inProc(fd) {
				c.memory.file = fd
			} else {
				closeAll(fd)
			}
		}
	}
	return n, err
}

func inProc(fd int) bool {
	var system unix.Statfs_t
	return unix.Fstatfs(fd, &system) == nil && system.Type == unix.PROC_SUPER_MAGIC
}

// answer puts the reply to a packet in c.reply, or returns an error if it deserves none.
func (c *session) answer(packet []byte) error {
	c.reply.reset()
	r := request{rest: packet}
	o := op(r.word())
	if r.short || len(packet) > packetSize || (o == opHello) != (c.library == nil) {
		return errMalformed
	}
	err := c.dispatch(o, &r)
	if errors.Is(err, errMalformed) {
		return err
	}
	if err != nil {
		binary.NativeEndian.PutUint64(c.reply.packet, uint64(c.errno(err)))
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

func (c *session) hello(r *request) error {
	version, secret, rank := r.word(), [2]uint64{r.word(), r.word()}, r.word()
	wrong := secret[0] ^ c.secret[0] | (secret[1] ^ c.secret[1])
	if !r.whole() || version != Protocol || wrong != 0 || rank >= uint64(len(c.ranks)) || c.ranks[rank].killed {
		return errMalformed
	}
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return err
	}
	board, file, err := newBoard()
	if err != nil {
		closeAll(pipe[:]...)
		return err
	}
	c.rank, c.serial, c.board, c.lifeline = int(rank), len(c.rankOf), board, pipe[1]
	c.library = c.config.Fabric.Attach(emu.Owner{Core: &c.config.World.Host(c.rank).Core, Notify: c.notice})
	c.rankOf[c.library] = c.rank
	c.reply.fds = append(c.reply.fds, file, pipe[0])
	return nil
}

// notice passes on what has happened to the process.
func (c *session) notice(n emu.Notice) {
	switch {
	case n.CQ != nil:
		if o := c.holders[n.CQ]; o != nil {
			c.board.count(o.handle).Add(1)
		}
	case n.Channel != nil:
		c.holders[n.Channel].ring()
	case n.Context != nil:
		c.holders[n.Context].ring()
	}
	if !c.stirred {
		c.stirred, c.Server.stirred = true, append(c.Server.stirred, c)
	}
}

// close makes the process look dead to its peers, and kills it if it is not.
func (c *session) close(cause string) {
	if c.library != nil {
		c.library.Kill(cause)
		c.board.close()
	}
	// The lifeline goes first, so that the process sees nothing else fail.
	closeAll(c.lifeline)
	for _, o := range c.objects {
		c.forget(o)
	}
	// A child that is being started may hold a copy of the socket, which would keep it watched.
	_ = unix.EpollCtl(c.poller, unix.EPOLL_CTL_DEL, c.socket, nil)
	closeAll(c.socket, c.memory.file)
	delete(c.sessions, c.socket)
	c.closed, c.board, c.objects, c.holders = true, nil, nil, nil
}
