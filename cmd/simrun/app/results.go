package app

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/backend/real"
	"github.com/simrun/simrun/internal/scenario/result"
)

// The values of --format.
const (
	formatTable = "table"
	formatCSV   = "csv"
	formatJSON  = "json"
)

func addFormatFlag(cmd *cobra.Command, format *string) {
	*format = formatTable
	choiceFlag(cmd, format, "format", "print the results in this form", formatTable, formatCSV, formatJSON)
}

func addTrafficFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "traffic", "", "write the messages between each pair of ranks to `FILE`, as CSV")
}

func addObjectiveFlag(cmd *cobra.Command, objective *result.Objective) {
	cmd.Flags().TextVar(objective, "objective", result.Span, "the best has the least of this time: `span|max|avg`")
	complete(cmd, "objective", "span", "max", "avg")
}

// printRun writes a result to standard output.
func (a *app) printRun(r *result.Run, format string) error {
	switch format {
	case formatCSV:
		return r.WriteCSV(a.stdout)
	case formatJSON:
		return r.WriteJSON(a.stdout)
	}
	return r.WriteTable(a.stdout, a.stdout.color())
}

// printProblems writes a result's warnings and errors to standard error.
func (a *app) printProblems(r *result.Run) {
	const most = 20
	if real.Follower() {
		return
	}
	for _, warning := range r.Warnings {
		a.warnf("%s", warning)
	}
	for _, e := range r.Errors[:min(most, len(r.Errors))] {
		fmt.Fprintln(a.stderr, "error:", e)
		a.printedErrors = true
	}
	if len(r.Errors) > most {
		fmt.Fprintf(a.stderr, "error: and %d more, which --format json lists\n", len(r.Errors)-most)
	}
	for _, unmet := range r.Unmet[:min(most, len(r.Unmet))] {
		if !slices.ContainsFunc(r.Errors, func(e result.Error) bool { return e.Error() == unmet }) {
			fmt.Fprintln(a.stderr, "unmet:", unmet)
		}
	}
	if r.Expects && len(r.Errors) > 0 && r.Passed() {
		fmt.Fprintln(a.stderr, "the run failed as expected")
	}
}
