package compare

import (
	"context"
	"math"
	"slices"

	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/measurement"
	"github.com/simrun/simrun/internal/study/sweep"
)

// Prediction is what the model says of one row.
type Prediction struct {
	// Micros is 0 if the row could not be run, and Refusal then says why.
	Micros  float64
	Refusal string
	// Algorithm is the one that ran.
	Algorithm string
	// Work is roughly how many messages the replay took.
	Work float64

	messages  int64  // of one call
	requested string // the algorithm, which may be a rule for choosing one
}

// Query asks for the predictions of some rows.
type Query struct {
	// Rows are indices of [Bench.Rows], or what [Bench.Miniature] has returned.
	Rows []int
	// Edit, if set, changes a copy of each scenario before it runs.
	Edit func(*scenario.Scenario)
}

// Predict answers each query. The results do not depend on which rows run together.
func (b *Bench) Predict(ctx context.Context, runner *sweep.Runner, queries ...Query) ([][]Prediction, error) {
	var units []sweep.Unit[[]outcome]
	batches := make([][][]*trial, len(queries))
	for i, q := range queries {
		batches[i] = b.batches(q.Rows)
		for _, batch := range batches[i] {
			units = append(units, sweep.Unit[[]outcome]{
				Memory: int64(batch[0].job.ranks) << 11,
				Run:    func(ctx context.Context, threads int) []outcome { return b.run(ctx, batch, q.Edit, threads) },
			})
		}
	}
	done, err := sweep.Do(ctx, runner, units)
	if err != nil {
		return nil, err
	}
	answers := make([][]Prediction, len(queries))
	for i, q := range queries {
		outcomes := map[*trial]outcome{}
		for _, batch := range batches[i] {
			for j, t := range batch {
				outcomes[t] = done[0][j]
			}
			done = done[1:]
		}
		for _, row := range q.Rows {
			r := b.replays[row]
			o, ran := outcomes[r.trial]
			if !ran {
				o.refusal = r.trial.refusal
			}
			answers[i] = append(answers[i], o.predict(r.trial, r.statistic))
		}
	}
	return answers, nil
}

// batchSize is how many trials of one job share the building of a machine.
const batchSize = 24

// batches returns the trials that rows need, each once.
func (b *Bench) batches(rows []int) (batches [][]*trial) {
	open, seen := map[*placedJob]int{}, map[*trial]bool{}
	for _, row := range rows {
		t := b.replays[row].trial
		if seen[t] || t.refusal != "" {
			continue
		}
		seen[t] = true
		i, ok := open[t.job]
		if !ok || len(batches[i]) == batchSize || noisy(t.job.scenario) {
			i = len(batches)
			open[t.job] = len(batches)
			batches = append(batches, nil)
		}
		batches[i] = append(batches[i], t)
	}
	return batches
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
	return Prediction{Micros: max(time, 1).Micros(), Algorithm: o.row.Algorithm, Work: t.work(o.row.Messages), messages: o.row.Messages, requested: t.step.Algorithm}
}

const (
	usualEagerLimit = 8 << 10
	// A long message that shares links costs about a short one's events for each usualTrain, up to mostTrains.
	usualTrain, mostTrains = 256 << 10, 256
)

// work returns roughly how many short messages a trial is worth, if each of its calls sends so many.
func (t *trial) work(messages int64) float64 {
	each, ranks := float64(messages), float64(t.job.ranks)
	turns := float64(*t.step.Warmup + t.step.Iterations)
	work := (each + ranks) * turns
	if t.step.Synced() {
		work += ranks * math.Log2(ranks) * (turns - 1)
	}
	if bytes := t.step.Bytes[0]; bytes > usualEagerLimit {
		work += 4 * each * turns // the rest of each rendezvous
		if t.job.nodes > 1 {
			work += float64(min(bytes/usualTrain, mostTrains)) * ranks * turns
		}
	}
	return work
}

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
