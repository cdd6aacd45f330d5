//go:build devices

package export

import (
	"fmt"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// Every rule that an export can write with no --assume meets every kind of legal call.
func TestDefaultExportsKeepLegalCallsRight(t *testing.T) {
	for name, install := range map[string]func(*testing.T) library{
		"ompi-4.1": installedOpenMPI4, "ompi-5.0": installedOpenMPI5, "mpich": installedMPICH, "mpich-table": installedMPICHWithTable, "ucc": installedUCCInOpenMPI,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := install(t)
			dir, target := l.build(t, "legal"), Named(l.target)
			check := func(t *testing.T, ranks, nodes int, exports [][]coll.Rule) {
				t.Helper()
				for _, rules := range exports {
					l.export(t, dir, rules)
					expectRight(t, rules, l.callLegally(t, dir, ranks, nodes, rules))
				}
			}
			flat := flatRules(t, target, 8)
			t.Run("at all sizes", func(t *testing.T) { check(t, 8, 1, oneForEachOp(flat)) })
			if name != "mpich" {
				t.Run("between bounds", func(t *testing.T) { check(t, 8, 1, l.pack(t, target, flat)) })
			}
			t.Run("on two levels", func(t *testing.T) {
				exports := l.pack(t, target, twoLevelRules(t, target))
				check(t, pretendedRanks, pretendedNodes, exports)
				// What turns two levels on must not harm the calls that have no rule.
				var unruled []coll.Rule
				for _, op := range schedule.Ops() {
					unruled = append(unruled, coll.Rule{Op: op, From: 4 * element})
				}
				l.export(t, dir, exports[0])
				expectRight(t, exports[0], l.callLegally(t, dir, pretendedRanks, pretendedNodes, unruled))
			})
		})
	}
}

func expectRight(t *testing.T, rules []coll.Rule, found string) {
	t.Helper()
	if !strings.HasPrefix(found, "checked ") || strings.Count(found, "\n") > 1 {
		t.Errorf("%.2000s\nunder %s", found, scenario.FormatRules("", rules))
	}
}

// These show that the hazards are real, and that the program sees them.
func TestAssumedRulesBreakSomeLegalCalls(t *testing.T) {
	l := installedOpenMPI4(t)
	dir := l.build(t, "legal")
	for rule, want := range map[string]string{
		"{op: reduce, algorithm: binomial}":              "wrong: reduce, ordered",
		"{op: allreduce, algorithm: ring}":               "wrong: allreduce, ordered",
		"{op: reduce_scatter, algorithm: ring}":          "wrong: reduce_scatter, ordered",
		"{op: bcast, algorithm: binomial, segment: 512}": "failed",
		"{op: scatter, ranks: 8, nodes: 1, below_bytes: 4, algorithm: linear}, {op: scatter, ranks: 8, nodes: 1, from_bytes: 4, algorithm: binomial}": "failed",
	} {
		rules := parse(t, rule)
		l.export(t, dir, rules, Commutative, SameTypes)
		if found := l.callLegally(t, dir, 8, 1, rules); !strings.Contains(found, want) {
			t.Errorf("under %s: %.2000s", rule, found)
		}
	}
}

// oneForEachOp deals rules into exports in which each serves every size of call and communicator.
func oneForEachOp(rules []coll.Rule) (exports [][]coll.Rule) {
	dealt := map[schedule.Op]int{}
	for _, r := range rules {
		if dealt[r.Op] == len(exports) {
			exports = append(exports, nil)
		}
		r.Ranks, r.Nodes = 0, 0
		exports[dealt[r.Op]] = append(exports[dealt[r.Op]], r)
		dealt[r.Op]++
	}
	return exports
}

// callLegally returns what the program prints, and "failed" if it does.
func (l library) callLegally(t *testing.T, dir string, ranks, nodes int, rules []coll.Rule) string {
	t.Helper()
	var args []string
	for _, r := range rules {
		// Nothing, fewer elements than ranks, and an odd number in several segments.
		counts := []int64{0, 1, 5, 1031}
		if r.Op == schedule.Barrier {
			counts = counts[:1]
		} else if r.From > 0 {
			counts = []int64{r.From/element + 1}
		}
		for _, count := range counts {
			args = append(args, r.Op.String(), fmt.Sprint(count))
			// The libraries build these on a reduce.
			if r.Op == schedule.Reduce || r.Op == schedule.ReduceScatter {
				share := fmt.Sprint((count + int64(ranks) - 1) / int64(ranks))
				args = append(args, "reduce_scatter", share, "reduce_scatter_block", share)
			}
		}
	}
	return shell(t, dir, l.command(ranks, nodes)+` ./legal "$@" 2>&1 || echo failed`, args...)
}
