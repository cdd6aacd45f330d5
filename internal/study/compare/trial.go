package compare

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/goal"
	"github.com/simrun/simrun/internal/study/measurement"
	"github.com/simrun/simrun/runtime/coll"
)

// jobFor returns the job that a row was measured with.
func jobFor(s *scenario.Scenario, row *measurement.Row) (scenario.Job, error) {
	if row.JobRanks > 0 {
		return partOfJob(s, row)
	}
	job := s.Job
	available := s.Cluster.Nodes
	if job.Members != nil {
		available = len(job.Members)
	}
	if row.Nodes > available {
		return job, fmt.Errorf("it takes %d nodes, and the scenario has %d; raise cluster.nodes", row.Nodes, available)
	}
	job.Ranks = cmp.Or(row.Ranks, job.Ranks)
	job.MapBy = cmp.Or(row.MapBy, job.MapBy)
	if row.RanksPerNode > 0 {
		job.RanksPerNode = []int{row.RanksPerNode}
	}
	if row.Nodes == 0 || row.Step != nil && spans(s, job, row.Nodes) {
		return job, nil
	}

	members := make([]scenario.Member, row.Nodes)
	for i := range members {
		members[i].Node = i
		if job.Members != nil {
			members[i].Node = job.Members[i].Node
		}
	}
	if row.Ranks == 0 {
		job.Ranks = 0
		job.Members = members
		job.RanksPerNode = job.RanksPerNode[:min(len(job.RanksPerNode), 1)]
		return job, nil
	}
	if row.Ranks < row.Nodes {
		return job, fmt.Errorf("%d ranks cannot span %d nodes", row.Ranks, row.Nodes)
	}
	job = scenario.Job{Ranks: row.Ranks, MapBy: cmp.Or(row.MapBy, scenario.ByCore), Members: members, Env: job.Env}
	// A launcher fills each node in turn. If that would leave one empty, it was told to spread the ranks.
	if row.RanksPerNode > 0 {
		job.RanksPerNode = []int{row.RanksPerNode}
	} else if row.PointToPoint() || !spans(s, job, row.Nodes) {
		for i := range members {
			members[i].Slots = (row.Ranks + row.Nodes - 1 - i) / row.Nodes
		}
	}
	return job, nil
}

// partOfJob returns the first ranks of a larger job, as far as the last that took part in a row.
func partOfJob(s *scenario.Scenario, row *measurement.Row) (scenario.Job, error) {
	whole := measurement.Row{Setup: measurement.Setup{Layout: row.Layout}}
	whole.Ranks, whole.JobRanks = row.JobRanks, 0
	job, err := jobFor(s, &whole)
	if err != nil {
		return job, err
	}
	part := job
	part.Ranks = row.Ranks
	if row.Order != nil {
		part.Ranks = slices.Max(row.Order) + 1
	}
	// A larger job than the scenario's may have had more ranks on each node.
	if row.PointToPoint() && !fits(s, job) && fits(s, part) && !spans(s, part, 1) {
		return job, fmt.Errorf("it ran within a job of %d ranks, which the scenario's job cannot hold, so its ranks may have shared a node; "+
			"state that job with --layout FILE:nodes=N,ranks_per_node=N", row.JobRanks)
	}
	return part, nil
}

func fits(s *scenario.Scenario, job scenario.Job) bool {
	with := *s
	with.Job = job
	_, err := with.Ranks()
	return err == nil
}

// spans reports whether a job has ranks on just so many nodes.
func spans(s *scenario.Scenario, job scenario.Job, nodes int) bool {
	with := *s
	with.Job = job
	placement, err := with.Place()
	return err == nil && placement.Nodes == nodes
}

// fewRanks is the size up to which a job is cheap to repeat.
const fewRanks = 128

// shortWindow is the window up to which one turn of a bandwidth test is as brief as a ping-pong's.
const shortWindow = 2

// straggle is how late one rank begins a loop of barriers and symmetric collectives. Ranks that start
// together stay in step for ever, which no real ones do: the first interruption puts one behind, and
// the barrier passes that on, as it lets its last arrival go first. Any delay that is longer than a
// barrier has the same effect.
const straggle = 100 * host.Microsecond

// stepFor returns the loop of the benchmark that measured a row.
func stepFor(s *scenario.Scenario, row *measurement.Row, ranks int) (scenario.Step, error) {
	ring := row.Op == measurement.Sendrecv || row.Op == measurement.Exchange
	if _, collective := row.Op.Collective(); !collective && !ring && !row.PointToPoint() {
		return scenario.Step{}, fmt.Errorf("simrun has no benchmark %s", row.Op)
	}
	step := scenario.Step{
		Op: row.Op, Radix: row.Radix, Segment: row.Segment,
		Window: cmp.Or(row.Window, 64), Bidirectional: row.Bidirectional,
	}
	switch i := row.Step; {
	case i != nil && *i >= 0 && *i < len(s.Workload) && s.Workload[*i].Op == row.Op:
		step = s.Workload[*i]
	case i != nil && row.PointToPoint():
		step.Pairs = [][2]int{{0, 1}}
	case row.PointToPoint():
		if row.Ranks%2 != 0 {
			return step, fmt.Errorf("%d ranks do not make pairs", row.Ranks)
		}
		step.Pairs = pairs(row)
	case ring:
		schedule, err := ringSchedule(row, ranks)
		if err != nil {
			return step, err
		}
		s.ProvideSchedule(schedule)
		step.Op, step.File = scenario.Goal, schedule.File
	}
	step.Algorithm = algorithmOf(s, row)
	step.Bytes = []int64{row.Bytes}
	step.Data = scenario.DataNone
	if row.WholeBuffer {
		step.Bytes[0] /= int64(ranks)
		if step.Bytes[0] == 0 {
			return step, errors.New("the buffer has fewer bytes than there are ranks")
		}
	}
	step.Sync = cmp.Or(row.Sync, step.Sync)
	if step.Sync == "" && step.Synced() && row.Step == nil {
		step.Sync = scenario.SyncBarrier // as in a benchmark's loop
		// A library with collectives in shared memory has its barrier there too, which all ranks leave together.
		if row.Nodes == 1 && row.Algorithm == coll.Hierarchical {
			step.Sync = scenario.SyncAligned
		}
	}
	// The model has no noise of its own, so a few turns of a benchmark's loop reach the
	// steady state that its thousands average over. Short calls take the most.
	switch {
	case row.Op == scenario.Bandwidth && step.Window > shortWindow:
		step.Warmup, step.Iterations = new(0), 2
	case step.Sync == scenario.SyncAligned:
		step.Warmup, step.Iterations = new(0), 1
	case ranks > fewRanks || slices.Contains(quadratic(), row.Op):
		step.Warmup, step.Iterations = new(1), 1
	case step.Synced() && row.Bytes > usualEagerLimit:
		step.Warmup, step.Iterations = new(1), 2
	case step.Synced():
		step.Warmup, step.Iterations = new(3), 2
	default:
		step.Warmup, step.Iterations = new(2), 4
	}
	if op, collective := row.Op.Collective(); collective && !op.OneWay() && step.Sync == scenario.SyncBarrier && row.Step == nil {
		step.Straggle = straggle
	}
	if noisy(s) {
		step.Iterations *= 5
	}
	return step, nil
}

// algorithmOf returns the algorithm that stands for a row's. One that a library chose is more like
// Open MPI's choice than simrun's, unless the scenario has the site's rules.
func algorithmOf(s *scenario.Scenario, row *measurement.Row) string {
	if _, collective := row.Op.Collective(); collective && row.Algorithm == "" && row.Step == nil && len(s.Rules) == 0 {
		return coll.OpenMPI
	}
	return cmp.Or(row.Algorithm, scenario.Auto)
}

// quadratic lists the ops in which every rank needs data of every other, so that little
// of one iteration's skew survives into the next.
func quadratic() []scenario.Op { return []scenario.Op{"alltoall", "allgather", "reduce_scatter"} }

// pairs joins the lower half of a row's ranks to the upper. If they are dealt round two
// nodes for the test's sake, it joins neighbours.
func pairs(row *measurement.Row) [][2]int {
	list := make([][2]int, row.Ranks/2)
	for i := range list {
		switch {
		case row.Order != nil:
			list[i] = [2]int{row.Order[i], row.Order[i+len(list)]}
		case row.JobRanks == 0 && row.Nodes > 1 && row.MapBy == scenario.ByNode:
			list[i] = [2]int{2 * i, 2*i + 1}
		default:
			list[i] = [2]int{i, i + len(list)}
		}
	}
	return list
}

// ringSchedule returns one turn of IMB's Sendrecv or Exchange.
func ringSchedule(row *measurement.Row, ranks int) (*goal.Schedule, error) {
	var text strings.Builder
	fmt.Fprintln(&text, "num_ranks", ranks)
	for rank := range ranks {
		next, previous := (rank+1)%ranks, (rank+ranks-1)%ranks
		fmt.Fprintf(&text, "rank %d {\nsend %[2]db to %d\nrecv %[2]db from %[4]d\n", rank, row.Bytes, next, previous)
		if row.Op == measurement.Exchange {
			fmt.Fprintf(&text, "send %[1]db to %d\nrecv %[1]db from %[3]d\n", row.Bytes, previous, next)
		}
		text.WriteString("}\n")
	}
	return goal.Parse(fmt.Sprintf("%s of %d bytes on %d ranks", row.Op, row.Bytes, ranks), strings.NewReader(text.String()))
}
