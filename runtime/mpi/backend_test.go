package mpi_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/schedule"
)

// portable is the library that the ranks of the real backend know too.
func portable() *mpi.Library {
	return &mpi.Library{
		Algorithms: []*schedule.Algorithm{{Op: schedule.Bcast, Name: "backwards", Round: relay}},
		Programs: map[string]mpi.Program{
			"tour":    tour,
			"chatter": chatter,
			"two_roots": func(c *mpi.Comm) error {
				return mpi.Bcast(c.Using(mpi.Choice{Algorithm: "linear"}), []int{0}, c.Rank())
			},
			"two_sizes": func(c *mpi.Comm) error {
				return errors.Join(mpi.Bcast(c, make([]byte, 1023), 0), mpi.Bcast(c, make([]byte, 1024), 0))
			},
			"fails": func(c *mpi.Comm) error {
				if c.Rank() == 1 {
					panic(errors.New("no luck"))
				}
				return mpi.Barrier(c)
			},
		},
	}
}

// tour goes through every part of the API.
func tour(world *mpi.Comm) error {
	me, ranks := world.Rank(), world.Size()
	large := make([]affine, 20_000)
	request := mpi.Irecv(world, large, mpi.AnySource, 1)
	must(mpi.Ssend(world, input(me, 0, len(large)), (me+1)%ranks, 1))
	for done := false; !done; world.Compute(mpi.Microsecond) {
		done, _, _ = request.Test()
	}
	same(large, input((me+ranks-1)%ranks, 0, len(large))...)
	must(mpi.Send(world, []int{me}, (me+1)%ranks, 2))
	got(mpi.Recv(world, []int{0}, got(mpi.Probe(world, mpi.AnySource, mpi.AnyTag)).Source, 2))

	part := got(world.Split(me/3, -me))
	for _, c := range []*mpi.Comm{world, part} {
		for _, op := range schedule.Ops() {
			exercise{op: op, root: c.Size() - 1, count: 700, repeats: 2}.run(c)
			exercise{op: op, count: 3, repeats: 1, ordered: true, unequal: op.Blockwise()}.run(c)
		}
	}
	exercise{op: schedule.Bcast, choice: mpi.Choice{Algorithm: "backwards"}, count: 5, repeats: 1}.run(world)
	return part.Free()
}

// chatter has neighbours trade bursts that overfill a ring. They mix messages that fit a slot
// with longer ones, tags out of order, and receives that are too short.
func chatter(world *mpi.Comm) error {
	c := got(world.Split(0, -world.Rank()))
	peer, random := c.Rank()^1, rand.New(rand.NewPCG(1, 2))
	for burst := range 300 {
		sizes := series(1+random.IntN(40), func(int) int { return [...]int{0, 1, 8, 24, 25, 900}[random.IntN(6)] })
		message := func(i int) []byte { return series(sizes[i], func(at int) byte { return byte(burst + i + at) }) }
		tags, room := 1+random.IntN(2), [...]int{8, 24, 1000}[random.IntN(3)]
		if burst%2 == c.Rank()%2 {
			for i := range sizes {
				must(mpi.Send(c, message(i), peer, i%tags))
			}
			continue
		}
		for tag := tags - 1; tag >= 0; tag-- {
			for i := tag; i < len(sizes); i += tags {
				buf, fits := make([]byte, room), min(room, sizes[i])
				status, err := mpi.Recv(c, buf, peer, tag)
				if status != (mpi.Status{Source: peer, Tag: tag, Bytes: int64(sizes[i])}) || errors.Is(err, mpi.ErrTruncated) != (fits < sizes[i]) {
					return fmt.Errorf("burst %d, message %d of %d bytes: %+v, with error %q", burst, i, sizes[i], status, fmt.Sprint(err))
				}
				same(buf[:fits], message(i)[:fits]...)
			}
		}
	}
	return c.Free()
}

func TestProgramsRunOnEveryBackend(t *testing.T) {
	t.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
	messages := map[string]int64{}
	for _, on := range []string{"sim", "emu", "real"} {
		run := func(nodes int, program string) *result.Run {
			s, err := scenario.Read(fmt.Sprintf(`
backend: %s
cluster: {nodes: %d}
job: {ranks_per_node: 4}
params: {coll.hierarchy: [node, network]}
workload: [{op: program, name: %s}]`, on, nodes, program))
			if err != nil {
				t.Fatal(err)
			}
			return launch.Run(t.Context(), s, backend.Options{Library: portable()})
		}
		t.Run(on, func(t *testing.T) {
			toured := run(1, "tour")
			expect(t, toured, result.OutcomeOK, "")
			if len(toured.Rows) == 1 {
				messages[on] = toured.Rows[0].Messages
			}
			if on != "real" {
				expect(t, run(3, "tour"), result.OutcomeOK, "")
			}
			expect(t, run(1, "chatter"), result.OutcomeOK, "")
			expect(t, run(1, "two_roots"), result.OutcomeError, "ranks 0 and 1 disagree on collective 1")
			expect(t, run(1, "fails"), result.OutcomeError, `rank 1: program fails failed at \S+ us: panic: no luck`)
		})
	}
	if messages["emu"] != messages["sim"] || messages["real"] != messages["sim"] {
		t.Errorf("the backends send different numbers of messages: %v", messages)
	}
}
