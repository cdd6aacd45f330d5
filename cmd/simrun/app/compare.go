package app

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/study/compare"
	"github.com/simrun/simrun/internal/study/report"
	"github.com/simrun/simrun/internal/study/sweep"
)

func (a *app) compareCommand() *cobra.Command {
	var (
		measured measuredFlags
		format   string
		summary  bool
		page     string
	)
	cmd := &cobra.Command{
		Use:   "compare FILE MEASURED...",
		Short: "Set the model's predictions beside measurements",
		Long: `Compare replays each measurement on the scenario's cluster, with the loop and the
statistic of its benchmark. It prints the error of each row and each op, and the regret:
the measured time of the algorithm that the model picks, over the measured best.

` + measuredHelp,
		Example: `  simrun compare site.yaml osu_latency.out osu_bw.out
  simrun compare site.yaml bcast.out --layout bcast.out:nodes=4,ranks=128,algorithm=binomial
  simrun compare site.yaml measured.csv --format csv`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if summary && format != formatTable {
				return errors.New("--summary shortens the table; leave out --format")
			}
			doc, bench, err := a.openBench(&measured, args)
			if err == nil {
				err = checkOutputs(args, output{reportOutput, page})
			}
			if err != nil {
				return err
			}
			r, err := bench.Compare(cmd.Context(), &sweep.Runner{Jobs: measured.jobs, Log: a.stderr}, nil)
			if err != nil {
				return failed(err)
			}
			err = cmp.Or(a.printComparison(r, format, summary), a.writeReport(page, doc, func(s report.Source) *report.Page { return report.OfComparison(s, r) }))
			a.printCaveats(r)
			if err == nil && r.Overall.Rows == 0 {
				return failed(errors.New("none of the rows could be run"))
			}
			return err
		},
	}
	measured.add(cmd)
	addFormatFlag(cmd, &format)
	addReportFlag(cmd, &page)
	cmd.Flags().BoolVar(&summary, "summary", false, "leave the single rows out of the table")
	return cmd
}

func (a *app) printComparison(r *compare.Result, format string, summary bool) error {
	switch {
	case summary:
		return r.WriteSummary(a.stdout)
	case format == formatJSON:
		return r.WriteJSON(a.stdout)
	case format == formatCSV:
		return errors.Join(r.WriteCSV(a.stdout), r.WriteSummary(a.stderr))
	}
	return r.WriteTable(a.stdout)
}
