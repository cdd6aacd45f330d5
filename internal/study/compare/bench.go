// Package compare replays measurements on the model, and sets the predictions beside them.
package compare

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/measurement"
	"github.com/simrun/simrun/internal/study/sweep"
)

// Bench holds measurements, ready to be replayed any number of times.
type Bench struct {
	// Rows are the measurements of all files, in order. Their layouts are filled in.
	Rows []measurement.Row

	files   []*measurement.File
	options backend.Options
	trials  []*trial // by row; rows that differ only in their time or statistic share one
}

// trial is one step at one size on one job.
type trial struct {
	job     *placedJob
	step    scenario.Step
	refusal string
}

// placedJob is the scenario with one layout as its job.
type placedJob struct {
	scenario     *scenario.Scenario
	nodes, ranks int
	err          error
}

// Prediction is what the model says of one row.
type Prediction struct {
	// Micros is 0 if the row could not be run, and Refusal then says why.
	Micros  float64
	Refusal string
	// Algorithm is the one that ran.
	Algorithm string
	// Work is roughly how many messages the replay took.
	Work float64
}

// NewBench prepares the rows of files for the cluster of a scenario. They run on the
// backend emu if the scenario names it, and otherwise on sim.
func NewBench(doc *scenario.Document, files []*measurement.File, options backend.Options) (*Bench, error) {
	if _, err := doc.Scenario(); err != nil {
		return nil, err
	}
	b := &Bench{files: files, options: options}
	jobs, trials := map[string]*placedJob{}, map[string]*trial{}
	for _, file := range files {
		for _, row := range file.Rows {
			step := -1
			if row.Step != nil {
				step = *row.Step
			}
			where := fmt.Sprint(row.Layout, row.Order, row.PointToPoint(), step >= 0, row.Swept)
			if jobs[where] == nil {
				jobs[where] = placeJob(doc, &row)
			}
			on := jobs[where]
			what := fmt.Sprint(where, step, row.Op, " ", row.Algorithm, row.Radix, row.Segment, row.Window, row.Bidirectional, row.WholeBuffer, row.Bytes, row.Unusable)
			if trials[what] == nil {
				trials[what] = b.newTrial(on, &row)
			}
			if on.err == nil {
				row.Nodes, row.Ranks, row.MapBy = on.nodes, on.ranks, on.scenario.Job.MapBy
			}
			b.Rows, b.trials = append(b.Rows, row), append(b.trials, trials[what])
		}
	}
	return b, nil
}

func placeJob(doc *scenario.Document, row *measurement.Row) *placedJob {
	var err error
	for _, setting := range row.Swept {
		if doc, err = doc.Set(setting.Key, setting.Value); err != nil {
			return &placedJob{err: err}
		}
	}
	s, err := doc.Scenario()
	if err != nil {
		return &placedJob{err: err}
	}
	if s.Backend == scenario.Real {
		s.Backend = scenario.Sim
	}
	if s.Job, err = jobFor(s, row); err != nil {
		return &placedJob{err: err}
	}
	placement, err := s.Place()
	if err != nil || row.Order == nil {
		return &placedJob{scenario: s, nodes: placement.Nodes, ranks: len(placement.Slots), err: err}
	}
	nodes := map[int32]bool{}
	for _, rank := range row.Order {
		nodes[placement.Slots[rank].Node] = true
	}
	return &placedJob{scenario: s, nodes: len(nodes), ranks: len(row.Order)}
}

func (b *Bench) newTrial(on *placedJob, row *measurement.Row) *trial {
	t, err := &trial{job: on, refusal: row.Unusable}, on.err
	if t.refusal != "" {
		return t
	}
	if err == nil {
		t.step, err = stepFor(on.scenario, row, on.ranks)
	}
	if err == nil {
		s := *on.scenario
		s.Workload = []scenario.Step{t.step}
		err = launch.Check(&s, b.options)
	}
	if placed, ok := errors.AsType[*scenario.Error](err); ok {
		t.refusal = placed.Message // its place is in a workload that the user never wrote
	} else if err != nil {
		t.refusal = err.Error()
	}
	return t
}

// batchSize is how many trials of one job share the building of a machine.
const batchSize = 24

// Predict replays the rows with those indices. Edit, if set, changes a copy of each
// scenario before it runs. The results do not depend on which rows run together.
func (b *Bench) Predict(ctx context.Context, runner *sweep.Runner, rows []int, edit func(*scenario.Scenario)) ([]Prediction, error) {
	var batches [][]*trial
	open, outcomes := map[*placedJob]int{}, map[*trial]outcome{}
	for _, row := range rows {
		t := b.trials[row]
		if _, seen := outcomes[t]; seen {
			continue
		}
		outcomes[t] = outcome{refusal: t.refusal}
		if t.refusal != "" {
			continue
		}
		i, ok := open[t.job]
		if !ok || len(batches[i]) == batchSize || noisy(t.job.scenario) {
			i, open[t.job], batches = len(batches), len(batches), append(batches, nil)
		}
		batches[i] = append(batches[i], t)
	}
	units := make([]sweep.Unit[[]outcome], len(batches))
	for i, batch := range batches {
		units[i].Memory = int64(batch[0].job.ranks) << 11
		units[i].Run = func(ctx context.Context, threads int) []outcome { return b.run(ctx, batch, edit, threads) }
	}
	done, err := sweep.Do(ctx, runner, units)
	if err != nil {
		return nil, err
	}
	for i, batch := range batches {
		for j, t := range batch {
			outcomes[t] = done[i][j]
		}
	}
	predictions := make([]Prediction, len(rows))
	for i, row := range rows {
		predictions[i] = outcomes[b.trials[row]].predict(b.trials[row], b.Rows[row].Statistic)
	}
	return predictions, nil
}

// outcome is a trial's row of results, or why it has none.
type outcome struct {
	row     result.Row
	refusal string
}

func (o outcome) predict(t *trial, statistic measurement.Statistic) Prediction {
	if o.refusal != "" {
		return Prediction{Refusal: o.refusal}
	}
	time := o.row.Avg
	// Over a long run, pairs that share a link all go at the pace of the whole.
	if statistic == measurement.Max || t.step.Op == scenario.Bandwidth {
		time = o.row.Max
	}
	each, ranks := float64(o.row.Messages), float64(o.row.Ranks)
	turns := float64(*t.step.Warmup + t.step.Iterations)
	work := (each + ranks) * turns
	if t.step.Synced() {
		work += ranks * math.Log2(ranks) * (turns - 1)
	}
	if t.step.Bytes[0] > usualEagerLimit {
		work += 4 * each * turns // the rest of each rendezvous
	}
	return Prediction{Micros: max(time, 1).Micros(), Algorithm: o.row.Algorithm, Work: work}
}

const usualEagerLimit = 8 << 10

// run runs a batch as one workload, and starts again after a step that fails.
func (b *Bench) run(ctx context.Context, batch []*trial, edit func(*scenario.Scenario), threads int) []outcome {
	s, options := *batch[0].job.scenario, b.options
	options.Threads = threads
	if edit != nil {
		edit(&s)
	}
	var outcomes []outcome
	for len(outcomes) < len(batch) && ctx.Err() == nil {
		s.Workload = nil
		for _, t := range batch[len(outcomes):] {
			s.Workload = append(s.Workload, t.step)
		}
		run := launch.Run(ctx, &s, options)
		for _, row := range run.Rows {
			outcomes = append(outcomes, outcome{row: row})
		}
		if len(outcomes) < len(batch) {
			causes := slices.Concat(run.Errors, []result.Error{{Message: string(run.Outcome)}})
			outcomes = append(outcomes, outcome{refusal: causes[0].Error()})
		}
	}
	return outcomes
}

// noisy reports whether a step's times depend on what ran before it.
func noisy(s *scenario.Scenario) bool {
	noise := &s.Cluster.Noise
	return noise.Jitter > 0 || noise.Skew > 0 || noise.Interrupts.Duration > 0
}
