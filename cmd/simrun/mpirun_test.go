//go:build devices

package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/simrun/simrun/internal/devicetest"
)

// mpiUser is a user with the test programs built for one MPI library.
type mpiUser struct {
	*user

	// folder holds the programs, and library is the start of its version.
	folder, library string
}

// compilers returns a library's wrappers for C and Fortran: Debian's, or those in the folder that a variable names.
func compilers(t *testing.T, variable string) (c, fortran string) {
	devicetest.Need(t, "gcc", "gfortran", "mpicc.openmpi", "mpif90.openmpi")
	if variable == "" {
		return "mpicc.openmpi", "mpif90.openmpi"
	}
	if os.Getenv(variable) == "" {
		devicetest.Unavailable(t, variable+" names no folder with the library; .ci/run makes one with micromamba")
	}
	return os.Getenv(variable) + "/bin/mpicc", os.Getenv(variable) + "/bin/mpif90"
}

func (u *user) withMPI(t *testing.T, library, variable string) *mpiUser {
	m := &mpiUser{u, strings.ReplaceAll(library, " ", ""), library}
	must(0, os.Mkdir(filepath.Join(u.home, m.folder), 0o755))
	c, fortran := compilers(t, variable)
	for program, args := range map[string][]string{
		"tour":    {c, "-Wall", "-Werror", "-fopenmp", "testdata/mpi/tour.c"},
		"cases":   {c, "-Wall", "-Werror", "testdata/mpi/cases.c"},
		"timer":   {c, "-Wall", "-Werror", "testdata/mpi/timer.c"},
		"fortran": {fortran, "-fallow-argument-mismatch", "-w", "testdata/mpi/tour.f90"},
	} {
		cmd := exec.Command(args[0], append(args[1:], "-o", m.program(program))...)
		cmd.Env = append(os.Environ(), "OMPI_CC=gcc", "MPICH_CC=gcc", "OMPI_FC=gfortran", "MPICH_FC=gfortran")
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	return m
}

func (m *mpiUser) program(name string) string { return filepath.Join(m.home, m.folder, name) }

// mpirun runs one of the programs with no computation charged, by default on two nodes of two ranks.
// Flags go before the program's name, and its arguments after.
func (m *mpiUser) mpirun(t *testing.T, status int, keys string, words ...string) string {
	t.Helper()
	return m.run(t, status, m.mpirunLine(keys, words...)...)
}

func (m *mpiUser) mpirunLine(keys string, words ...string) []string {
	if !strings.Contains(keys, "job:") {
		keys += "\njob: {ranks_per_node: 2}"
	}
	at := slices.IndexFunc(words, func(word string) bool { return !strings.HasPrefix(word, "--") })
	return slices.Concat([]string{m.simrun, "mpirun", m.scenario(keys), "--compute=none"}, words[:at], []string{"--", m.program(words[at])}, words[at+1:])
}

func TestMpirun(t *testing.T) {
	u := newUser(t)
	// This compiles the drop-in libraries.
	shows(t, u.run(t, 1, "env", "CC=cc -Werror", u.simrun, "mpirun", "two-nodes", "--", "true"), 1, "ranks 0-1: true ended without calling MPI_Init")
	for _, library := range [][2]string{{"Open MPI 4", ""}, {"Open MPI 5", "SIMRUN_OMPI5"}, {"MPICH", "SIMRUN_MPICH_UCC"}} {
		t.Run(library[0], func(t *testing.T) {
			m := u.withMPI(t, library[0], library[1])
			t.Run("tour", m.takeTour)
			t.Run("clocks", m.keepVirtualTime)
			t.Run("progress", m.makeProgress)
			t.Run("failures", m.nameFailures)
			t.Run("replay", m.replay)
			t.Run("profile", m.profile)
			t.Run("reductions", m.chargeReductions)
			if library[1] == "" {
				t.Run("times and traffic", m.matchBuiltInSteps)
				t.Run("own choices", m.matchOwnChoices)
				t.Run("caches and domains", m.splitNode)
				t.Run("refusals", m.refuse)
				t.Run("as a step", m.runStep)
				t.Run("nothing is left", m.leaveNothing)
				t.Run("applications", m.runApplications)
			}
		})
	}
}

func (m *mpiUser) takeTour(t *testing.T) {
	shows(t, m.mpirun(t, 0, "cluster: {preset: ib-edr, nodes: 3}", "tour", "2"), 6, `^rank \d passed$`)
	shows(t, m.mpirun(t, 0, "cluster: {preset: opa-100, nodes: 1}", "tour", "2"), 2, `^rank \d passed$`)
	shows(t, m.mpirun(t, 0, "backend: emu\ncluster: {preset: roce-100, nodes: 2}", "fortran"), 4, `^ *rank \d passed after 100\.00$`)
	// Open MPI 4 and 5 have one soname, so a folder that the user cannot read would go unnoticed.
	version := strings.NewReplacer("MPI ", "MPI v", "MPICH", "MPICH Version").Replace(m.library)
	shows(t, m.mpirun(t, 0, "job: {ranks: 1}", "cases", "names_library"), 1, "^"+version)
	shows(t, m.mpirun(t, 0, "", "cases", "names_app", ":", m.program("cases"), "names_app"), 4, `^rank (0 is of app 0|[1-3] is of app 1)$`)
}

func (m *mpiUser) splitNode(t *testing.T) {
	const chiplets = "cluster: {nodes: 1, node: {cores_per_socket: 8, numa_per_socket: 2, cores_per_cache: 2}}\njob: {ranks: 8}"
	shows(t, m.mpirun(t, 0, chiplets, "cases", "splits_node"), 8, `^cache 2 numa 4 socket 8$`)
}

func (m *mpiUser) keepVirtualTime(t *testing.T) {
	output := m.mpirun(t, 0, "", "cases", "waits")
	shows(t, output, 1, `^probes took 5\.0 ms\ntested for 2\.000\d s\nslept for 3602\.000 s$`)
	shows(t, m.mpirun(t, 0, "", "cases", "naps"), 4, `^napped [1-9] times$`)
	shows(t, m.mpirun(t, 0, "", "cases", "works"), 4, `^worked for 0 ms$`)
	// Each of 20 allreduces waits for the latest of four ranks, which is 0.8 s late on average.
	shows(t, m.mpirun(t, 0, "cluster: {nodes: 2, noise: {skew: 1s}}", "cases", "sums"), 4, `^rank \d at 1[3-8]\.\d+$`)
	// A busy machine can only add to the 20 ms.
	shows(t, m.mpirun(t, 0, "job: {ranks_per_node: 1, compute_scale: 100}", "--compute=measured", "cases", "works"), 2, `^worked for (199\d|[2-9]\d\d\d) ms$`)
}

// These programs are correct, and end only if simrun moves what their calls do not.
func (m *mpiUser) makeProgress(t *testing.T) {
	m.mpirun(t, 0, "", "--timeout=30", "cases", "times_on_thread")
	shows(t, m.mpirun(t, 0, "", "--timeout=30", "cases", "watches_window"), 1, `^saw 2\nsaw 3\nsaw 4$`)
	shows(t, m.mpirun(t, 0, "job: {ranks_per_node: 4}", "--timeout=60", "cases", "counts_arrivals"), 7, `^counted [1-7]$`)
	const siteProvider = "job: {ranks_per_node: 2, env: {OMPI_MCA_mtl_ofi_provider_include: psm2}}"
	shows(t, m.mpirun(t, 0, siteProvider, "--timeout=30", "cases", "leaves_transfers"), 1, `^passed on 7$`)
}

const cutCable = "faults: [{kind: link_down, node: 1, after: {sends: 6}}]\n"

func (m *mpiUser) nameFailures(t *testing.T) {
	for name, shown := range map[string]string{
		"deadlock":         `stall at .*\n  rank 0, in MPI_Recv, waits for a message with tag 7 from rank 1\n`,
		"skips_barrier":    `rank 1, in MPI_Recv, .*\n  rank 2, in MPI_Barrier, waits for a message from`,
		"aborts":           `^error: rank 2: cases called MPI_Abort with the code 3$`,
		"crashes":          `^error: rank 2: cases died of SIGSEGV$`,
		"forgets_finalize": `^error: rank 2: cases ended without calling MPI_Finalize$`,
		"shares_window":    `^error: ranks 0-3: simrun cannot run MPI_Win_allocate_shared`,
	} {
		shows(t, m.mpirun(t, 1, "", "cases", name), 1, shown)
	}
	shows(t, m.mpirun(t, 1, "", "--grace=0.2", "cases", "crashes_beside_endless_work"), 1, `^error: rank 2: cases died of SIGSEGV$`)
	shows(t, m.mpirun(t, 1, "", "--set=job.stall_after=200ms", "cases", "hangs"), 1, `^error: rank 3: still blocked outside MPI`)
	shows(t, m.mpirun(t, 1, "job: {ranks_per_node: 8}", "cases", "spins"), 1, `rank 1, in MPI_Iprobe, waits for a message with tag 9 from rank 0`)
	output := m.mpirun(t, 0, cutCable+"expect: {error: RETRY_EXC_ERR}", "cases", "sums")
	shows(t, output, 1, `\A(?:warning.*\n)?error: (?:ranks [-\d,]+: )?rank \d \(node\d\) to rank \d: RETRY_EXC_ERR.*link .* down since .*node1 mlx5_0:1`)
	shows(t, m.mpirun(t, 1, "expect: {outcome: error}", "cases", "crashes"), 1, "^unmet: .*rank 2: died of SIGSEGV")
}

func (m *mpiUser) replay(t *testing.T) {
	devicetest.Need(t, "taskset")
	runs := 10
	if m.library != "Open MPI 4" {
		runs = 2
	}
	for _, job := range [][]string{{"", "tour", "2"}, {"faults: [{kind: link_down, node: 1, after: {sends: 6}, for: 1ms}]", "cases", "sums"}} {
		line := m.mpirunLine(job[0], job[1:]...)
		first := m.run(t, 0, line...)
		for i := 1; i < runs; i++ {
			if again := m.run(t, 0, slices.Concat([]string{"taskset", "-c", "0"}[:i%2*3], line)...); again != first {
				t.Fatalf("run %d printed\n%s\nand the first\n%s", i+1, again, first)
			}
		}
	}
}

func (m *mpiUser) read(name string) string {
	return string(must(os.ReadFile(filepath.Join(m.home, name))))
}

func (m *mpiUser) profile(t *testing.T) {
	const want = `workload:
  - {op: barrier, iterations: 1}
  - {op: bcast, bytes: 4096, iterations: 3}
  - {op: gather, bytes: 20, iterations: 1}
  - {op: allreduce, bytes: 16, iterations: 3, communicator: {ranks: 2, nodes: 1}}
  # MPI_Ibarrier has no step: 1 calls
`
	m.mpirun(t, 0, "cluster: {nodes: 1}\njob: {ranks: 4}", "--profile=calls.yaml", "cases", "mixes")
	if got := m.read("calls.yaml"); !strings.HasSuffix(got, want) {
		t.Errorf("the profile is\n%s", got)
	}
	if m.library != "Open MPI 4" {
		return
	}
	preloaded := must(filepath.Glob(m.home + "/.cache/simrun/*/mpi/libsimrun-mpi.so"))[0]
	m.run(t, 0, slices.Concat(stockMpirun, []string{"-x", "LD_PRELOAD=" + preloaded, "-x", "SIMRUN_PROFILE=real.yaml", m.program("cases"), "mixes"})...)
	if got := m.read("real.yaml"); !strings.HasSuffix(got, want) {
		t.Errorf("under Open MPI's own launcher, the profile is\n%s", got)
	}
}

var stockMpirun = strings.Fields("mpirun.openmpi -np 4 --oversubscribe --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo")

// slowest returns the longest of the ranks' times for each size, from what timer prints.
func slowest(output string) map[string]float64 {
	times := map[string]float64{}
	for _, line := range regexp.MustCompile(`(?m)^(\d+) ([\d.]+)$`).FindAllStringSubmatch(output, -1) {
		times[line[1]] = max(times[line[1]], must(strconv.ParseFloat(line[2], 64)))
	}
	return times
}

// Two ranks fold each byte once, whatever the algorithm, and at most side by side.
func (m *mpiUser) chargeReductions(t *testing.T) {
	const keys = "job: {ranks_per_node: 1}\ncluster: {preset: ib-edr, nodes: 2, costs: {reduce: 10ns, cache_saving: 0}}"
	if took := slowest(m.mpirun(t, 0, keys, "timer", "allreduce", "100000"))["100000"]; took < 500 || took > 1500 {
		t.Errorf("folding 100,000 bytes at 10 ns each took %v µs", took)
	}
}

func (m *mpiUser) matchBuiltInSteps(t *testing.T) {
	const whole, blocks = "8 1024 16384 262144 1048576", "8 1024 16384"
	for _, c := range []struct {
		nodes                 int
		op, algorithm, theirs string
		sizes                 string
	}{
		{3, "barrier", "bruck", "", "0"}, {3, "bcast", "binomial", "", whole}, {3, "reduce", "binomial", "", whole},
		{3, "allreduce", "ring", "", whole}, {3, "alltoall", "bruck", "modified_bruck", blocks}, {3, "gather", "binomial", "", blocks},
		{8, "allreduce", "recursive_doubling", "", whole}, {8, "allreduce", "rabenseifner", "", whole},
		{8, "bcast", "scatter_allgather", "", whole}, {8, "allgather", "ring", "", blocks},
	} {
		sizes := strings.Fields(c.sizes)
		// simrun sees neither the library's allocator nor each block that it packs.
		keys := fmt.Sprintf("cluster: {preset: ib-edr, nodes: %d, costs: {step: 0ns, trimmed_from: unlimited}}\n"+
			"job: {ranks_per_node: 8, env: {OMPI_MCA_coll_tuned_use_dynamic_rules: 1, OMPI_MCA_coll_tuned_%s_algorithm: %s}}\n"+
			"workload: [{op: %[2]s, algorithm: %[4]s, data: none, bytes: [%[5]s]}]", c.nodes, c.op, cmp.Or(c.theirs, c.algorithm), c.algorithm, strings.Join(sizes, ", "))
		theirs := slowest(m.mpirun(t, 0, keys, append([]string{"--traffic=theirs.csv", "timer", c.op}, sizes...)...))
		ours := regexp.MustCompile(`"span_us": ?([\d.]+)`).FindAllStringSubmatch(m.run(t, 0, m.simrun, "run", m.scenario(keys), "--format=json", "--traffic=ours.csv"), -1)
		for i, size := range sizes {
			ratio, tolerance := theirs[size]/must(strconv.ParseFloat(ours[i][1], 64)), 0.15
			if strings.Contains(c.op, "reduce") && i > 1 {
				tolerance = 0.25
			}
			t.Logf("%s by %s, %s B on %d ranks: %.2f", c.op, c.algorithm, size, 8*c.nodes, ratio)
			if !(ratio >= 1-tolerance && ratio <= 1+tolerance) {
				t.Errorf("%s by %s, %s B on %d nodes: Open MPI takes %.2f times the step's time", c.op, c.algorithm, size, c.nodes, ratio)
			}
		}
		if m.read("theirs.csv") != m.read("ours.csv") {
			t.Errorf("%s by %s on %d nodes: the traffic differs", c.op, c.algorithm, c.nodes)
		}
	}
}

func (m *mpiUser) refuse(t *testing.T) {
	static := m.program("static")
	if output, err := exec.Command("sh", "-c", `echo 'int main(void) {}' | gcc -static -x c -o "$0" -`, static).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	shows(t, m.mpirun(t, 2, "", "static"), 1, "is linked statically")
	shows(t, m.run(t, 2, append([]string{"prlimit", "--nproc=2000"}, m.mpirunLine("cluster: {nodes: 500}", "cases")...)...), 1, "1000 ranks need about")
	shows(t, m.mpirun(t, 1, "job: {ranks: 2, env: {OMPI_MCA_coll_ucc_enable: 1}}\nexpect: {outcome: error}", "cases", "sums"), 1, "UCC has transports of its own")
	shows(t, m.mpirun(t, 0, "job: {ranks: 2, env: {OMPI_MCA_pml: ob1}}", "cases", "sums"), 1, "^warning: OMPI_MCA_pml=ob1 is replaced")
}

func (m *mpiUser) runStep(t *testing.T) {
	keys := "workload: [{op: mpirun, command: [./" + m.folder + "/cases, sums]}]\n"
	output := m.run(t, 0, m.simrun, "run", m.scenario(keys+`job: {ranks_per_node: 4, compute: none, env: {OMPI_MCA_coll_tuned_use_dynamic_rules: 1}}
sweep: {job.env.OMPI_MCA_coll_tuned_allreduce_algorithm: [basic_linear, ring]}`))
	shows(t, output, 1, `^\* best .*allreduce_algorithm=ring`)
	output = m.run(t, 1, m.simrun, "test", m.scenario(keys+cutCable), "--seeds=2")
	shows(t, output, 2, `replay: .* --set job.compute=none`)
	shows(t, m.run(t, 0, m.simrun, "explain", m.scenario(keys+"job: {ranks_per_node: 1, compute: none}")), 1, `^  network .*\d`)
	m.mpirun(t, 0, "", "--trace=trace.json", "--report=report.html", "cases", "sums")
	shows(t, m.read("trace.json"), 80, `"name":"MPI_Allreduce"`)
}

func (m *mpiUser) leaveNothing(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		cmd := m.command(t, m.mpirunLine("", "cases", "hangs")...)
		lines := bufio.NewScanner(must(cmd.StdoutPipe()))
		must(0, cmd.Start())
		var pids []int
		for len(pids) < 4 && lines.Scan() {
			pids = append(pids, must(strconv.Atoi(lines.Text())))
		}
		folders := func() []string { return must(filepath.Glob(m.home + "/simrun[0-9]*")) }
		if len(pids) < 4 || len(folders()) != 1 {
			t.Fatalf("the job has the processes %v and the folders %v", pids, folders())
		}
		must(0, cmd.Process.Signal(signal))
		_ = cmd.Wait() // it fails, of course
		for i := 0; i < 1000 && (slices.ContainsFunc(pids, alive) || folders() != nil); i++ {
			time.Sleep(10 * time.Millisecond)
		}
		if left := slices.DeleteFunc(pids, func(pid int) bool { return !alive(pid) }); len(left) > 0 || folders() != nil {
			t.Errorf("%v has left the processes %v and the folders %v", signal, left, folders())
		}
	}
	shows(t, m.mpirun(t, 1, "", "--timeout=3", "cases", "hangs"), 1, "did not end within the timeout")
}

func (m *mpiUser) runApplications(t *testing.T) {
	devicetest.Need(t, "lmp", "hpcc")
	simulated := []string{m.simrun, "mpirun", m.scenario("job: {ranks_per_node: 2}"), "--"}

	melt := strings.Fields("lmp -in /usr/share/lammps/examples/melt/in.melt -log none")
	figures := regexp.MustCompile(`(?s)\nStep .*\n +250 [^\n]*`)
	want := figures.FindString(m.run(t, 0, slices.Concat(stockMpirun, melt)...))
	got := figures.FindString(m.run(t, 0, slices.Concat(simulated, melt)...))
	if got != want || want == "" {
		t.Errorf("LAMMPS prints%s\nand under mpirun%s", got, want)
	}

	input := regexp.MustCompile(`(?m)^\d+( +Ns)$`).ReplaceAll(must(os.ReadFile("/usr/share/doc/hpcc/examples/_hpccinf.txt")), []byte("300$1"))
	must(0, os.WriteFile(filepath.Join(m.home, "hpccinf.txt"), input, 0o644))
	m.run(t, 0, append(simulated, "hpcc")...)
	shows(t, m.read("hpccoutf.txt"), 1, "^Success=1$")

	const script = "from mpi4py import MPI; import time; t = time.time(); time.sleep(500); print(MPI.COMM_WORLD.allreduce([1]), round(time.time() - t))"
	shows(t, m.run(t, 0, append(simulated, "/usr/bin/python3", "-c", script)...), 4, `^\[1, 1, 1, 1\] 500$`)
}
