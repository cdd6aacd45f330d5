//go:build devices

package app

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/simrun/simrun/internal/devicetest"
)

// TestAProfiledProgramGainsWhatTunePredicts takes the steps of docs/faster.md.
func TestAProfiledProgramGainsWhatTunePredicts(t *testing.T) {
	devicetest.Need(t, "mpicc")
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(checkout, "examples/mpi"))); err != nil {
		t.Fatal(err)
	}
	figure := func(pattern, printed string) float64 {
		found := regexp.MustCompile(pattern).FindStringSubmatch(printed)
		if found == nil {
			t.Fatalf("no %q in\n%s", pattern, printed)
		}
		micros, _ := strconv.ParseFloat(found[1], 64)
		return micros
	}
	const mpirun, took = "simrun mpirun site.yaml --compute none --profile calls.yaml -- ./solver 1000 2>&1", `took (\S+) µs`
	shell(t, dir, "mpicc -O2 solver.c -o solver && echo '{cluster: {preset: ib-edr, nodes: 4}, job: {ranks_per_node: 12}}' > site.yaml", 0)
	before := figure(took, shell(t, dir, mpirun, 0))
	forecast := shell(t, dir, "simrun tune site.yaml --profile calls.yaml --for ompi-4.1 --out solver.rules", 0)
	after := figure(took, shell(t, dir, "simrun export solver.rules --to ompi-4.1 --out tuned && . tuned/env.sh && "+mpirun, 0))
	least := figure(`expect (\d+) µs`, forecast)
	most := figure(`and (\d+) µs`, forecast)
	if after < least || after > most || after > before/1.05 {
		t.Errorf("the program went from %.0f to %.0f µs, and the forecast was %.0f to %.0f", before, after, least, most)
	}
}
