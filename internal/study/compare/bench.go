// Package compare replays measurements on the model, and sets the predictions beside them.
package compare

import (
	"errors"
	"fmt"
	"strings"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/measurement"
	"github.com/simrun/simrun/runtime/coll"
)

// Bench holds measurements, ready to be replayed any number of times.
type Bench struct {
	// Rows are the measurements of all files, in order. Their layouts are filled in.
	Rows []measurement.Row

	doc     *scenario.Document
	files   []*measurement.File
	options backend.Options
	// replays has an entry for each row, and then those that [Bench.Miniature] has added.
	replays []replay
	jobs    map[string]*placedJob
	trials  map[string]*trial
}

// replay is how a row is predicted. Rows that differ only in their time or statistic share a trial.
type replay struct {
	trial     *trial
	statistic measurement.Statistic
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

// NewBench prepares the rows of files for the cluster of a scenario. They run on the
// backend emu if the scenario names it, and otherwise on sim.
func NewBench(doc *scenario.Document, files []*measurement.File, options backend.Options) (*Bench, error) {
	if _, err := doc.Scenario(); err != nil {
		return nil, err
	}
	b := &Bench{doc: doc, files: files, options: options, jobs: map[string]*placedJob{}, trials: map[string]*trial{}}
	for _, file := range files {
		for _, row := range file.Rows {
			if strings.ReplaceAll(row.Algorithm, "_", "-") == coll.OpenMPI {
				row.Algorithm = coll.OpenMPI // the readers fold its hyphen
			}
			t := b.trialOf(&row)
			if on := t.job; on.err == nil {
				row.Nodes, row.Ranks, row.MapBy = on.nodes, on.ranks, on.scenario.Job.MapBy
			}
			b.Rows = append(b.Rows, row)
			b.replays = append(b.replays, replay{t, row.Statistic})
		}
	}
	return b, nil
}

func (b *Bench) trialOf(row *measurement.Row) *trial {
	step := -1
	if row.Step != nil {
		step = *row.Step
	}
	where := fmt.Sprint(row.Layout, row.Order, row.PointToPoint(), step >= 0, row.Swept)
	if b.jobs[where] == nil {
		b.jobs[where] = placeJob(b.doc, row)
	}
	what := fmt.Sprint(where, step, row.Op, " ", row.Algorithm, row.Radix, row.Segment, row.Sync, row.Window, row.Bidirectional, row.WholeBuffer, row.Bytes, row.Unusable)
	if b.trials[what] == nil {
		b.trials[what] = b.newTrial(b.jobs[where], row)
	}
	return b.trials[what]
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
