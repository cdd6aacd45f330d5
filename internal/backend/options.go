// Package backend holds what all runs share, whatever lies beneath the runtime: the job
// and its tasks, the refusal of work that cannot finish, and the diagnosis of failures.
// The backends themselves are virtual (sim and emu) and real.
package backend

import (
	"os"
	"time"

	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/sim"
)

// Options are how to run a scenario. None changes a simulated time.
type Options struct {
	// Threads is how many cores one simulation may use; 0 is 1.
	Threads int
	// PerRank and Traffic ask for each rank's time and each pair's messages.
	PerRank, Traffic bool
	// Counters asks for the counters of the devices, ports and links.
	Counters bool
	// Timeout bounds the wall-clock time of a run. It is what ends a stall on real hardware.
	Timeout time.Duration
	// Force runs work that is estimated to take too long or too much memory.
	Force bool
	// Library holds a user's programs and algorithms. It may be nil.
	Library *mpi.Library
	// Recorder, if set, is given the timeline of the run. It serves one run.
	Recorder *Recorder
	// Probe, if set, bounds a simulation without faults, and is told its cost. It serves one run.
	Probe *Probe

	// CPUs, if set, makes a real run's ranks children of this process on those CPUs, even under a launcher.
	CPUs []int
	// RowTime, if set, is how long a real run times a row whose step gives no iterations.
	RowTime time.Duration
	// Once keeps a real run from measuring a disturbed row again, for a caller that repeats rows itself.
	Once bool

	// The rest concerns the steps exec and mpirun.
	Streams Streams
	// Grace is how long the other ranks may go on once one has failed; 0 is [DefaultGrace].
	Grace time.Duration
	// Profile, if set, is given the collectives of a program under mpirun, as a workload.
	Profile func(workload []byte)
}

// DefaultGrace lets peers of a failed rank report what they saw.
const DefaultGrace = 2 * time.Second

// Streams connects the ranks' processes to the user.
type Streams struct {
	// Rank 0 reads In, where nil is empty. Without Out and Err, the result gets the end of what the ranks write.
	In, Out, Err *os.File
	// Warn, if set, is told of each warning that must not wait for the result, which has it too.
	Warn func(string)
}

// Probe is for a caller that only wants a time if it is short enough.
type Probe struct {
	// Limit is the virtual time at which the run is given up, and GivenUp says that it was.
	Limit   sim.Time
	GivenUp bool
	// Events is how many the run has fired.
	Events int64
}
