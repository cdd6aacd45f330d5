// Package backend holds what all runs share, whatever lies beneath the runtime: the job
// and its tasks, the refusal of work that cannot finish, and the diagnosis of failures.
// The backends themselves are virtual (sim and emu) and real.
package backend

import (
	"time"

	"github.com/simrun/simrun/runtime/mpi"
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
}
