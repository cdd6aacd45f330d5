//go:build linux

package guest

import (
	"fmt"
	"slices"

	"github.com/simrun/simrun/internal/guest/procgroup"
)

// openMPIEnv returns what Open MPI's launcher tells a rank. Local lists the ranks of its node.
func (g *job) openMPIEnv(rank int, local []int) []string {
	return []string{
		"PMIX_NAMESPACE=simrun",
		fmt.Sprint("PMIX_RANK=", rank),
		fmt.Sprint("OMPI_COMM_WORLD_RANK=", rank),
		fmt.Sprint("OMPI_COMM_WORLD_SIZE=", g.Size()),
		fmt.Sprint("OMPI_COMM_WORLD_LOCAL_RANK=", slices.Index(local, rank)),
		fmt.Sprint("OMPI_COMM_WORLD_LOCAL_SIZE=", len(local)),
	}
}

// hydraEnv is the same for MPICH's.
func (g *job) hydraEnv(rank int, local []int) []string {
	return []string{
		fmt.Sprint("PMI_FD=", procgroup.FirstExtraFD),
		fmt.Sprint("PMI_RANK=", rank),
		fmt.Sprint("PMI_SIZE=", g.Size()),
		fmt.Sprint("MPI_LOCALRANKID=", slices.Index(local, rank)),
		fmt.Sprint("MPI_LOCALNRANKS=", len(local)),
	}
}
