package virtual

import (
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/mpi"
)

// auditPrograms reports whether the run is still well after a program.
func (v *simulation) auditPrograms() (ok bool) {
	v.run.Warn(v.Programs.Warnings()...)
	ledgers := make([]mpi.Ledger, v.Size())
	for rank := range ledgers {
		ledgers[rank] = v.Programs.Ledger(rank)
	}
	backend.AuditPrograms(v.run, ledgers)
	return v.run.Outcome == result.OutcomeOK
}
