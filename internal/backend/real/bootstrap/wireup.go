package bootstrap

import (
	"context"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// wireup is where the ranks of a launcher connect to rank 0.
type wireup struct {
	rank, size int
	listener   net.Listener // rank 0's
	network    string
	addresses  []string
	// The coordinator proves itself with the greeting, and a rank with the password. At a Unix
	// socket both are empty, and the kernel vouches for the user instead.
	greeting, password string
}

// helloTimeout bounds one attempt to connect.
const helloTimeout = 10 * time.Second

func (m wireup) connect(ctx context.Context) (*Member, *Coordinator, error) {
	if m.rank != 0 {
		conn, err := m.dialRoot(ctx)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot reach rank 0: %w", err)
		}
		return newMember(conn, m.rank, m.size), nil, nil
	}
	conns, err := m.acceptRanks(ctx)
	if err != nil {
		return nil, nil, err
	}
	var own net.Conn
	conns[0], own = net.Pipe()
	return newMember(own, 0, m.size), newCoordinator(conns), nil
}

type arrival struct {
	conn net.Conn
	rank int
	err  error
}

// deliver hands over a connection, unless nobody wants it any more.
func deliver(ctx context.Context, to chan<- arrival, a arrival) {
	select {
	case to <- a:
	case <-ctx.Done():
		if a.conn != nil {
			_ = a.conn.Close()
		}
	}
}

func (m wireup) acceptRanks(ctx context.Context) ([]net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer func() { _ = m.listener.Close() }()
	arrivals := make(chan arrival)
	go func() {
		for {
			conn, err := m.listener.Accept()
			if err != nil {
				deliver(ctx, arrivals, arrival{err: err})
				return
			}
			go func() {
				if rank, err := m.admit(conn); err != nil {
					_ = conn.Close()
				} else {
					deliver(ctx, arrivals, arrival{conn: conn, rank: rank})
				}
			}()
		}
	}()
	conns := make([]net.Conn, m.size)
	for missing := m.size - 1; missing > 0; {
		var a arrival
		select {
		case a = <-arrivals:
		case <-ctx.Done():
			a.err = context.Cause(ctx)
		}
		switch {
		case a.err != nil:
			for _, conn := range conns {
				if conn != nil {
					_ = conn.Close()
				}
			}
			return nil, fmt.Errorf("rank %d has not connected to rank 0 (%d missing in all): %w", 1+slices.Index(conns[1:], nil), missing, a.err)
		case conns[a.rank] != nil:
			_ = a.conn.Close()
		default:
			conns[a.rank] = a.conn
			missing--
		}
	}
	return conns, nil
}

func (m wireup) admit(conn net.Conn) (int, error) {
	if err := errors.Join(conn.SetDeadline(time.Now().Add(helloTimeout)), sameUser(conn), say(conn, m.greeting)); err != nil {
		return 0, err
	}
	if err := expect(conn, m.password); err != nil {
		return 0, err
	}
	var rank int32
	if err := binary.Read(conn, binary.LittleEndian, &rank); err != nil || rank < 1 || int(rank) >= m.size {
		return 0, errors.Join(errors.New("no rank of this job"), err)
	}
	return int(rank), conn.SetDeadline(time.Time{})
}

// dialRoot tries all of rank 0's addresses at once, as some may lead nowhere from here.
func (m wireup) dialRoot(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	arrivals := make(chan arrival)
	for _, address := range m.addresses {
		go func() {
			conn, err := m.dial(ctx, address)
			deliver(ctx, arrivals, arrival{conn: conn, err: err})
		}()
	}
	var failures []error
	for range m.addresses {
		select {
		case a := <-arrivals:
			if a.err == nil {
				return a.conn, errors.Join(say(a.conn, m.password), binary.Write(a.conn, binary.LittleEndian, int32(m.rank)), a.conn.SetDeadline(time.Time{}))
			}
			failures = append(failures, a.err)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return nil, errors.Join(failures...)
}

func (m wireup) dial(ctx context.Context, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: helloTimeout}
	conn, err := dialer.DialContext(ctx, m.network, address)
	// Nothing says when rank 0 has made its Unix socket.
	for m.network == "unix" && err != nil && ctx.Err() == nil {
		time.Sleep(5 * time.Millisecond)
		conn, err = dialer.DialContext(ctx, m.network, address)
	}
	if err != nil {
		return nil, err
	}
	if err := errors.Join(conn.SetDeadline(time.Now().Add(helloTimeout)), sameUser(conn), expect(conn, m.greeting)); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", address, err), conn.Close())
	}
	return conn, nil
}

func say(conn net.Conn, word string) error {
	_, err := io.WriteString(conn, word)
	return err
}

func expect(conn net.Conn, word string) error {
	heard := make([]byte, len(word))
	if _, err := io.ReadFull(conn, heard); err != nil {
		return err
	}
	if subtle.ConstantTimeCompare(heard, []byte(word)) != 1 {
		return errors.New("the other end is no part of this job")
	}
	return nil
}

// sameUser checks who is at the other end of a Unix socket.
func sameUser(conn net.Conn) error {
	local, ok := conn.(*net.UnixConn)
	if !ok {
		return nil
	}
	raw, err := local.SyscallConn()
	if err != nil {
		return err
	}
	err = errors.New("the other end belongs to another user")
	controlErr := raw.Control(func(fd uintptr) {
		if peer, credErr := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); credErr == nil && int(peer.Uid) == os.Geteuid() {
			err = nil
		}
	})
	return errors.Join(err, controlErr)
}
