package app

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/trace"
)

func addTraceFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "trace", "", "write a timeline of ranks, messages and faults to `FILE`, for Perfetto")
}

// writeTrace writes what r recorded of a run, however that ended.
func (a *app) writeTrace(name, title string, r *backend.Recorder, run *result.Run) error {
	if r.Timeline == nil {
		a.warnf("%s is not written: the run did not start", name)
		return nil
	}
	if warning := trace.Warning(r.Timeline); warning != "" {
		a.warnf("%s: %s", name, warning)
	}
	return output{traceOutput, name}.write(func(w io.Writer) error { return trace.Write(w, title, r.Timeline, run) })
}
