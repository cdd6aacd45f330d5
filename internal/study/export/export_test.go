package export

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/ompirules"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

func parse(t *testing.T, list string) []coll.Rule {
	t.Helper()
	rules, err := scenario.ParseRules("rules", []byte("{version: 1, rules: ["+strings.ReplaceAll(list, "\t", " ")+"]}"))
	if err != nil {
		t.Fatal(err)
	}
	return rules.List
}

func exported(t *testing.T, target *Target, list string) (out *Export, text string) {
	t.Helper()
	out, err := target.Export(parse(t, list), Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range out.Files {
		text += file.Text
	}
	return out, text
}

func TestUnsafeRulesNeedTheirAssumption(t *testing.T) {
	for rule, assumed := range map[string]Assumption{
		"op: reduce, algorithm: chain, radix: 2":                  Commutative,
		"op: reduce, algorithm: pipeline":                         Commutative,
		"op: reduce, algorithm: binary_tree":                      Commutative,
		"op: reduce, algorithm: binomial":                         Commutative,
		"op: allreduce, algorithm: ring, from_bytes: 1KiB":        Commutative,
		"op: reduce_scatter, algorithm: ring":                     Commutative,
		"op: reduce_scatter, algorithm: recursive_halving":        Commutative,
		"op: bcast, algorithm: binomial, segment: 1KiB":           SameTypes,
		"op: bcast, algorithm: split_binary_tree":                 SameTypes,
		"op: bcast, algorithm: scatter_allgather, from_bytes: 64": SameTypes,
		"op: scatter, algorithm: binomial, from_bytes: 1KiB":      SameTypes,
		"op: gather, algorithm: linear, below_bytes: 1KiB":        SameTypes,
		"op: allgather, algorithm: ring, from_bytes: 1KiB":        SameTypes,
	} {
		for _, name := range []string{"ompi-4.1", "ompi-5.0"} {
			list := "{ranks: 8, nodes: 2, " + rule + "}"
			out, text := exported(t, Named(name), list)
			if len(out.Changes) != 1 || !strings.HasSuffix(out.Changes[0], "--assume "+string(assumed)+" allows it") || len(out.Variables) > 0 || !strings.Contains(text, "\n0 # collectives") {
				t.Errorf("%s, %s: %q\n%s", name, rule, out.Changes, text)
			}
			if out, _ := exported(t, Named(name, assumed), list); len(out.Changes) > 0 || len(out.Variables) == 0 {
				t.Errorf("%s, %s, assuming %s: %q", name, rule, assumed, out.Changes)
			}
		}
	}
}

// tunedRules reads an export back as Open MPI would.
func tunedRules(t *testing.T, out *Export) (*ompirules.File, []coll.Rule) {
	t.Helper()
	f, err := ompirules.Parse(out.Files[0].Text)
	if err != nil {
		t.Fatal(err)
	}
	rules, _ := f.Rules()
	return f, rules
}

func algorithmFor(rules []coll.Rule, op schedule.Op, ranks int, bytes int64) string {
	for _, r := range rules {
		if r.Op == op && r.Overlaps(coll.Rule{FromRanks: ranks, BelowRanks: ranks + 1, From: bytes, Below: bytes + 1, AllBlocks: r.AllBlocks}) {
			return r.Algorithm
		}
	}
	return ""
}

func TestNoRuleReachesIntoAFallback(t *testing.T) {
	out, _ := exported(t, Named("ompi-4.1"), `
		{op: allreduce, ranks: 512, nodes: 16, below_bytes: 384, algorithm: recursive_doubling},
		{op: allreduce, ranks: 512, nodes: 16, from_bytes: 384, algorithm: rabenseifner}`)
	if len(out.Changes) != 1 || !strings.Contains(out.Changes[0], "falls back to another algorithm below 4KiB") {
		t.Errorf("changes: %q", out.Changes)
	}
	_, rules := tunedRules(t, out)
	for _, c := range []struct {
		ranks int
		bytes int64
		want  string
	}{
		{512, 384, "recursive_doubling"}, {512, 4088, "recursive_doubling"}, {512, 4096, "rabenseifner"},
		{1024, 4096, "recursive_doubling"}, {1024, 8192, "rabenseifner"}, {255, 8192, ""}, {1025, 8192, ""},
	} {
		if got := algorithmFor(rules, schedule.Allreduce, c.ranks, c.bytes); got != c.want {
			t.Errorf("%d bytes on %d ranks run %q, not %q", c.bytes, c.ranks, got, c.want)
		}
	}
}

// Open MPI's own bcast on 16 to 31 ranks is a scatter_allgather from 1 MiB.
func TestLevelsOfABcastAvoidOpenMPIsUnsafePicks(t *testing.T) {
	out, _ := exported(t, Named("ompi-4.1"), `{op: bcast, ranks: 256, nodes: 64, below_bytes: 4MiB, algorithm: hierarchical,
		levels: [{level: node, algorithm: linear}, {level: network, algorithm: binary_tree}]}`)
	_, rules := tunedRules(t, out)
	for bytes, want := range map[int64]string{1<<20 - 1: "", 1 << 20: "binomial", 4 << 20: ""} {
		if got := algorithmFor(rules, schedule.Bcast, 16, bytes); got != want {
			t.Errorf("%d bytes on 16 ranks run %q, not %q", bytes, got, want)
		}
	}
}

// Whatever the rules, a default export is a file that Open MPI reads and that has no unsafe row.
func TestDrawnExportsPassTheLint(t *testing.T) {
	draw := rand.New(rand.NewPCG(1, 2))
	natives := Named("ompi-4.1").natives
	for range 200 {
		var rules []coll.Rule
		for range 1 + draw.IntN(12) {
			n, nodes := natives[draw.IntN(len(natives))], 1+draw.IntN(4)
			r := coll.Rule{Op: n.op, Ranks: nodes << draw.IntN(3), Nodes: nodes, From: int64(draw.IntN(3)) << 10, Below: int64(draw.IntN(2)) << 12}
			r.Segment = int64(draw.IntN(2)) << 9
			r.Algorithm = n.algorithm
			if draw.IntN(3) == 0 {
				r.Method = coll.Method{Shape: coll.Shape{Algorithm: coll.Hierarchical}, Levels: []coll.Level{{Grouper: "node", Shape: r.Shape}, {Grouper: "network", Shape: r.Shape}}}
			}
			rules = append(rules, r)
		}
		for _, name := range Names() {
			out, err := Named(name).Export(rules, Options{})
			if err != nil {
				t.Fatal(err)
			}
			if !strings.HasPrefix(name, "ompi") {
				continue
			}
			if f, _ := tunedRules(t, out); len(Lint(f)) > 0 {
				t.Fatalf("%s\n%s%v", scenario.FormatRules("", rules), out.Files[0].Text, Lint(f))
			}
		}
	}
}

func TestBothLevelsReachEachLibrary(t *testing.T) {
	const rule = `{op: allreduce, ranks: 128, nodes: 8, %s algorithm: hierarchical, levels: [{level: node, %s}, {level: network, %s}]}`
	for _, c := range []struct {
		target        *Target
		node, network string
		want          []string
	}{
		{Named("mpich"), "algorithm: kary, radix: 3, radix_out: 7", "algorithm: exchange, radix: 8", []string{
			"ALLREDUCE_COMPOSITION='1'", "REDUCE_INTRANODE_TREE_KVAL='3'", "KVAL_LARGE='3'", "BCAST_INTRANODE_TREE_KVAL='7'", "ALLREDUCE_RECEXCH_KVAL='8'",
		}},
		{Named("ucc"), "algorithm: knomial, radix: 3, radix_out: 7", "algorithm: exchange, radix: 8", []string{
			"_REDUCE_KN_RADIX='3'", "BCAST_KN_RADIX='7'", "ALLREDUCE_KN_RADIX='8'", "HIER_TUNE='allreduce:0-4095:[64-256]:inf:@rab'", "ucc_enable='1'", "ucc_cts='allreduce'",
		}},
		{Named("ompi-5.0", Commutative), "algorithm: binomial", "algorithm: recursive_doubling", []string{
			"8 # ranks and more\n2 # rows\n0 5 0 0", "4 # ranks and more\n2 # rows\n0 3 0 0", "64 # ranks and more\n2 # rows\n0 han @simple\n4096 han\n",
		}},
	} {
		bound := "below_bytes: 4KiB,"
		if c.target.name == "mpich" {
			bound = "" // which would need its table
		}
		_, text := exported(t, c.target, fmt.Sprintf(rule, bound, c.node, c.network))
		for _, want := range c.want {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q:\n%s", c.target.name, want, text)
			}
		}
	}
}

func TestRulesThatShareARadixGetThatOfMost(t *testing.T) {
	out, text := exported(t, Named("ucc"), `
		{op: bcast, ranks: 32, nodes: 4, below_bytes: 1KiB, algorithm: knomial, radix: 8},
		{op: bcast, ranks: 32, nodes: 4, from_bytes: 1KiB, algorithm: knomial, radix: 8},
		{op: allreduce, ranks: 32, nodes: 4, algorithm: hierarchical,
		 levels: [{level: node, algorithm: knomial, radix: 3}, {level: network, algorithm: exchange, radix: 2}]}`)
	if len(out.Changes) != 1 || !strings.Contains(out.Changes[0], "becomes node knomial 3/8") || !strings.Contains(text, "_REDUCE_KN_RADIX='3'") {
		t.Errorf("%q\n%s", out.Changes, text)
	}
}

func TestAPipelineThatWouldLoseItsSegmentsIsLeftToTheLibrary(t *testing.T) {
	for name, rule := range map[string]string{
		"ucc":      "op: bcast, algorithm: knomial, radix: 2, segment: 8KiB",
		"ompi-4.1": "op: reduce, algorithm: hierarchical, segment: 8KiB, levels: [{level: node, algorithm: linear}, {level: network, algorithm: linear}]",
	} {
		if out, text := exported(t, Named(name), "{ranks: 24, nodes: 4, "+rule+"}"); len(out.Variables) > 0 {
			t.Errorf("%s: %q\n%s", name, out.Changes, text)
		}
	}
}
