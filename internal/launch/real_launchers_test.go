//go:build devices

package launch_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/simrun/simrun/internal/backend/real/pmi"
	"github.com/simrun/simrun/internal/devicetest"
)

// printed is the part of the JSON output that these tests read.
type printed struct {
	Outcome  string
	Warnings []string
	Rows     []struct {
		Op       string
		Ranks    int
		Verified bool
		Span     float64 `json:"span_us"`
	}
}

type launcher struct {
	*testing.T

	prefix []string
	simrun string
}

func (l launcher) command(ranks int, args ...string) (cmd *exec.Cmd, stdout, stderr *bytes.Buffer) {
	cmd = exec.CommandContext(l.Context(), l.prefix[0], slices.Concat([]string{"-n", fmt.Sprint(ranks)}, l.prefix[1:], []string{l.simrun, "run"}, args)...)
	stdout, stderr = &bytes.Buffer{}, &bytes.Buffer{}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	return cmd, stdout, stderr
}

// run expects success, and exactly one JSON object.
func (l launcher) run(ranks int, args ...string) (p printed) {
	l.Helper()
	cmd, stdout, stderr := l.command(ranks, append(args, "--backend", "real", "--format", "json")...)
	if err := cmd.Run(); err != nil || json.Unmarshal(stdout.Bytes(), &p) != nil || p.Outcome != "ok" {
		l.Fatalf("%v\n%s%s", err, stdout, stderr)
	}
	for _, row := range p.Rows {
		if row.Ranks != ranks || row.Verified == (row.Op == "barrier") {
			l.Errorf("%+v", row)
		}
	}
	if strings.Count(stderr.String(), "warning:") != len(p.Warnings) {
		l.Errorf("the warnings are %q, and it printed\n%s", p.Warnings, stderr)
	}
	return p
}

func (l launcher) write(text string) string {
	path := filepath.Join(l.TempDir(), "scenario.yaml")
	if err := os.WriteFile(path, []byte("backend: real\ncluster: {nodes: 1}\n"+text), 0o600); err != nil {
		l.Fatal(err)
	}
	return path
}

func (l launcher) oneNodeSendsAsSimDoes() {
	onSim := filepath.Join(l.TempDir(), "sim.csv")
	onReal := filepath.Join(l.TempDir(), "real.csv")
	l.run(2, "one-node", "--traffic", onReal)
	err := exec.Command(l.simrun, "run", "one-node", "--traffic", onSim).Run()
	want, _ := os.ReadFile(onSim)
	if got, _ := os.ReadFile(onReal); err != nil || !bytes.Equal(got, want) {
		l.Errorf("%v\n%s\nsim:\n%s", err, got, want)
	}
}

func (l launcher) layoutWinsThroughASweep() {
	p := l.run(3, l.write("job: {ranks: 2}\nworkload: [{op: allreduce, algorithm: kary, iterations: 5, warmup: 1}]\nsweep: {workload.0.radix: 2..4}"))
	if len(p.Rows) != 3 || !slices.ContainsFunc(p.Warnings, func(w string) bool { return strings.Contains(w, "layout wins: ranks 3") }) {
		l.Errorf("%+v", p)
	}
}

func (l launcher) measurePrintsOneTable() {
	cmd := exec.CommandContext(l.Context(), l.prefix[0], slices.Concat([]string{"-n", "2"}, l.prefix[1:], []string{l.simrun, "measure", "--time", "1ms"})...)
	table, err := cmd.Output()
	if err != nil || bytes.Count(table, []byte("op,algorithm,")) != 1 || !bytes.Contains(table, []byte("\nallgather,")) {
		l.Errorf("%v\n%s", err, table)
	}
}

// disturb does something to the endless job, which must then fail soon and leave nothing. It returns what was printed.
func (l launcher) disturb(act func(launcher int, ranks map[int]int) error) string {
	dir := l.TempDir()
	cmd, _, stderr := l.command(3, l.write(fmt.Sprintf(endless, dir)))
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Start(); err != nil {
		l.Fatal(err)
	}
	l.Cleanup(func() {
		for _, pid := range mapping(dir) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	if err := act(cmd.Process.Pid, underWay(l.T, dir)); err != nil {
		l.Fatal(err)
	}
	start := time.Now()
	if err := cmd.Wait(); err == nil || time.Since(start) > 5*time.Second {
		l.Errorf("%v after %v\n%s", err, time.Since(start), stderr)
	}
	leavesNothing(l.T, dir)
	return stderr.String()
}

func (l launcher) deathIsNamed(rank int) {
	said := l.disturb(func(_ int, ranks map[int]int) error { return syscall.Kill(ranks[rank], syscall.SIGKILL) })
	if strings.Count(said, fmt.Sprintf("rank %d: died", rank)) != 1 {
		l.Errorf("after the death of rank %d:\n%s", rank, said)
	}
}

func (l launcher) ranksEndWithTheLauncher() {
	l.disturb(func(launcher int, _ map[int]int) error { return syscall.Kill(launcher, syscall.SIGKILL) })
}

// inScript starts each rank as the child of a shell.
var inScript = []string{"sh", "-c", `"$@"; exit $?`, "sh"}

// binaryVariable names a simrun that is built already.
const binaryVariable = "SIMRUN_TEST_BINARY"

func buildSimrun(t *testing.T) string {
	if path := os.Getenv(binaryVariable); path != "" {
		return path
	}
	path := filepath.Join(t.TempDir(), "simrun")
	if output, err := exec.Command("go", "build", "-tags", buildTags(), "-o", path, "../../cmd/simrun").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return path
}

func buildTags() string {
	info, _ := debug.ReadBuildInfo()
	for _, setting := range info.Settings {
		if setting.Key == "-tags" {
			return setting.Value
		}
	}
	return ""
}

func underLauncher(t *testing.T, simrun string, prefix ...string) {
	t.Run(strings.Join(prefix, " "), func(t *testing.T) {
		l := launcher{t, prefix, simrun}
		l.oneNodeSendsAsSimDoes()
		l.layoutWinsThroughASweep()
		l.measurePrintsOneTable()
		l.deathIsNamed(0)
		l.deathIsNamed(2)
	})
}

func needMpirun(t *testing.T) {
	devicetest.Need(t, "mpirun")
	if !pmi.PMIxCompiled {
		devicetest.Unavailable(t, "built without the tag pmix")
	}
	t.Setenv("OMPI_ALLOW_RUN_AS_ROOT", "1")
	t.Setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
	t.Setenv("OMPI_MCA_oob_tcp_if_include", "lo")
}

func TestUnderMpirun(t *testing.T) {
	needMpirun(t)
	simrun := buildSimrun(t)
	underLauncher(t, simrun, "mpirun", "--oversubscribe")

	t.Run("clocks days apart", func(t *testing.T) {
		if exec.Command("unshare", "-rT", "true").Run() != nil {
			t.Skip("this host allows no time namespaces")
		}
		l := launcher{t, []string{"mpirun", "--oversubscribe", "sh", "-c", `exec unshare -rT --monotonic "${PMIX_RANK}00000" "$@"`, "sh"}, simrun}
		t.Setenv("PMIX_MCA_gds", "hash")
		p := l.run(2, l.write("job: {ranks: 2}\nworkload: [{op: allreduce, iterations: 20}]"))
		if span := p.Rows[0].Span; span <= 0 || span > 1e6 {
			t.Errorf("the span is %v µs", span)
		}
	})
}

func TestEndingsUnderMpirun(t *testing.T) {
	needMpirun(t)
	t.Setenv("TMPDIR", t.TempDir()) // for what a killed mpirun leaves
	l := launcher{t, []string{"mpirun", "--oversubscribe"}, buildSimrun(t)}
	l.ranksEndWithTheLauncher()
	launcher{t, slices.Concat(l.prefix, inScript), l.simrun}.ranksEndWithTheLauncher()

	said := l.disturb(func(launcher int, _ map[int]int) error { return syscall.Kill(launcher, syscall.SIGINT) })
	if strings.Contains(said, "died") {
		t.Errorf("after Ctrl-C:\n%s", said)
	}
	// The launcher's SIGTERM can come before the run has ended. Here it always does.
	said = l.disturb(func(_ int, ranks map[int]int) error {
		return errors.Join(syscall.Kill(ranks[2], syscall.SIGSTOP), syscall.Kill(ranks[0], syscall.SIGTERM), syscall.Kill(ranks[2], syscall.SIGKILL))
	})
	if strings.Count(said, "rank 2: died") != 1 || !strings.Contains(said, "interrupted") {
		t.Errorf("after a death and SIGTERM:\n%s", said)
	}
}

func TestUnderHydra(t *testing.T) {
	mpiexec := filepath.Join(os.Getenv("SIMRUN_MPICH_UCC"), "bin", "mpiexec.hydra")
	devicetest.Need(t, mpiexec)
	simrun := buildSimrun(t)
	for _, options := range [][]string{nil, {"-pmi-port"}} {
		l := launcher{t, slices.Concat([]string{mpiexec, "-iface", "lo", "-hosts", "127.0.0.1"}, options), simrun}
		l.layoutWinsThroughASweep()
		l.ranksEndWithTheLauncher()
	}
}

func TestUnderSrun(t *testing.T) {
	const inCluster = "SIMRUN_TEST_IN_SLURM"
	if os.Getenv(inCluster) != "" {
		simrun := buildSimrun(t)
		underLauncher(t, simrun, "srun", "--mpi=none")
		launcher{t, []string{"srun", "--mpi=pmi2", "-N2"}, simrun}.ranksEndWithTheLauncher()
		underLauncher(t, simrun, "srun", "--mpi=pmi2", "-N2")
		if pmi.PMIxCompiled {
			underLauncher(t, simrun, "srun", "--mpi=pmix", "-N2")
		}
		return
	}
	devicetest.Need(t, "srun", "/usr/sbin/slurmctld", "/usr/sbin/slurmd", "/usr/sbin/munged")
	cmd := exec.Command(devicetest.Script("slurm.sh"), os.Args[0], "-test.v", "-test.timeout=5m", "-test.run=^TestUnderSrun$")
	cmd.Env = append(os.Environ(), inCluster+"=1", binaryVariable+"="+buildSimrun(t))
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Error(err)
	}
}
