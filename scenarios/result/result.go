// Package result names what launch.Run and simtest return.
package result

import "github.com/simrun/simrun/internal/scenario/result"

type (
	// Run is the result of one run. Passed says whether it went as its scenario expects.
	Run = result.Run
	// Row is the measurement of one step at one size.
	Row = result.Row
	// Time is a time of a row, in picoseconds.
	Time = result.Time
	// Error is one cause of a failure, with the ranks that met it.
	Error = result.Error
	// Outcome is how a run ended.
	Outcome = result.Outcome
)

// The outcomes.
const (
	OutcomeOK    = result.OutcomeOK
	OutcomeError = result.OutcomeError
	// OutcomeStall means that some rank still waited when nothing more could happen.
	OutcomeStall = result.OutcomeStall
)
