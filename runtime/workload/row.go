// Package workload is the benchmark that scenarios run: it repeats one operation,
// times it as the OSU benchmarks do, and checks its data. A rank is a state machine
// of a few words, with no stack of its own.
package workload

import (
	"fmt"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/schedule"
)

// Kind is what a row repeats.
type Kind uint8

// The kinds of row.
const (
	Collective Kind = iota
	Pingpong
	Bandwidth
	Compute
	Scripted
	Program
)

// Sync is what parts the iterations of a row.
type Sync uint8

const (
	// BackToBack begins each iteration as the rank ends the last.
	BackToBack Sync = iota
	// Barrier puts an untimed barrier between iterations, as the OSU benchmarks do.
	Barrier
	// Aligned holds each iteration until [Runner.Release], so that whoever drives the
	// ranks can start it on all of them at once.
	Aligned
)

// Application is a user's program, which drives the rank itself while it runs.
type Application interface {
	// Begin starts it once on a rank. Counted says whether its messages count.
	Begin(rank *coll.Rank, counted bool)
	// Progress is [host.Program.Progress], until it is done.
	Progress(rank *coll.Rank) (done bool, err error)
	// Waits lists what it waits for that the rank's endpoint does not know of.
	Waits(rank *coll.Rank) []host.Wait
}

// Spec describes one operation at one size.
type Spec struct {
	Kind Kind
	// Request needs no Reducer. Pingpong and bandwidth use its Bytes and SizesOnly.
	Request  coll.Request
	Type     datatype.Type
	Operator datatype.Operator
	Pairs    [][2]int
	Window   int
	// Bidirectional makes both ranks of a pair send a window, and neither reply.
	Bidirectional bool
	Time          host.Time
	Script        Script
	Application   Application

	Iterations, Warmup int
	Sync               Sync
	// Straggle makes the last rank begin so much later than the others.
	Straggle host.Time
	// CheckLast checks only the last of iterations that run back to back. Where checking
	// takes time, it would otherwise be part of a partner's wait.
	CheckLast bool
}

// Row is what the ranks share while they run a Spec.
type Row struct {
	// OnIteration, if set, hears when a [Row.Spanned] rank entered and left each timed
	// iteration of a row that is not [BackToBack]. It may be called from several threads.
	OnIteration func(iteration int, in, out host.Time)
	// OnCall, if set, is called as a rank enters and leaves each iteration. Those of the
	// warm-up count up to -1.
	OnCall func(rank, iteration int, entering bool)

	spec     Spec
	size     int
	solitary bool // no rank waits for another
	plan     *coll.Plan
	barrier  *coll.Plan // between iterations
	partners map[int32]partner
	parts    []Part   // of a script, by rank
	data     *dataset // nil if only sizes move
	// The ranks that have no buffers of their own share these.
	root, others     arguments
	barrierArguments coll.Arguments
}

// arguments are those of a rank's calls, whose messages count only once they are timed.
type arguments struct{ warmup, timed coll.Arguments }

func newArguments(in, out host.Buffer) arguments {
	return arguments{coll.Arguments{In: in, Out: out, Blocking: true}, coll.Arguments{In: in, Out: out, Blocking: true, Counted: true}}
}

// sizedArguments returns those of the root of a job of that size, or of any other rank.
func (s *Spec) sizedArguments(ranks int, root bool) arguments {
	in, out := 1, 1
	if s.Kind != Pingpong && s.Kind != Bandwidth {
		in, out = blocks(s.Request.Op, ranks, root)
	}
	return newArguments(host.Sized(int64(in)*s.Request.Bytes), host.Sized(int64(out)*s.Request.Bytes))
}

type partner struct {
	rank          int32
	paired, leads bool
}

// NewRow plans a spec for the world. Its errors are those of [coll.Group.Plan].
func NewRow(world *coll.Group, spec Spec) (*Row, error) {
	row := &Row{spec: spec, size: world.Size(), solitary: spec.Kind == Compute || world.Size() == 1}
	request := &row.spec.Request
	request.Elem = spec.Type.Size()
	var err error
	if spec.Kind == Collective && request.Op.Reduces() {
		request.Reducer, err = datatype.NewReducer(spec.Type, spec.Operator)
		if err != nil {
			return nil, &coll.RequestError{Field: "reduce", Cause: err.Error()}
		}
	}
	switch spec.Kind {
	case Collective:
		row.plan, err = world.Plan(*request)
	case Pingpong, Bandwidth:
		err = row.pairUp()
	case Scripted:
		row.size = spec.Script.Ranks()
		row.parts = make([]Part, row.size)
	case Compute, Program:
	}
	if err == nil && spec.Sync == Barrier {
		// It is Open MPI's: how unevenly ranks leave it is part of every figure that a benchmark reports.
		row.barrier, err = world.Plan(coll.Request{Op: schedule.Barrier, Algorithm: coll.OpenMPIBarrier(world.Size())})
	}
	if err != nil {
		return nil, err
	}
	row.root, row.others = spec.sizedArguments(row.size, true), spec.sizedArguments(row.size, false)
	row.barrierArguments.Blocking = true
	if !request.SizesOnly && spec.HasPayload() {
		row.data = newDataset(&row.spec, row.size)
	}
	return row, nil
}

// Starts returns how often the ranks are started together in a row.
func (s *Spec) Starts() int {
	if s.Sync == Aligned {
		return s.Warmup + s.Iterations
	}
	return 1
}

// HasPayload reports whether the operation carries data.
func (s *Spec) HasPayload() bool {
	return s.Kind != Compute && s.Kind != Scripted && s.Kind != Program && (s.Kind != Collective || s.Request.Op != schedule.Barrier)
}

// Streams returns how many ranks send windows in a bandwidth row.
func (s *Spec) Streams() int {
	if s.Bidirectional {
		return 2 * len(s.Pairs)
	}
	return len(s.Pairs)
}

func (row *Row) pairUp() error {
	row.partners = map[int32]partner{}
	for _, pair := range row.spec.Pairs {
		for side, rank := range pair {
			if _, taken := row.partners[int32(rank)]; taken || rank < 0 || rank >= row.size {
				return &coll.RequestError{Field: "pairs", Cause: fmt.Sprintf("rank %d cannot be in a pair: each of the ranks 0 to %d can be in one", rank, row.size-1)}
			}
			row.partners[int32(rank)] = partner{rank: int32(pair[1-side]), paired: true, leads: side == 0}
		}
	}
	return nil
}

// Spec returns what the row runs.
func (row *Row) Spec() *Spec { return &row.spec }

// Plan returns the plan of a collective, and nil for any other row.
func (row *Row) Plan() *coll.Plan { return row.plan }

// Verifies reports whether payloads are carried and checked.
func (row *Row) Verifies() bool { return row.data != nil }

// Messages estimates how many messages the row sends in all, timed or not.
func (row *Row) Messages() float64 {
	s := &row.spec
	var each float64
	switch s.Kind {
	case Collective:
		each = row.plan.Messages()
	case Pingpong:
		each = float64(2 * len(s.Pairs))
	case Bandwidth:
		each = float64((s.Window + 1) * s.Streams())
	case Scripted:
		each = float64(s.Script.Messages())
	case Compute, Program:
	}
	repeats := float64(s.Warmup + s.Iterations)
	if row.barrier != nil {
		return each*repeats + row.barrier.Messages()*(repeats-1)
	}
	return each * repeats
}

// Payload returns the bytes in the buffers of all ranks of a job of that size.
func (s *Spec) Payload(ranks int) float64 {
	if !s.HasPayload() {
		return 0
	}
	if s.Kind != Collective {
		return float64(4*len(s.Pairs)) * float64(s.Request.Bytes)
	}
	rootIn, rootOut := blocks(s.Request.Op, ranks, true)
	in, out := blocks(s.Request.Op, ranks, false)
	return (float64(rootIn+rootOut) + float64(ranks-1)*float64(in+out)) * float64(s.Request.Bytes)
}

// blocks returns how many times a request's Bytes a rank's buffers hold.
func blocks(op schedule.Op, ranks int, root bool) (in, out int) {
	atRoot := 0
	if root {
		atRoot = 1
	}
	switch op {
	case schedule.Barrier:
		return 0, 0
	case schedule.Bcast:
		return 0, 1
	case schedule.Reduce:
		return 1, atRoot
	case schedule.Allgather:
		return 1, ranks
	case schedule.Alltoall:
		return ranks, ranks
	case schedule.Gather:
		return 1, ranks * atRoot
	case schedule.Scatter:
		return ranks * atRoot, 1
	case schedule.ReduceScatter:
		return ranks, 1
	default:
		return 1, 1
	}
}
