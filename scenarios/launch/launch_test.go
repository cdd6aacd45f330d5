package launch_test

import (
	"os"
	"runtime"
	"testing"

	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/launch"
)

var library = &mpi.Library{Programs: map[string]mpi.Program{"meet": mpi.Barrier}}

func TestMain(m *testing.M) {
	launch.Serve(library)
	os.Exit(m.Run())
}

func TestALibrarysProgramRunsOnEveryBackend(t *testing.T) {
	for _, backend := range []string{"sim", "emu", "real"} {
		t.Run(backend, func(t *testing.T) {
			if backend == "real" && runtime.GOOS != "linux" {
				t.Skip("the real backend needs Linux")
			}
			s, err := scenarios.Read("backend: " + backend + "\ncluster: {nodes: 1}\njob: {ranks: 2}\nworkload: [{op: program, name: meet}]")
			if err != nil {
				t.Fatal(err)
			}
			if launch.Check(s, launch.Options{}) == nil {
				t.Error("the scenario passes without the library")
			}
			options := launch.Options{Library: library}
			if err := launch.Check(s, options); err != nil {
				t.Fatal(err)
			}
			run := launch.Run(t.Context(), s, options)
			if !run.Passed() || len(run.Rows) != 1 || run.Rows[0].Ranks != 2 || run.Rows[0].Max <= 0 {
				t.Errorf("got %+v, with %q", run.Rows, run.Problems())
			}
		})
	}
}
