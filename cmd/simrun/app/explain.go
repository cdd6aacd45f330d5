package app

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/explain"
	"github.com/simrun/simrun/internal/study/sweep"
)

type explainFlags struct {
	scenario  scenarioFlags
	launch    backend.Options
	objective result.Objective
	versus    []string
	format    string
	jobs      uint
}

func (a *app) explainCommand() *cobra.Command {
	f := &explainFlags{launch: a.launchOptions(), format: formatTable}
	cmd := &cobra.Command{
		Use:   "explain FILE",
		Short: "Show where the time goes",
		Long: `Explain runs a scenario on sim or emu, and follows the critical path of each row back
from the last rank out. It splits the span by level and by cause, and shows the path,
the tree and the busiest links. A sweep has a line for each point, and its best in full.`,
		Example: `  simrun explain radix-sweep
  simrun explain mine.yaml --versus coll.radix_fanin=8
  simrun explain mine.yaml --set workload.0.algorithm=ring --versus workload.0.algorithm=rabenseifner`,
		Args: arguments(1, 1, "a scenario: a file, or a name from 'simrun init --list'"),
		RunE: func(cmd *cobra.Command, args []string) error { return a.explain(cmd.Context(), args[0], f) },
	}
	f.scenario.add(cmd)
	f.scenario.addSweep(cmd)
	cmd.Flags().StringArrayVar(&f.versus, "versus", nil, "set a second run beside the first, with `KEY=VALUE` changed (repeatable)")
	completeKeys(cmd, "versus")
	addObjectiveFlag(cmd, &f.objective)
	choiceFlag(cmd, &f.format, "format", "print the results in this form", formatTable, formatJSON)
	addLimitFlags(cmd, &f.launch)
	cmd.Flags().UintVarP(&f.jobs, "jobs", "j", 0, "explain `N` points at a time (default one for each core)")
	return cmd
}

func (a *app) explain(ctx context.Context, name string, f *explainFlags) error {
	docs, err := a.openVersus(name, f)
	if err != nil {
		return err
	}
	var units []sweep.Unit[*explain.Explanation]
	for _, doc := range docs {
		more, err := explainUnits(ctx, doc, f.launch)
		if err != nil {
			return err
		}
		units = append(units, more...)
	}
	points, err := sweep.Do(ctx, &sweep.Runner{Jobs: int(f.jobs), Log: a.stderr}, units)
	if err != nil {
		return failed(err)
	}
	study := &explain.Study{Points: points, Objective: f.objective}
	if len(f.versus) > 0 {
		study.Points = points[:1]
		study.Versus = points[1]
		study.Change = strings.Join(f.versus, ", ")
	}
	if f.format == formatJSON {
		err = study.WriteJSON(a.stdout)
	} else {
		err = study.WriteTable(a.stdout, a.stdout.color())
	}
	found := &sweep.Results{All: explain.Merge(points)}
	for _, point := range points {
		found.Points = append(found.Points, point.Run)
	}
	a.printProblems(found.All)
	if slices.ContainsFunc(points, func(e *explain.Explanation) bool { return e.Gaps() != nil }) {
		return failed(errors.New("not all rows could be explained"))
	}
	if err != nil {
		return err
	}
	return errorIfFailed(found)
}

// openVersus returns the scenario, and with --versus a second one. Neither then has a sweep.
func (a *app) openVersus(name string, f *explainFlags) ([]*scenario.Document, error) {
	doc, err := f.scenario.open(name)
	if err != nil || len(f.versus) == 0 {
		return []*scenario.Document{doc}, err
	}
	if len(f.scenario.sweeps) > 0 {
		return nil, errors.New("--versus compares two runs; leave out --sweep")
	}
	for _, axis := range doc.Axes() {
		a.warnf("--versus compares two runs, so %s is not swept; --set gives it a value", axis.Key)
	}
	if len(doc.Axes()) > 0 {
		if doc, err = doc.Delete("sweep"); err != nil {
			return nil, err
		}
	}
	other := doc
	for _, change := range f.versus {
		key, text, err := cutSetting("--versus", change, "KEY=VALUE, as in coll.radix_fanin=8")
		if err != nil {
			return nil, err
		}
		if other, err = other.SetFlag("--versus", key, text); err != nil {
			return nil, err
		}
	}
	return []*scenario.Document{doc, other}, nil
}

// explainUnits checks a scenario, and returns a unit for each of its points.
func explainUnits(ctx context.Context, doc *scenario.Document, options backend.Options) ([]sweep.Unit[*explain.Explanation], error) {
	const recordedRank = 16 << 10
	if err := checkRecording(doc, "explain"); err != nil {
		return nil, err
	}
	plan, err := sweep.NewPlan(ctx, doc, options)
	if err == nil {
		err = plan.Runnable()
	}
	if err != nil {
		return nil, err
	}
	units := make([]sweep.Unit[*explain.Explanation], doc.Len())
	for i := range units {
		s, err := doc.Point(i)
		if err != nil {
			return nil, err
		}
		ranks, _ := s.Ranks() // the plan has checked them
		units[i].Name = doc.Name()
		units[i].Memory = sweep.Footprint(s.Backend, ranks) + recordedRank*int64(ranks)
		units[i].Run = func(ctx context.Context, _ int) *explain.Explanation { return explain.Run(ctx, s, options) }
	}
	return units, nil
}
