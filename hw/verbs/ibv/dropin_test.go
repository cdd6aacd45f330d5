//go:build devices && verbs && cgo

package ibv_test

import (
	"os"
	"testing"

	"github.com/simrun/simrun/hw/verbs/ibv"
	"github.com/simrun/simrun/hw/verbs/internal/verbstest"
)

func TestConformanceAsRank(t *testing.T) {
	if os.Getenv("SIMRUN_VERBS") == "" {
		t.Skip("TestExec in cmd/simrun runs this under simrun exec")
	}
	verbstest.Conform(t, verbstest.OnLibrary(made(ibv.Load())), nil)
}
