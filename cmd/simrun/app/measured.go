package app

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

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

// statedSetups is what --layout says of one file.
type statedSetups struct {
	whole    measurement.Setup
	sections []measurement.Section
}

// layoutFlag is FILE:KEY=VALUE,... with perhaps a line or a range of them after the file.
var layoutFlag = regexp.MustCompile(`^(.+?)(?::(\d{1,9})(?:-(\d{1,9}))?)?:([^:]*)$`)

// setups returns what --layout says of each file.
func (f *measuredFlags) setups(files []string) ([]statedSetups, error) {
	var layouts [][]string
	for _, layout := range f.layouts {
		m := layoutFlag.FindStringSubmatch(layout)
		if m == nil {
			return nil, fmt.Errorf("--layout %s: write FILE:KEY=VALUE, as in latency.out:nodes=1,map_by=socket", layout)
		}
		if _, err := measurement.ParseSetup(m[4]); err != nil {
			return nil, fmt.Errorf("--layout %s: %w", layout, err)
		}
		if !slices.ContainsFunc(files, func(file string) bool { return namesFile(m[1], file) }) {
			return nil, fmt.Errorf("--layout %s: %s is none of the files of measurements; name it as an argument too", layout, m[1])
		}
		layouts = append(layouts, m)
	}
	setups := make([]statedSetups, len(files))
	for i, file := range files {
		// Each setting has passed, so no list of them can fail.
		var whole []string
		for _, m := range layouts {
			if namesFile(m[1], file) && m[2] == "" {
				whole = append(whole, m[4])
				setups[i].whole, _ = measurement.ParseSetup(strings.Join(whole, ","))
			}
		}
		for _, m := range layouts {
			if namesFile(m[1], file) && m[2] != "" {
				var s measurement.Section
				s.First, _ = strconv.Atoi(m[2])
				s.Last, _ = strconv.Atoi(cmp.Or(m[3], m[2]))
				s.Setup, _ = measurement.ParseSetup(strings.Join(append(whole, m[4]), ","))
				setups[i].sections = append(setups[i].sections, s)
			}
		}
	}
	return setups, nil
}

func namesFile(name, file string) bool {
	return filepath.Clean(name) == filepath.Clean(file) || filepath.Clean(name) == filepath.Base(file)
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
