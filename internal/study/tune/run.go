package tune

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/sweep"
)

func doRuns(ctx context.Context, runner *sweep.Runner, runs []*run) error {
	units := make([]sweep.Unit[outcome], len(runs))
	for i, r := range runs {
		b := r.bench
		units[i] = sweep.Unit[outcome]{
			Name:   fmt.Sprintf("%s of %d bytes with %s", b.op, b.bytes, cmp.Or(r.method.String(), "the defaults")),
			Memory: sweep.Footprint(b.scenario.Backend, b.layout.Size()),
			Input: func(w io.Writer) error {
				scenario, err := b.fingerprint()
				fmt.Fprintln(w, "trial", hex.EncodeToString(scenario), b.objective, b.launch.Timeout, b.layout.Size(), b.scenario.Job.RanksPerNode, b.target != nil, b.index, b.bytes, b.named, b.step.Radix, b.step.Segment, r.method, r.seed)
				return err
			},
			Run: r.execute,
		}
	}
	// A batch is a small part of the whole, so its bar and notices would only flicker.
	quiet := *runner
	if quiet.Array == nil {
		quiet.Log = nil
	}
	outcomes, err := sweep.Do(ctx, &quiet, units)
	if err != nil {
		return err
	}
	for i, r := range runs {
		r.outcome, r.done = outcomes[i], true
	}
	return nil
}

func (r *run) execute(ctx context.Context, threads int) outcome {
	b := r.bench
	s, options := *b.alone, b.launch
	s.Rules = b.rules(r.method)
	s.Seed = r.seed
	options.Threads = threads
	options.PerRank = false
	found := launch.Run(ctx, &s, options)
	if len(found.Errors) > 0 || len(found.Rows) == 0 {
		return outcome{Failure: failureOf(found)}
	}
	row := &found.Rows[0]
	return outcome{Time: b.objective.Of(row), Nodes: row.Nodes, Ranks: row.Ranks}
}

func failureOf(run *result.Run) string {
	if len(run.Errors) > 0 {
		return run.Errors[0].Error()
	}
	return "the run ended without a result"
}
