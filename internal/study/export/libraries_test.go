//go:build devices

package export

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/devicetest"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// A library is an installed target, and the shell commands that build and start the probe with it.
type library struct {
	target, base   string
	compile, start string
	// evenly says that it shares out the elements that ranks do not divide as simrun does.
	evenly bool
}

const ompiOptions = " --allow-run-as-root --oversubscribe --host 127.0.0.1 --mca pml ob1,monitoring"

var debianOpenMPI = library{
	target: "ompi-4.1", compile: "mpicc.openmpi -rdynamic", evenly: true,
	start: "mpirun.openmpi --mca btl self,vader --mca pml_monitoring_enable 2" + ompiOptions,
}

// throughUCX makes MPICH send as if each rank had a node of its own.
const throughUCX = "MPIR_CVAR_NOLOCAL=1 MPIR_CVAR_CH4_NETMOD=ucx UCX_TLS=self,sm "

func TestOpenMPI4SendsThePredictedMessages(t *testing.T) {
	devicetest.Need(t, "mpicc.openmpi", "mpirun.openmpi")
	debianOpenMPI.check(t)
}

// This reads the files that the monitor writes at the end, with one call in each run.
func TestOpenMPI4ReportsThePredictedMessagesAtABoundary(t *testing.T) {
	devicetest.Need(t, "mpicc.openmpi", "mpirun.openmpi")
	rules, err := scenario.ParseRules("rules", []byte(`{version: 1, rules: [
		{op: bcast, ranks: 7, nodes: 1, below_bytes: 1KiB, algorithm: knomial, radix: 3},
		{op: bcast, ranks: 7, nodes: 1, from_bytes: 1KiB, algorithm: chain, radix: 2, segment: 256}]}`))
	if err != nil {
		t.Fatal(err)
	}
	l := debianOpenMPI
	dir := l.build(t)
	l.export(t, dir, rules)
	for _, bytes := range []int64{1020, 1024} {
		var got []result.Flow
		for line := range strings.Lines(shell(t, dir, fmt.Sprintf(`. ./env.sh
			%s --mca pml_monitoring_enable_output 3 --mca pml_monitoring_filename seen -n 7 ./probe bcast %d >&2
			grep -h '^I' seen.*.prof; rm seen.*.prof`, l.start, bytes))) {
			var f result.Flow
			if _, err := fmt.Sscanf(line, "I %d %d %d bytes %d msgs", &f.Src, &f.Dst, &f.Bytes, &f.Messages); err != nil {
				t.Fatal(line, err)
			}
			got = append(got, f)
		}
		if want := simulate(t, rules, rules[0], bytes).Traffic; !l.same(got, want, 7) {
			t.Errorf("at %d bytes:\n got %v\nwant %v", bytes, got, want)
		}
	}
}

func TestOpenMPI5SendsThePredictedMessages(t *testing.T) {
	l, _ := installed(t, "SIMRUN_OMPI5", "ompi-5.0")
	l.start, l.evenly = l.start+" --mca btl self,sm --mca pml_monitoring_enable 1"+ompiOptions, true
	l.check(t)
}

func TestMPICHSendsThePredictedMessages(t *testing.T) {
	l, prefix := installed(t, "SIMRUN_MPICH_UCC", "mpich")
	l.compile += " -lucp"
	// A gather of longer blocks uses datatypes, whose size the probe cannot see.
	l.start = throughUCX + "MPIR_CVAR_GATHER_VSMALL_MSG_SIZE=1000000 " + l.start + " -hosts 127.0.0.1"
	t.Run("variables", l.check)
	l.base = filepath.Join(prefix, "lib", "libmpi.so")
	t.Run("table", l.check)
}

func TestUCCSendsThePredictedMessages(t *testing.T) {
	l, _ := installed(t, "SIMRUN_MPICH_UCC", "ucc")
	l.compile += " -DWITH_UCC -lucc -lucp"
	l.start = throughUCX + "UCC_TLS=ucp UCC_CLS=basic " + l.start + " -hosts 127.0.0.1"
	l.check(t)
}

// installed returns the library in the folder that a variable names.
func installed(t *testing.T, variable, target string) (l library, prefix string) {
	t.Helper()
	devicetest.Need(t, "gcc")
	if prefix = os.Getenv(variable); prefix == "" {
		devicetest.Unavailable(t, variable+" names no folder with the library; .ci/run makes one with micromamba")
	}
	return library{
		target:  target,
		compile: strings.ReplaceAll(`gcc -rdynamic -I"$P/include" -L"$P/lib" -Wl,-rpath,"$P/lib",--allow-shlib-undefined,--no-as-needed -lmpi`, "$P", "$"+variable),
		start:   fmt.Sprintf(`"$%s/bin/mpiexec"`, variable),
	}, prefix
}

// check runs every method that `tune --for` may choose, at the least and the greatest size of its rule.
func (l library) check(t *testing.T) {
	t.Helper()
	dir := l.build(t)
	for _, ranks := range rankCounts(t) {
		for _, rules := range l.pack(t, ranks) {
			l.compare(t, dir, rules)
		}
	}
}

// build returns a folder with the probe in it.
func (l library) build(t *testing.T) (dir string) {
	t.Helper()
	source, err := filepath.Abs("testdata/probe.c")
	if err != nil {
		t.Fatal(err)
	}
	dir = t.TempDir()
	shell(t, dir, l.compile+` "$1" -o probe`, source)
	return dir
}

// rankCounts has no power, a power of 2 and one of 3, unless SIMRUN_EXPORT_RANKS lists others.
func rankCounts(t *testing.T) (counts []int) {
	t.Helper()
	for word := range strings.FieldsSeq(os.Getenv("SIMRUN_EXPORT_RANKS")) {
		n, err := strconv.Atoi(word)
		if err != nil {
			t.Fatal(err)
		}
		counts = append(counts, n)
	}
	if counts == nil {
		return []int{7, 8, 9}
	}
	return counts
}

// methods leaves out those that cannot serve so many ranks, as a search does.
func (l library) methods(t *testing.T, ranks int) (rules []coll.Rule) {
	t.Helper()
	target := Named(l.target)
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
			if target.Runs(n.op, ranks, m) && simulate(t, []coll.Rule{r}, r, probedSizes(r)[0]).Rows[0].Algorithm == n.algorithm {
				rules = append(rules, r)
			}
		}
	}
	return rules
}

// pack deals the methods into as few exports as hold them unchanged, each with a range of sizes of its own.
func (l library) pack(t *testing.T, ranks int) (exports [][]coll.Rule) {
	t.Helper()
	const width = 1152
	bySize := l.target != "mpich" || l.base != ""
	for _, r := range l.methods(t, ranks) {
		for i := 0; ; i++ {
			if i == len(exports) {
				exports = append(exports, nil)
			}
			if bySize && r.Op != schedule.Barrier && r.Op != schedule.Scan && r.Op != schedule.Exscan {
				r.From = width * int64(1+len(slices.DeleteFunc(slices.Clone(exports[i]), func(other coll.Rule) bool { return other.Op != r.Op })))
				r.Below = r.From + width
			}
			more := append(slices.Clone(exports[i]), r)
			out, err := Named(l.target).Export(more, Options{Base: l.base})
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

func (l library) export(t *testing.T, dir string, rules []coll.Rule) {
	t.Helper()
	out, err := Named(l.target).Export(rules, Options{Folder: dir, Base: l.base})
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range out.Files {
		if err := os.WriteFile(filepath.Join(dir, file.Name), []byte(file.Text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func (l library) compare(t *testing.T, dir string, rules []coll.Rule) {
	t.Helper()
	l.export(t, dir, rules)
	var args []string
	for _, r := range rules {
		for _, bytes := range probedSizes(r) {
			args = append(args, r.Op.String(), fmt.Sprint(bytes))
		}
	}
	sent := map[int][]result.Flow{}
	script := fmt.Sprintf(`. ./env.sh; %s -n %d ./probe "$@" >&2; cat sent.*; rm sent.*`, l.start, rules[0].Ranks)
	for line := range strings.Lines(shell(t, dir, script, args...)) {
		var call int
		var f result.Flow
		if _, err := fmt.Sscan(line, &call, &f.Src, &f.Dst, &f.Bytes, &f.Messages); err != nil {
			t.Fatal(line, err)
		}
		sent[call] = append(sent[call], f)
	}
	call := 0
	for _, r := range rules {
		for _, bytes := range probedSizes(r) {
			got, want := sent[call], simulate(t, rules, r, bytes).Traffic
			// A caveat must be needed, too.
			if caveat := Named(l.target).translate(r).caveat(); len(got) == 0 || l.same(got, want, r.Ranks) != (caveat == "") {
				t.Errorf("%s, %s, at %d bytes, with the caveat %q:\n got %v\nwant %v", r, r.Method, bytes, caveat, got, want)
			}
			call++
		}
	}
}

const element = 4

func (l library) same(got, want []result.Flow, ranks int) bool {
	byPair := func(a, b result.Flow) int { return cmp.Or(cmp.Compare(a.Src, b.Src), cmp.Compare(a.Dst, b.Dst)) }
	slices.SortFunc(got, byPair)
	slices.SortFunc(want, byPair)
	return slices.EqualFunc(got, want, func(a, b result.Flow) bool {
		var slack int64
		if !l.evenly {
			slack = element * int64(ranks) * a.Messages
		}
		return byPair(a, b) == 0 && a.Messages == b.Messages && max(a.Bytes-b.Bytes, b.Bytes-a.Bytes) <= slack
	})
}

func probedSizes(r coll.Rule) []int64 {
	switch {
	case r.Op == schedule.Barrier:
		return []int64{0}
	case r.Below == 0:
		return []int64{1152, 2300}
	}
	return []int64{r.From, r.Below - element}
}

func simulate(t *testing.T, rules []coll.Rule, r coll.Rule, bytes int64) *result.Run {
	t.Helper()
	s, err := scenario.Read(fmt.Sprintf("{cluster: {preset: ib-edr, nodes: 1}, job: {ranks: %d}, workload: [{op: %s, bytes: %d}]}", r.Ranks, r.Op, bytes))
	if err != nil {
		t.Fatal(err)
	}
	s.Rules = rules
	return launch.Run(t.Context(), s, backend.Options{Traffic: true})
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
