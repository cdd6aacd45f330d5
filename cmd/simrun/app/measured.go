package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/compare"
	"github.com/simrun/simrun/internal/study/measure"
)

const measuredHelp = `MEASURED is, unedited and in any mix:

  the output of OSU or IMB benchmarks, also within a job's log
  CSV with the columns op,algorithm,radix,nodes,ranks,map_by,bytes,usec,statistic
  the CSV or JSON that simrun run prints, as on the backend real

A row's layout replaces the scenario's job. A benchmark's output holds none:
point-to-point means two nodes, a collective means the scenario's job, and --layout
says otherwise. Its keys are nodes, ranks, ranks_per_node, map_by, algorithm, radix,
segment, window, bidirectional and statistic.`

// measuredFlags are those of the commands that take a scenario and measurements.
type measuredFlags struct {
	scenario scenarioFlags
	layouts  []string
	jobs     int
}

func (f *measuredFlags) add(cmd *cobra.Command) {
	f.scenario.add(cmd)
	cmd.Flags().StringArrayVar(&f.layouts, "layout", nil, "say how one file was measured: `FILE:KEY=VALUE,...` (repeatable)")
	cmd.Flags().IntVarP(&f.jobs, "jobs", "j", 0, "use `N` cores (default all)")
	cmd.Args, cmd.ValidArgsFunction = arguments(2, unlimited, "a scenario and a file of measurements"), nil
}

// openBench reads the scenario and the measurements that args name.
func (a *app) openBench(f *measuredFlags, args []string) (*scenario.Document, *compare.Bench, error) {
	if f.jobs < 0 {
		return nil, nil, errors.New("--jobs must be at least 1, or 0 for all cores")
	}
	doc, err := f.scenario.open(args[0])
	if err != nil {
		return nil, nil, err
	}
	setups, err := f.setups(args[1:])
	if err != nil {
		return nil, nil, err
	}
	var files []*measure.File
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

// setups returns what --layout says of each file.
func (f *measuredFlags) setups(files []string) ([]measure.Setup, error) {
	settings := make([]string, len(files))
	for _, layout := range f.layouts {
		colon := strings.LastIndex(layout, ":")
		if colon < 0 {
			return nil, fmt.Errorf("--layout %s: write FILE:KEY=VALUE, as in latency.out:nodes=1,map_by=socket", layout)
		}
		if _, err := measure.ParseSetup(layout[colon+1:]); err != nil {
			return nil, fmt.Errorf("--layout %s: %w", layout, err)
		}
		found := false
		for i, file := range files {
			if name := filepath.Clean(layout[:colon]); name == filepath.Clean(file) || name == filepath.Base(file) {
				settings[i], found = settings[i]+","+layout[colon+1:], true
			}
		}
		if !found {
			return nil, fmt.Errorf("--layout %s: %s is none of the files of measurements; name it as an argument too", layout, layout[:colon])
		}
	}
	setups := make([]measure.Setup, len(files))
	for i, text := range settings {
		if text != "" {
			setups[i], _ = measure.ParseSetup(text[1:]) // each part has passed
		}
	}
	return setups, nil
}

func readMeasured(name string, given measure.Setup) (*measure.File, error) {
	file, err := os.Open(name)
	if bad, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, &scenario.Error{File: name, Message: bad.Err.Error() + "; name a file of measurements"}
	}
	defer file.Close()
	return measure.Read(name, file, given)
}

// printCaveats writes a comparison's warnings, and the rows that it could not run.
func (a *app) printCaveats(r *compare.Result) {
	for _, warning := range append(r.Refusals(), r.Warnings...) {
		a.warnf("%s", warning)
	}
}
