package app

import (
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/compare"
	"github.com/simrun/simrun/internal/study/measurement"
)

const measuredHelp = `MEASURED is, unedited and in any mix:

  the output of OSU, IMB or perftest, also within a job's log
  CSV with the columns op,algorithm,radix,nodes,ranks,map_by,bytes,usec,statistic
  the CSV or JSON that simrun run prints, as on the backend real

A row's layout replaces the scenario's job. A benchmark's output holds none:
point-to-point means two nodes, a collective means the scenario's job, and --layout
says otherwise. Its keys are nodes, ranks, ranks_per_node, map_by, algorithm, radix,
segment, window, bidirectional, whole_buffer, sync and statistic. FILE:LINE:KEY=VALUE,
or FILE:FIRST-LAST:KEY=VALUE, says it of the tables on those lines alone.`

// measuredFlags are those of the commands that take a scenario and measurements.
type measuredFlags struct {
	scenario scenarioFlags
	layouts  []string
	jobs     int
}

func (f *measuredFlags) add(cmd *cobra.Command) {
	f.scenario.add(cmd)
	cmd.Flags().StringArrayVar(&f.layouts, "layout", nil, "say how a file or table was measured: `FILE[:LINE]:KEY=VALUE,...` (repeatable)")
	cmd.Flags().IntVarP(&f.jobs, "jobs", "j", 0, "use `N` cores (default all)")
	cmd.Args = arguments(2, unlimited, "a scenario and a file of measurements")
	cmd.ValidArgsFunction = nil
}

// openBench reads the scenario and the measurements that args name.
func (a *app) openBench(f *measuredFlags, args []string) (*scenario.Document, *compare.Bench, error) {
	if f.jobs < 0 {
		return nil, nil, errNegativeJobs
	}
	doc, err := f.scenario.open(args[0])
	if err != nil {
		return nil, nil, err
	}
	setups, err := f.setups(args[1:])
	if err != nil {
		return nil, nil, err
	}
	var files []*measurement.File
	for i, name := range args[1:] {
		file, err := readMeasured(name, setups[i])
		if err != nil {
			return nil, nil, err
		}
		files = append(files, file)
	}
	bench, err := compare.NewBench(doc, files, a.launchOptions())
	return doc, bench, err
}

func readMeasured(name string, stated statedSetups) (*measurement.File, error) {
	file, err := os.Open(name)
	if bad, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, &scenario.Error{File: name, Message: bad.Err.Error() + "; name a file of measurements"}
	}
	defer file.Close()
	return measurement.Read(name, file, stated.whole, stated.sections...)
}

// printCaveats writes a comparison's warnings, and the rows that it could not run.
func (a *app) printCaveats(r *compare.Result) {
	for _, warning := range append(r.Refusals(), r.Warnings...) {
		a.warnf("%s", warning)
	}
}
