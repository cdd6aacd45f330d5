package launch_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
)

// tester is a plain test or a property test.
type tester interface {
	Helper()
	Context() context.Context
	Fatalf(format string, args ...any)
}

// simulate runs a scenario that must succeed.
func simulate(t tester, o backend.Options, format string, args ...any) *result.Run {
	t.Helper()
	text := fmt.Sprintf(format, args...)
	s, err := scenario.Read(text)
	if err == nil {
		err = launch.Check(s, o)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	run := launch.Run(t.Context(), s, o)
	if run.Outcome != result.OutcomeOK {
		t.Fatalf("%s: %v\n%s", run.Outcome, run.Errors, text)
	}
	return run
}

func TestHierarchyIsRightUnderEverySetting(t *testing.T) {
	t.Parallel()
	for _, params := range []string{
		"",
		"coll.num_ctl_banks: 1, coll.num_buffs_per_bank: 1",
		"coll.use_pipeline: false",
		"coll.can_use_user_buffers: true",
		"coll.can_use_user_buffers: true, coll.algorithm: exchange",
		"coll.algorithm: exchange, coll.num_buffs_per_bank: 2",
		"coll.algorithm: ring",
		"coll.priority: 0, coll.large_message: 1KiB",
		"coll.hierarchy: [socket, node, switch, network], coll.radix_fanin: 5, coll.radix_fanout: [3, 2]",
	} {
		for _, job := range []string{"ranks: 1", "ranks: 5", "ranks_per_node: [1, 6, 3, 2], map_by: node", "ranks: 22, map_by: socket"} {
			workload := ""
			for _, op := range []string{"bcast", "reduce", "gather", "scatter"} {
				for _, root := range []int{0, 4} {
					if root == 0 || job != "ranks: 1" {
						workload += fmt.Sprintf("\n- {op: %s, root: %d, algorithm: hierarchical, bytes: [0, 8, 9000], iterations: 3, sync: none}", op, root)
						workload += fmt.Sprintf("\n- {op: %s, root: %d, algorithm: hierarchical, bytes: 70000, segment: 9000}", op, root)
					}
				}
			}
			run := simulate(t, backend.Options{}, `
cluster: {nodes: 4, node: {sockets: 2, cores_per_socket: 3}, topology: {kind: fat-tree, down: [2, 2]}}
job: {%s}
params: {%s}
workload:
- {op: barrier, algorithm: hierarchical, iterations: 40}
- {op: allreduce, algorithm: hierarchical, bytes: [0, 8, 200], iterations: 40, sync: none}
- {op: allreduce, algorithm: hierarchical, bytes: 150000}
- {op: allreduce, algorithm: hierarchical, bytes: 70000, segment: 5000}
- {op: allgather, algorithm: hierarchical, bytes: [0, 8, 9000], iterations: 2}%s`, job, params, workload)
			for _, row := range run.Rows[1:] {
				if !row.Verified {
					t.Errorf("{%s} {%s}: %s of %d bytes was not verified", job, params, row.Op, row.Bytes)
				}
			}
		}
	}
}
