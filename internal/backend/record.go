package backend

import (
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model/timeline"
	"github.com/simrun/simrun/runtime/workload"
)

// Recorder keeps the timeline of one run, which then uses one thread. See [CheckRecording].
type Recorder struct {
	// Limit is the most records that the timeline keeps.
	Limit int
	// OnRow, if set, is given each row that has finished.
	OnRow func(*RecordedRow)
	// Forget empties the timeline after each row, so that Limit holds for each.
	Forget bool
	// Timeline is set by the run, unless it cannot build its machine.
	Timeline *timeline.Timeline
}

// RecordedRow is a row that has just finished. It is valid until the run goes on.
type RecordedRow struct {
	result.Row

	// Timeline holds the row as its latest.
	Timeline *timeline.Timeline
	Work     *workload.Row
	// Pairs lists who sent a counted message to whom, with repeats.
	Pairs [][2]int32
	// Links are those that carried anything in Elapsed, the time of all the row's iterations.
	Links   []result.Link
	Elapsed result.Time
}

// CheckRecording refuses a scenario whose runs leave no timeline, for the sake of what is named.
func CheckRecording(s *scenario.Scenario, what string) error {
	switch {
	case s.Backend == scenario.Real:
		return s.Errorf("backend", "%s needs the simulator's record of each core and link, which real hardware does not keep; use --backend sim or emu", what)
	case s.Cluster.LogGP != nil:
		return s.Errorf("cluster.loggp", "%s needs the fabric model's cores and links, which LogGP has not; remove the key", what)
	}
	return nil
}
