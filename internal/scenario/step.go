package scenario

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/schedule"
)

// Step is one entry of the workload. It gives a row of results for each size.
// A key whose default depends on the backend or the size is nil, 0 or "" when unset.
type Step struct {
	Op            Op                `yaml:"op" required:"true" help:"A collective, or pingpong (half a round trip), bandwidth, compute, goal, program, exec or mpirun."`
	Bytes         []int64           `yaml:"bytes" unit:"size" max:"1TiB" help:"The whole buffer for bcast, reduce, allreduce and the scans; one rank's block for the others. A range such as 1KiB..1MiB doubles. By default 8, or 0 where no data moves."`
	Algorithm     string            `yaml:"algorithm" default:"auto" help:"The collective's algorithm: a name, hierarchical, or auto."`
	Radix         []int             `yaml:"radix" maxlen:"64" min:"1" max:"16777216" help:"The radix, from 2, or the number of chains, from 1. A list gives one per round. By default the parameters decide."`
	Segment       int64             `yaml:"segment" unit:"size" help:"Cuts the message into pipelined pieces of this size. By default it goes whole."`
	Root          int               `yaml:"root" default:"0" help:"The root of bcast, reduce, gather and scatter."`
	Communicator  *Communicator     `yaml:"communicator" help:"Runs a collective on some of the ranks, as in {ranks: 8, nodes: 2}, while the others rest. By default on all."`
	Type          *datatype.Type    `yaml:"type" help:"Type of the elements. By default int32 if that divides the size, else uint8."`
	Reduce        datatype.Operator `yaml:"reduce" default:"sum" help:"The operator of a reduction."`
	Iterations    int               `yaml:"iterations" min:"1" max:"1000000000" help:"Timed repetitions. By default 1; on real, enough for a stable figure."`
	Warmup        *int              `yaml:"warmup" max:"1000000000" help:"Untimed repetitions before them. By default 0; on real, enough for a stable figure."`
	Sync          Sync              `yaml:"sync" choices:"aligned,barrier,none" help:"What parts the iterations. With aligned each starts on all ranks at once, on an idle fabric; barrier is a benchmark's untimed one, which ranks leave unevenly. By default aligned for collectives with data, else none."`
	Data          Data              `yaml:"data" choices:"verify,none" help:"Whether payloads are carried and checked, or only sizes move (sim). By default verify while that is cheap."`
	Pairs         [][2]int          `yaml:"pairs" help:"The ranks that take part in pingpong or bandwidth, as [[0, 1], [2, 3]]. By default ranks 0 and 1."`
	Window        int               `yaml:"window" min:"1" max:"65536" default:"64" help:"Sends before each reply of bandwidth."`
	Bidirectional bool              `yaml:"bidirectional" help:"Both ranks of a pair send a window at once, with no reply."`
	Time          host.Time         `yaml:"time" help:"How long compute takes."`
	File          string            `yaml:"file" path:"true" help:"The GOAL schedule that goal replays."`
	Name          string            `yaml:"name" help:"The registered rank function that program runs."`
	Command       []string          `yaml:"command" help:"What exec or mpirun runs, in the scenario's folder: a program and its arguments. Commands separated by \":\" go to rank 0, rank 1 and so on, and the last to all further ranks."`
	WaitPort      int               `yaml:"wait_port" max:"65535" help:"Under exec, the other ranks start once rank 0 listens on this port, of TCP or of librdmacm."`
	Verbs         bool              `yaml:"verbs" help:"Under mpirun, put Open MPI on UCX and the emulated verbs devices. The job then follows the wall clock, as under exec, and job.compute plays no part."`

	// Dir is the folder in which Command runs.
	Dir string `yaml:"-"`
	// Straggle makes the last rank begin the warm-up so much later than the others.
	Straggle host.Time `yaml:"-"`
}

// Op is what a step does: the name of a collective, or one of the constants.
type Op string

// The ops that are not collectives.
const (
	Pingpong  Op = "pingpong"
	Bandwidth Op = "bandwidth"
	Compute   Op = "compute"
	Goal      Op = "goal"
	Program   Op = "program"
	Exec      Op = "exec"
	MPIRun    Op = "mpirun"
)

// Collective returns the collective that o names, if it names one.
func (o Op) Collective() (schedule.Op, bool) {
	for _, op := range schedule.Ops() {
		if op.String() == string(o) {
			return op, true
		}
	}
	return 0, false
}

// Auto is the algorithm of a step that names none.
const Auto = "auto"

// Sync is what parts the iterations of a step.
type Sync string

// The ways to part iterations.
const (
	SyncAligned Sync = "aligned"
	SyncBarrier Sync = "barrier"
	SyncNone    Sync = "none"
)

// Data is whether payloads move.
type Data string

// The ways to treat payloads.
const (
	DataVerify Data = "verify"
	DataNone   Data = "none"
)

// TypeFor returns the type of the elements at one of the step's sizes.
func (s *Step) TypeFor(bytes int64) datatype.Type {
	switch {
	case s.Type != nil:
		return *s.Type
	case bytes%datatype.Int32.Size() == 0:
		return datatype.Int32
	}
	return datatype.Uint8
}

// Synced reports whether anything parts the iterations. Unless Sync names a barrier, they are then aligned.
func (s *Step) Synced() bool {
	if s.Sync != "" {
		return s.Sync != SyncNone
	}
	op, ok := s.Op.Collective()
	return ok && op != schedule.Barrier
}
