//go:build !(pmix && cgo)

package pmi

import "errors"

// PMIxCompiled reports whether this binary can load libpmix.
const PMIxCompiled = false

func connectPMIx() (Client, error) {
	return nil, errors.New("the launcher speaks PMIx, which is not compiled in: install libpmix's headers and run make build, or use srun --mpi=pmi2")
}
