//go:build devices

package export_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/simrun/simrun/internal/devicetest"
	"github.com/simrun/simrun/internal/export"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/launch"
	"github.com/simrun/simrun/scenarios/result"
)

// exported writes rules for a library, and returns them and the folder.
func exported(t *testing.T, target, base, text string) ([]coll.Rule, string) {
	t.Helper()
	rules, err := scenarios.ParseRules("rules", []byte("version: 1\nrules:"+text))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	out, err := export.Named(target).Export(rules, export.Options{Folder: dir, Base: base})
	if err != nil || len(out.Changes) > 0 {
		t.Fatal(err, out)
	}
	for _, file := range out.Files {
		if err := os.WriteFile(filepath.Join(dir, file.Name), []byte(file.Text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return rules, dir
}

// shell runs a script in an export's folder, with $PROBE as the source of the probe.
func shell(t *testing.T, dir, script string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	source, _ := filepath.Abs("testdata/probe.c")
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, append(os.Environ(), "PROBE="+source), time.Second
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func predicted(t *testing.T, rules []coll.Rule, ranks int, op string, bytes int) []result.Flow {
	t.Helper()
	s, err := scenarios.Read(fmt.Sprintf("{cluster: {preset: ib-edr, nodes: 1}, job: {ranks: %d}, workload: [{op: %s, bytes: %d}]}", ranks, op, bytes))
	if err != nil {
		t.Fatal(err)
	}
	s.Rules = rules
	return launch.Run(t.Context(), s, launch.Options{Traffic: true}).Traffic
}

func TestOpenMPISendsThePredictedMessages(t *testing.T) {
	devicetest.Need(t, "mpicc.openmpi", "mpirun.openmpi")
	rules, dir := exported(t, "ompi-4.1", "", `
  - {op: bcast, ranks: 7, nodes: 1, below_bytes: 1KiB, algorithm: knomial, radix: 3}
  - {op: bcast, ranks: 7, nodes: 1, from_bytes: 1KiB, algorithm: chain, radix: 2, segment: 256}
  - {op: allreduce, ranks: 7, nodes: 1, below_bytes: 1KiB, algorithm: linear}
  - {op: allreduce, ranks: 7, nodes: 1, from_bytes: 1KiB, algorithm: ring}
  - {op: allgather, ranks: 7, nodes: 1, below_bytes: 1KiB, algorithm: ring}
  - {op: allgather, ranks: 7, nodes: 1, from_bytes: 1KiB, algorithm: bruck}`)
	shell(t, dir, `mpicc.openmpi "$PROBE" -o probe`)
	edge := regexp.MustCompile(`(?m)^I\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs`)
	for _, op := range []string{"bcast", "allreduce", "allgather"} {
		for _, bytes := range []int{1020, 1024} {
			var got, want []string
			for _, m := range edge.FindAllStringSubmatch(shell(t, dir, fmt.Sprintf(`. ./env.sh
				mpirun.openmpi --allow-run-as-root --oversubscribe -np 7 --mca btl self,vader --mca pml_monitoring_enable 2 \
					--mca pml_monitoring_enable_output 3 --mca pml_monitoring_filename seen ./probe %s %d
				cat seen.*.prof; rm seen.*.prof`, op, bytes)), -1) {
				got = append(got, strings.Join(m[1:], " "))
			}
			for _, f := range predicted(t, rules, 7, op, bytes) {
				want = append(want, fmt.Sprint(f.Src, f.Dst, f.Bytes, f.Messages))
			}
			slices.Sort(got)
			if slices.Sort(want); len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("%s of %d bytes:\n got %q\nwant %q", op, bytes, got, want)
			}
		}
	}
}

// conda returns the folder in which MPICH and UCC are installed.
func conda(t *testing.T) string {
	t.Helper()
	prefix := os.Getenv("SIMRUN_MPICH_UCC")
	if prefix == "" {
		t.Skip("SIMRUN_MPICH_UCC names no folder with MPICH and UCC; .ci/run makes one if it finds micromamba")
	}
	return prefix
}

// checkTree makes one rank of 6 late for a bcast. Just its children in simrun's tree must wait for it.
func checkTree(t *testing.T, rules []coll.Rule, dir string, bytes, late int) {
	t.Helper()
	var want []string
	for _, f := range predicted(t, rules, 6, "bcast", bytes) {
		if int(f.Src) == late {
			want = append(want, fmt.Sprint("waited ", f.Dst))
		}
	}
	output := shell(t, dir, fmt.Sprintf(`. ./env.sh
		UCX_TLS=self,sm UCC_TLS=ucp UCC_CLS=basic "$SIMRUN_MPICH_UCC/bin/mpiexec" -hosts 127.0.0.1 -n 6 ./probe bcast %d %d`, bytes, late))
	got := regexp.MustCompile(`waited \d`).FindAllString(output, -1)
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("bcast of %d bytes: got %q, want %q\n%s", bytes, got, want, output)
	}
}

const compile = `p=$SIMRUN_MPICH_UCC; gcc "$PROBE" -o probe -I"$p/include" -L"$p/lib" -Wl,-rpath,"$p/lib" -Wl,--allow-shlib-undefined -lmpi `

// In MPICH's own binomial tree, rank 1 has no children.
func TestMPICHFollowsItsExport(t *testing.T) {
	rules, dir := exported(t, "mpich", filepath.Join(conda(t), "lib", "libmpi.so"), `
  - {op: bcast, ranks: 6, nodes: 1, below_bytes: 64, algorithm: kary, radix: 2}
  - {op: bcast, ranks: 6, nodes: 1, from_bytes: 64, algorithm: kary, radix: 3}
  - {op: barrier, ranks: 6, nodes: 1, algorithm: dissemination, radix: 3}
  - {op: allreduce, ranks: 6, nodes: 1, algorithm: knomial, radix: 3}`)
	shell(t, dir, compile)
	checkTree(t, rules, dir, 63, 1)
	checkTree(t, rules, dir, 64, 1)
	rules, plain := exported(t, "mpich", "", " [{op: bcast, algorithm: kary, radix: 3}]")
	shell(t, plain, compile)
	checkTree(t, rules, plain, 8, 1)
}

// At UCC's own radix of 4, rank 3 has no children.
func TestUCCFollowsItsExport(t *testing.T) {
	conda(t)
	rules, dir := exported(t, "ucc", "", `
  - {op: bcast, ranks: 6, nodes: 1, below_bytes: 1KiB, algorithm: knomial, radix: 3}
  - {op: barrier, ranks: 6, nodes: 1, algorithm: exchange, radix: 3}`)
	shell(t, dir, compile+"-DWITH_UCC -lucc")
	checkTree(t, rules, dir, 8, 3)
}
