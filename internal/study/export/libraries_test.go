//go:build devices

package export

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/simrun/simrun/internal/devicetest"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// A library is an installed target, and the shell commands that build and start a program with it.
type library struct {
	target, base   string
	compile, start string
	// onHost and onNodes are the variables for a job on one node, and on pretended ones.
	onHost, onNodes string
	// counting is the variable that has it count its messages.
	counting string
	// evenly says that it shares out the elements that ranks do not divide as simrun does.
	evenly bool
}

const (
	ompiOptions = " --allow-run-as-root --oversubscribe --host 127.0.0.1 --mca pml ob1,monitoring"
	ompiNodes   = "OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo"
	// throughUCX makes MPICH send as if each rank had a node of its own.
	throughUCX = "MPIR_CVAR_NOLOCAL=1"
)

func installedOpenMPI4(t *testing.T) library {
	t.Helper()
	devicetest.Need(t, "mpicc.openmpi", "mpirun.openmpi", "pkg-config")
	return library{
		target: "ompi-4.1", compile: "mpicc.openmpi -Wl,--no-as-needed $(pkg-config --cflags --libs pmix)", evenly: true, counting: "OMPI_MCA_pml_monitoring_enable=2",
		start: "mpirun.openmpi" + ompiOptions, onHost: "OMPI_MCA_btl=self,vader", onNodes: ompiNodes,
	}
}

func installedOpenMPI5(t *testing.T) library {
	t.Helper()
	l := installed(t, "SIMRUN_OMPI5", "ompi-5.0")
	l.compile += " $(pkg-config --cflags pmix)"
	l.start += ompiOptions
	l.counting = "OMPI_MCA_pml_monitoring_enable=1"
	l.onHost, l.onNodes, l.evenly = "OMPI_MCA_btl=self,sm", ompiNodes, true
	return l
}

func installedMPICH(t *testing.T) library {
	t.Helper()
	l := installed(t, "SIMRUN_MPICH_UCC", "mpich")
	l.compile += " -lucp"
	// A gather of longer blocks uses datatypes, whose size the probe cannot see.
	l.counting = "MPIR_CVAR_GATHER_VSMALL_MSG_SIZE=1000000"
	l.start = "MPIR_CVAR_CH4_NETMOD=ucx UCX_TLS=self,sm " + l.start + " -hosts 127.0.0.1"
	l.onHost = throughUCX
	l.onNodes = "MPIR_CVAR_NUM_CLIQUES=$NODES MPIR_CVAR_CLIQUES_BY_BLOCK=1"
	return l
}

func installedMPICHWithTable(t *testing.T) library {
	t.Helper()
	l := installedMPICH(t)
	l.base = filepath.Join(os.Getenv("SIMRUN_MPICH_UCC"), "lib", "libmpi.so")
	return l
}

// installedUCC is called by the program itself, which MPICH only starts.
func installedUCC(t *testing.T) library {
	t.Helper()
	l := installedMPICH(t)
	l.target = "ucc"
	l.compile += " -DWITH_UCC -lucc"
	l.start = "UCC_TLS=ucp " + l.start
	l.onNodes = throughUCX
	return l
}

func installedUCCInOpenMPI(t *testing.T) library {
	t.Helper()
	l := installedOpenMPI5(t)
	l.target = "ucc"
	l.start = "UCC_TLS=ucp UCX_TLS=self,sm OMPI_MCA_coll_han_priority=0 " + l.start
	return l
}

// installed returns the library in the folder that a variable names.
func installed(t *testing.T, variable, target string) library {
	t.Helper()
	devicetest.Need(t, "gcc")
	if os.Getenv(variable) == "" {
		devicetest.Unavailable(t, variable+" names no folder with the library; .ci/run makes one with micromamba")
	}
	return library{
		target:  target,
		compile: strings.ReplaceAll(`gcc -I"$P/include" -L"$P/lib" -Wl,-rpath,"$P/lib",--allow-shlib-undefined,--no-as-needed -lmpi`, "$P", "$"+variable),
		start:   fmt.Sprintf(`"$%s/bin/mpiexec"`, variable),
	}
}

// build returns a folder with a program of testdata in it.
func (l library) build(t *testing.T, program string) (dir string) {
	t.Helper()
	source, err := filepath.Abs(filepath.Join("testdata", program+".c"))
	if err != nil {
		t.Fatal(err)
	}
	dir = t.TempDir()
	shell(t, dir, l.compile+` -O1 -rdynamic -Wall -Werror "$1" -o "$2"`, source, program)
	return dir
}

// command returns the start of a shell command that runs a program under the folder's export.
func (l library) command(ranks, nodes int) string {
	variables := l.onHost
	if nodes > 1 {
		variables = fmt.Sprintf("RANKS_PER_NODE=%d %s", ranks/nodes, l.onNodes)
	}
	return fmt.Sprintf(". ./env.sh; NODES=%d; timeout -k 5 100 env %s %s -n %d", nodes, variables, l.start, ranks)
}

func (l library) export(t *testing.T, dir string, rules []coll.Rule, assumed ...Assumption) {
	t.Helper()
	out, err := Named(l.target, assumed...).Export(rules, Options{Folder: dir, Base: l.base})
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range out.Files {
		if err := os.WriteFile(filepath.Join(dir, file.Name), []byte(file.Text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// shell runs a script in a folder, and returns its standard output.
func shell(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var complaints strings.Builder
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = dir, &complaints, time.Second
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", script, args, err, &complaints)
	}
	return string(output)
}

// width is the range of sizes that a rule gets in a packed export.
const width = 1152

// flatRules returns a rule for each flat method that `tune --for` may choose on so many ranks of one node.
func flatRules(t *testing.T, target *Target, ranks int) (rules []coll.Rule) {
	t.Helper()
	for _, n := range target.natives {
		methods := []coll.Method{{}}
		if n.radix {
			methods = []coll.Method{{Shape: coll.Shape{Radix: []int{2}}}, {Shape: coll.Shape{Radix: []int{3}}}}
		}
		cut := methods[len(methods)-1]
		cut.Segment = 512
		for _, m := range append(methods, cut) {
			m.Algorithm = n.algorithm
			r := coll.Rule{Op: n.op, Ranks: ranks, Nodes: 1, Method: m}
			if !target.Runs(r, width) {
				continue
			}
			if run := simulate(t, []coll.Rule{r}, r, probedSizes(r)[0]); len(run.Warnings) == 0 {
				rules = append(rules, r)
			}
		}
	}
	return rules
}

// The layout for two levels, on which radices 2 and 3 make different trees in each.
const pretendedNodes, pretendedRanks = 3, 12

// twoLevelRules returns rules in which each level has each algorithm that `tune --for` may choose for it.
func twoLevelRules(t *testing.T, target *Target) (rules []coll.Rule) {
	t.Helper()
	settings, err := coll.NewSettings(scenarioFor(t, coll.Rule{Ranks: 2, Nodes: 1}, 0).Params)
	if err != nil {
		t.Fatal(err)
	}
	for _, op := range target.twoLevels.ops {
		var shapes []coll.Shape
		for _, name := range settings.LevelAlgorithms(op) {
			shapes = append(shapes, coll.Shape{Algorithm: name}, coll.Shape{Algorithm: name, Radix: []int{3}, RadixOut: []int{2}},
				coll.Shape{Algorithm: name, Radix: []int{2}}, coll.Shape{Algorithm: name, Radix: []int{3}})
		}
		shapes = append(shapes, coll.Shape{Algorithm: coll.OpenMPI})
		var possible []coll.Rule
		for _, node := range shapes {
			for _, network := range shapes {
				r := coll.Rule{Op: op, Ranks: pretendedRanks, Nodes: pretendedNodes}
				r.Algorithm = coll.Hierarchical
				r.Levels = []coll.Level{{Grouper: "node", Shape: node, Messages: !target.twoLevels.shared}, {Grouper: "network", Shape: network}}
				if _, err := settings.WithRules([]coll.Rule{r}); err == nil && target.Runs(r, width) {
					possible = append(possible, r)
				}
			}
		}
		// First the rules that are new at both levels, then those that are at one.
		seen := map[string]bool{}
		for _, both := range []bool{true, false} {
			for _, r := range possible {
				node, network := "node "+r.Levels[0].String(), "network "+r.Levels[1].String()
				if !seen[node] && !seen[network] || !both && (!seen[node] || !seen[network]) {
					seen[node] = true
					seen[network] = true
					rules = append(rules, r)
				}
			}
		}
	}
	return rules
}

// pack deals rules into as few exports as hold them unchanged, each with a range of sizes of its own if it can have one.
func (l library) pack(t *testing.T, target *Target, rules []coll.Rule) (exports [][]coll.Rule) {
	t.Helper()
	for _, r := range rules {
		for i := 0; ; i++ {
			if i == len(exports) {
				exports = append(exports, nil)
			}
			if (l.target != "mpich" || l.base != "") && r.Op != schedule.Barrier && target.BySize(r.Op) {
				// The ops of two levels share the rules for a node, so each gets sizes of its own.
				before := slices.DeleteFunc(slices.Clone(exports[i]), func(other coll.Rule) bool { return other.Op != r.Op && r.Nodes == 1 })
				r.From = width * int64(1+len(before))
				r.Below = r.From + width
			}
			more := append(slices.Clone(exports[i]), r)
			out, err := target.Export(more, Options{Base: l.base})
			if err != nil || len(more) == 1 && len(out.Changes) > 0 {
				t.Fatal(err, out)
			}
			if len(out.Changes) == 0 {
				exports[i] = more
				break
			}
		}
	}
	return exports
}
