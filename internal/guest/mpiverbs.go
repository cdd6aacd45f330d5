//go:build linux

package guest

import (
	"github.com/simrun/simrun/internal/scenario/result"
)

// overUCX is what leads Open MPI 4 and 5 to simrun's PMIx, and to UCX alone. A user's own setting wins.
var overUCX = [][2]string{
	{"OMPI_MCA_pml", "ucx"}, {"OMPI_MCA_btl", "self"}, {"OMPI_MCA_mtl", "^ofi,psm,psm2"},
	// It otherwise takes UCX only for the transports of Mellanox's own library.
	{"OMPI_MCA_opal_common_ucx_tls", "any"}, {"OMPI_MCA_opal_common_ucx_devices", "any"},
	{"OMPI_MCA_osc", "^pt2pt"}, // Debian's settings exclude ucx too, which leaves nothing for windows
	{"UCX_TLS", "^tcp"},
	{"OMPI_MCA_schizo", "^orte,slurm,flux,alps,jsm,singularity"}, {"OMPI_MCA_ess", "pmi"}, {"OMPI_MCA_pmix", "^s1,s2,cray,flux,isolated"},
	{"OMPI_MCA_mpi_yield_when_idle", "1"}, // ranks may outnumber this machine's cores
}

// launcherEnv returns what leads a rank of Open MPI onto UCX.
func (e *execution) launcherEnv(rank int) []string {
	env := e.openMPIEnv(rank, e.keys.Neighbours(rank))
	for _, setting := range overUCX {
		if e.getenv(setting[0]) == "" {
			env = append(env, setting[0]+"="+setting[1])
		}
	}
	return env
}

// checkJoined fails a job whose ranks have each run alone.
func (e *execution) checkJoined() {
	if e.run.Outcome == result.OutcomeOK && !e.server.Fenced() {
		e.run.Outcome = result.OutcomeError
		e.run.Errors = []result.Error{{Message: "no rank joined the job; on verbs, mpirun needs an Open MPI that loads libpmix and has UCX"}}
	}
}
