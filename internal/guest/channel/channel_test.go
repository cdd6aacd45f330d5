package channel

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
)

func TestOnlyTheJobsSecretAdmits(t *testing.T) {
	l, err := Listen()
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	good, other := wire.Hello.Append(nil, wire.Ticket{Secret: l.secret, Rank: 3}), l.secret
	other[15]++
	for name, packet := range map[string][]byte{
		"":             good,
		"wrong secret": wire.Hello.Append(nil, wire.Ticket{Secret: other, Rank: 3}),
		"no rank":      wire.Hello.Append(nil, wire.Ticket{Secret: l.secret, Rank: -5}),
		"too long":     append(good[:len(good):len(good)], make([]byte, wire.WordSize)...),
		"no hello":     wire.Devices.Append(nil, wire.None{}),
	} {
		fd, _ := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET, 0)
		if err := unix.Connect(fd, &unix.SockaddrUnix{Name: "@" + l.name}); err != nil {
			t.Fatal(err)
		}
		if _, err := unix.Write(fd, packet); err != nil {
			t.Fatal(err)
		}
		peer, err := l.Accept(nil)
		if peer == nil {
			t.Fatal(err)
		}
		if rank, err := peer.Hello(); (rank == 3 && err == nil) != (name == "") {
			t.Errorf("%q: rank %d, and %v", name, rank, err)
		}
		peer.Close()
		CloseAll(fd)
	}
}
