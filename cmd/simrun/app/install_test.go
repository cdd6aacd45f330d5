//go:build devices

package app

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/devicetest"
)

// install runs a command in the checkout, which puts simrun into $1, a new folder.
func install(t *testing.T, line string) (dir string) {
	devicetest.Need(t, "go", "make", "mpicc", "ibv_rc_pingpong")
	dir = t.TempDir()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", line, "sh", dir)
	cmd.Dir = checkout
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return dir
}

// doTheThreeJobs uses an installed simrun from an empty home.
func doTheThreeJobs(t *testing.T, simrun, solverSource string) {
	home := t.TempDir()
	writeFile(t, filepath.Join(home, "solver.c"), readFile(t, solverSource))
	shell(t, home, "mpicc solver.c -o solver", 0)
	for line, want := range map[string]string{
		"run radix-sweep": "* best",
		"exec two-nodes -- ibv_rc_pingpong -c -n 10 -p {port} : ibv_rc_pingpong -c -n 10 -p {port} localhost": "10 iters in",
		"mpirun two-nodes -- ./solver": "after 100 steps",
	} {
		if printed := shell(t, home, simrun+" "+line, 0); !strings.Contains(printed, want) {
			t.Errorf("%s printed\n%s", line, printed)
		}
	}
}

func TestGoInstallGivesASimrunThatCompilesItsLibraries(t *testing.T) {
	t.Parallel()
	dir := install(t, `GOBIN="$1" go install -tags= ./cmd/simrun`)
	doTheThreeJobs(t, dir+"/simrun", checkout+"/examples/mpi/solver.c")
}

func TestTheArchiveRunsAnywhereWithNoCompiler(t *testing.T) {
	t.Parallel()
	dir := install(t, `make dist DIST="$1"`)
	shell(t, dir, "tar -xzf simrun-*.tar.gz --strip-components=1", 0)
	doTheThreeJobs(t, "CC=false "+dir+"/bin/simrun", dir+"/share/doc/simrun/examples/mpi/solver.c")
	// A crash exits with 2 as well, so the message counts.
	const refusal = "ulimit -v 1048576; bin/simrun run one-node --set cluster.nodes=1000000000000 2>&1"
	for range 20 {
		if printed := shell(t, dir, refusal, 2); !strings.Contains(printed, "is too large; the limit is") {
			t.Fatalf("with 1 GiB of addresses it printed\n%.500s", printed)
		}
	}
	for _, name := range []string{"lib/simrun/mpi/libsimrun-mpi.so", "share/doc/simrun/docs/start/tune.md", "share/bash-completion/completions/simrun"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Size() == 0 {
			t.Errorf("%s is missing or empty: %v", name, err)
		}
	}
}
