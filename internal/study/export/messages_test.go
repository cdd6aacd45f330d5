//go:build devices

package export

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// Each method that `tune --for` may choose runs at the least and the greatest size of its rule.
func TestLibrariesSendThePredictedMessages(t *testing.T) {
	for name, install := range map[string]func(*testing.T) library{
		"ompi-4.1": installedOpenMPI4, "ompi-5.0": installedOpenMPI5, "mpich": installedMPICH, "mpich-table": installedMPICHWithTable, "ucc": installedUCC,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := install(t)
			l.start = l.counting + " " + l.start
			dir, target := l.build(t, "probe"), Named(l.target, Commutative, SameTypes)
			t.Run("flat", func(t *testing.T) {
				for _, ranks := range rankCounts(t) {
					for _, rules := range l.pack(t, target, flatRules(t, target, ranks)) {
						l.compare(t, dir, rules)
					}
				}
			})
			t.Run("two levels", func(t *testing.T) {
				for _, rules := range l.pack(t, target, twoLevelRules(t, target)) {
					l.compare(t, dir, rules)
				}
			})
		})
	}
}

// This reads the files that the monitor writes at the end, with one call in each run.
func TestOpenMPI4ReportsThePredictedMessagesAtABoundary(t *testing.T) {
	l := installedOpenMPI4(t)
	l.start = l.counting + " " + l.start
	rules := parse(t, `
		{op: bcast, ranks: 7, nodes: 1, below_bytes: 1KiB, algorithm: knomial, radix: 3},
		{op: bcast, ranks: 7, nodes: 1, from_bytes: 1KiB, algorithm: chain, radix: 2, segment: 256}`)
	dir := l.build(t, "probe")
	l.export(t, dir, rules, SameTypes)
	for _, bytes := range []int64{1020, 1024} {
		var got []result.Flow
		for line := range strings.Lines(shell(t, dir, fmt.Sprintf(`
			%s --mca pml_monitoring_enable_output 3 --mca pml_monitoring_filename seen ./probe bcast %d >&2
			grep -h '^I' seen.*.prof; rm seen.*.prof`, l.command(7, 1), bytes))) {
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

// MPICH's trees within a node send no messages. Its fan-in shows in who folds how many operands;
// its fan-out shows nowhere, so that is only read back from its variables.
func TestMPICHFollowsTheRadicesWithinANode(t *testing.T) {
	l := installedMPICH(t)
	dir := l.build(t, "probe")
	for _, c := range []struct {
		tree  string
		folds []int64 // by the ranks of a node
	}{
		{"kary, radix: 2", []int64{2, 2, 1, 0, 0, 0}},
		{"kary, radix: 3", []int64{3, 2, 0, 0, 0, 0}},
		{"knomial, radix: 2", []int64{3, 0, 1, 0, 1, 0}},
	} {
		rules := parse(t, `{op: allreduce, ranks: 12, nodes: 2, algorithm: hierarchical,
			levels: [{level: node, algorithm: `+c.tree+`, radix_out: 5}, {level: network, algorithm: recursive_doubling}]}`)
		l.export(t, dir, rules)
		// MPICH has one tree for small operands, and one for large.
		for _, flows := range l.probe(t, dir, rules[0], "allreduce_folds", "8", "allreduce_folds", "4096") {
			got := make([]int64, 12)
			for _, f := range flows {
				if f.Src == f.Dst {
					got[f.Src] = f.Messages
				}
			}
			got[0], got[6] = got[0]-1, got[6]-1 // the other node's
			if want := slices.Concat(c.folds, c.folds); !slices.Equal(got, want) {
				t.Errorf("%s: the ranks fold %v, not %v", c.tree, got, want)
			}
		}
		if got := shell(t, dir, l.command(1, 1)+" ./probe MPIR_CVAR_BCAST_INTRANODE_TREE_KVAL"); got != "5\n" {
			t.Errorf("the radix of the fan-out is %q", got)
		}
	}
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

// probe returns the messages of each call, on a rule's layout.
func (l library) probe(t *testing.T, dir string, r coll.Rule, args ...string) [][]result.Flow {
	t.Helper()
	sent := make([][]result.Flow, len(args)/2)
	for line := range strings.Lines(shell(t, dir, l.command(r.Ranks, r.Nodes)+` ./probe "$@" >&2; cat sent.*; rm sent.*`, args...)) {
		var call int
		var f result.Flow
		if _, err := fmt.Sscan(line, &call, &f.Src, &f.Dst, &f.Bytes, &f.Messages); err != nil {
			t.Fatal(line, err)
		}
		sent[call] = append(sent[call], f)
	}
	return sent
}

func (l library) compare(t *testing.T, dir string, rules []coll.Rule) {
	t.Helper()
	l.export(t, dir, rules, Commutative, SameTypes)
	var args []string
	for _, r := range rules {
		// The first call on two levels also makes the library's communicators.
		for _, bytes := range append(probedSizes(r)[:1], probedSizes(r)...) {
			args = append(args, r.Op.String(), fmt.Sprint(bytes))
		}
	}
	sent := l.probe(t, dir, rules[0], args...)
	for _, r := range rules {
		sent = sent[1:]
		c := Named(l.target, Commutative, SameTypes).translate(r)
		c.notes = nil // these are about shared memory
		for _, bytes := range probedSizes(r) {
			got, want := sent[0], simulate(t, rules, r, bytes).Traffic
			if r.Nodes > 1 && l.target == "mpich" {
				want = slices.DeleteFunc(want, func(f result.Flow) bool { return int(f.Src)*r.Nodes/r.Ranks == int(f.Dst)*r.Nodes/r.Ranks })
			}
			// A caveat must be needed, too.
			if len(got) == 0 || l.same(got, want, r.Ranks) != (c.caveat() == "") {
				t.Errorf("%s, %s, at %d bytes, with the caveat %q:\n got %v\nwant %v", r, r.Method, bytes, c.caveat(), got, want)
			}
			sent = sent[1:]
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

func scenarioFor(t *testing.T, r coll.Rule, bytes int64) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Read(fmt.Sprintf("{cluster: {preset: ib-edr, nodes: %d}, job: {ranks_per_node: %d}, workload: [{op: %s, bytes: %d}]}", r.Nodes, r.Ranks/r.Nodes, r.Op, bytes))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func simulate(t *testing.T, rules []coll.Rule, r coll.Rule, bytes int64) *result.Run {
	t.Helper()
	s := scenarioFor(t, r, bytes)
	s.Rules = rules
	return launch.Run(t.Context(), s, backend.Options{Traffic: true})
}
