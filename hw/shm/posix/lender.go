package posix

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// lendTimeout bounds one exchange with a lender.
const lendTimeout = 10 * time.Second

// lender holds a rank's files open, and passes one to any process of the same user
// that knows its secret. Its socket is in the abstract namespace, so it is no file.
type lender struct {
	name     [16]byte
	listener *net.UnixListener // nil if the host allows none; only /proc serves then
	serving  sync.WaitGroup

	mu    sync.Mutex
	files map[secret]*os.File
}

func lenderAddress(name [16]byte) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("@simrun-shm-%x", name)}
}

func newLender() *lender {
	l := &lender{files: map[secret]*os.File{}}
	_, _ = rand.Read(l.name[:]) // never fails
	if listener, err := net.ListenUnix("unix", lenderAddress(l.name)); err == nil {
		l.listener = listener
		l.serving.Go(l.serve)
	}
	return l
}

func (l *lender) offer(s secret, file *os.File) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files[s] = file
}

func (l *lender) serve() {
	for {
		conn, err := l.listener.AcceptUnix()
		if err != nil {
			return
		}
		l.lend(conn)
		_ = conn.Close()
	}
}

// lend answers one request. It refuses by saying nothing, which the borrower reports.
func (l *lender) lend(conn *net.UnixConn) {
	peer, err := peerOf(conn)
	if err != nil || int(peer.Uid) != os.Geteuid() || conn.SetDeadline(time.Now().Add(lendTimeout)) != nil {
		return
	}
	var s secret
	if _, err := io.ReadFull(conn, s[:]); err != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if file := l.files[s]; file != nil {
		_, _, _ = conn.WriteMsgUnix([]byte{0}, unix.UnixRights(int(file.Fd())), nil)
	}
}

func (l *lender) close() (err error) {
	if l.listener != nil {
		err = l.listener.Close()
		l.serving.Wait()
	}
	for _, file := range l.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

// borrow gets a file from a lender, and the lender's process id as it is seen from here.
func borrow(name [16]byte, s secret) (file *os.File, pid int, err error) {
	conn, err := net.DialUnix("unix", nil, lenderAddress(name))
	if err != nil {
		return nil, 0, cause(err)
	}
	defer func() { _ = conn.Close() }()
	peer, err := peerOf(conn)
	if err != nil {
		return nil, 0, err
	}
	if err := conn.SetDeadline(time.Now().Add(lendTimeout)); err != nil {
		return nil, 0, err
	}
	if _, err := conn.Write(s[:]); err != nil {
		return nil, 0, err
	}
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, 0, errors.New("its owner does not answer")
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:max(n, 0)]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return os.NewFile(uintptr(fds[0]), "segment"), int(peer.Pid), nil
		}
	}
	return nil, 0, errors.New("its owner refuses")
}

func peerOf(conn *net.UnixConn) (peer *unix.Ucred, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	controlErr := raw.Control(func(fd uintptr) {
		peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	return peer, errors.Join(controlErr, err)
}
