package transport_test

import (
	"os"
	"strings"
	"testing"

	"github.com/simrun/simrun/hw/host"
	hostposix "github.com/simrun/simrun/hw/host/posix"
	shmposix "github.com/simrun/simrun/hw/shm/posix"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/transport"
)

// startReal starts two ranks of this process on real shared memory in a folder.
func startReal(dir string, above ...transport.Segment) (*transport.Session, error) {
	values := param.Must(param.New(transport.Params(), param.Set("transports", "shm")))
	job := &transport.Job{Settings: transport.ReadSettings(values), Segments: above}
	for rank := range 2 {
		job.Local = append(job.Local, transport.Hardware{Host: hostposix.New(), Memory: shmposix.New(shmposix.Config{Rank: rank, Dir: dir})})
	}
	return transport.Start(job)
}

// bounceByTurns runs a ping-pong on one thread.
func bounceByTurns(t testing.TB, s *transport.Session, size, messages int) {
	var players [2]pingpong
	for rank := range players {
		players[rank] = pingpong{endpoint: s.Ranks[rank].Endpoint, rank: rank, left: messages, sends: rank == 0, buf: host.Bytes(make([]byte, size))}
	}
	players[0].buf.Bytes()[size-1] = 42
	for finished := false; !finished; {
		finished = true
		for rank := range players {
			done, err := players[rank].Progress()
			finished = finished && done
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	if players[1].buf.Bytes()[size-1] != 42 {
		t.Errorf("the last of %d bytes did not arrive", size)
	}
}

func TestTwoJobsShareNothingAndLeaveNothing(t *testing.T) {
	dir := t.TempDir()
	first, err := startReal(dir)
	must(t, err)
	second, err := startReal(dir)
	must(t, err)
	_, err = second.Ranks[0].Endpoint.Send(0, 1, host.Tag{}, host.Bytes([]byte("astray")), host.Standard)
	must(t, err)
	for _, size := range []int{8, 5000, 1 << 20} {
		bounceByTurns(t, first, size, 40)
	}
	must(t, first.CheckBalance())
	if files, err := os.ReadDir(dir); len(files) > 0 || err != nil {
		t.Errorf("a killed job would leave %v, %v", files, err)
	}
	must(t, first.Close())
	must(t, second.Close())

	_, err = startReal(dir, transport.Segment{Name: strings.Repeat("n", 300), Size: 1})
	mentions(t, err, "too long")
}

// BenchmarkShmPath is the instructions of a message, as no cache line changes cores.
func BenchmarkShmPath(b *testing.B) {
	s, err := startReal(b.TempDir())
	must(b, err)
	b.ReportAllocs()
	b.ResetTimer()
	bounceByTurns(b, s, 8, b.N)
	must(b, s.Close())
}
