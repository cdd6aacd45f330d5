// Package channel is simrun's end of the socket on which a drop-in library makes its calls.
//
// The socket is an abstract one, which no network reaches and which leaves no file. It admits
// only its own user's processes, and only with the job's secret. Unlike an inherited
// descriptor, that survives wrappers which close what they do not know.
package channel

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
)

// Listener admits the processes of one job. Neither it nor they ever block.
type Listener struct {
	// Socket is readable when a process waits to be accepted.
	Socket int

	name   string
	secret [16]byte
}

// Listen returns a listener that processes can already reach.
func Listen() (*Listener, error) {
	l := &Listener{name: "simrun-" + rand.Text()}
	_, _ = rand.Read(l.secret[:]) // it never fails
	var err error
	l.Socket, err = unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err == nil {
		err = errors.Join(unix.Bind(l.Socket, &unix.SockaddrUnix{Name: "@" + l.name}), unix.Listen(l.Socket, unix.SOMAXCONN))
	}
	if err != nil {
		l.Close()
		return nil, fmt.Errorf("cannot set up the emulator's socket: %w", err)
	}
	return l, nil
}

// Ticket returns the text with which a process joins as part of a rank.
func (l *Listener) Ticket(rank int) string { return fmt.Sprintf("%s:%d:%x", l.name, rank, l.secret) }

// Close admits no more.
func (l *Listener) Close() { CloseAll(l.Socket) }

// Accept returns the next process, which has yet to say hello. It returns nil if there is
// none, or only another user's.
func (l *Listener) Accept(warn func(string)) (*Peer, error) {
	fd, _, err := unix.Accept4(l.Socket, unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.ECONNABORTED) || errors.Is(err, unix.EINTR) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("the emulator cannot admit another process: %w", err)
	}
	who, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || int(who.Uid) != os.Geteuid() {
		CloseAll(fd)
		return nil, nil //nolint:nilerr // only that process is turned away
	}
	return &Peer{Socket: fd, Lifeline: -1, Memory: &Memory{pid: int(who.Pid), file: -1, warn: warn}, listener: l}, nil
}

// Peer is one process.
type Peer struct {
	Socket int
	// Lifeline is a pipe, or -1. The process has arranged to be killed when it is closed.
	Lifeline int
	Memory   *Memory
	// Page is shared with the process, once it is welcome.
	Page []byte

	listener *Listener
}

// Hello reads the process's first packet, and returns the rank that it has a ticket for.
// The error is EAGAIN if the packet has yet to come.
func (p *Peer) Hello() (rank int, err error) {
	packet := make([]byte, 2*wire.Size[wire.Ticket]())
	control := make([]byte, unix.CmsgSpace(4))
	n, controlled, _, _, err := unix.Recvmsg(p.Socket, packet, control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return 0, err
	}
	messages, _ := unix.ParseSocketControlMessage(control[:controlled])
	for i := range messages {
		fds, _ := unix.ParseUnixRights(&messages[i])
		for _, fd := range fds {
			p.Memory.adopt(fd)
		}
	}
	var hello struct {
		Op wire.Op
		wire.Ticket
	}
	in := wire.Reader{Rest: packet[:n]}
	if !wire.Read(&in, &hello) || len(in.Rest) > 0 || hello.Op != wire.Hello.Op || hello.Rank < 0 ||
		subtle.ConstantTimeCompare(hello.Secret[:], p.listener.secret[:]) != 1 {
		return 0, wire.ErrMalformed
	}
	return hello.Rank, nil
}

// Welcome answers the hello, with a page of that size. The page is sealed, so that it cannot vanish.
func (p *Peer) Welcome(pageSize int) error {
	file, err := unix.MemfdCreate("simrun", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return err
	}
	defer CloseAll(file)
	if err := unix.Ftruncate(file, int64(pageSize)); err != nil {
		return err
	}
	if _, err := unix.FcntlInt(uintptr(file), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL); err != nil {
		return err
	}
	if p.Page, err = unix.Mmap(file, 0, pageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		return err
	}
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return err
	}
	defer CloseAll(pipe[0])
	p.Lifeline = pipe[1]
	return p.Reply(make([]byte, wire.WordSize), file, pipe[0])
}

// Reply sends a packet with descriptors. It fails for a process that does not read its replies.
func (p *Peer) Reply(packet []byte, fds ...int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	return unix.Sendmsg(p.Socket, packet, rights, nil, unix.MSG_NOSIGNAL)
}

// Close kills the process, unless its lifeline has been taken, and releases all.
func (p *Peer) Close() {
	// The lifeline goes first, so that the process sees nothing else fail.
	CloseAll(p.Lifeline, p.Socket, p.Memory.file)
	if p.Page != nil {
		_ = unix.Munmap(p.Page)
	}
}

// CloseAll closes descriptors through which nothing is left to write, and skips -1.
func CloseAll(fds ...int) {
	for _, fd := range fds {
		if fd >= 0 {
			_ = unix.Close(fd)
		}
	}
}
