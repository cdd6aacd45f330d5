package app

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/real"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/explain"
	"github.com/simrun/simrun/internal/study/report"
	"github.com/simrun/simrun/internal/study/report/figure"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/internal/study/tune"
	"github.com/simrun/simrun/internal/words"
)

func addReportFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "report", "", "write figures and tables to `FILE.html`, or the figures alone to FILE.svg, .png or .pdf")
}

// writeReport writes the page that build makes of a scenario, if a file is named.
func (a *app) writeReport(name string, doc *scenario.Document, build func(report.Source) *report.Page) error {
	if name == "" || real.Follower() {
		return nil
	}
	text, err := doc.YAML()
	if err != nil {
		return failed(err)
	}
	source := report.Source{Name: filepath.Base(doc.Name()), Scenario: string(text), Command: words.Command("simrun", a.args...), Version: version()}
	if s, err := doc.Point(0); err == nil {
		source.Name = cmp.Or(s.Name, source.Name)
	}
	page := build(source)
	switch format := figure.Format(strings.ToLower(filepath.Ext(name))); format {
	case figure.SVG, figure.PNG, figure.PDF:
		return output{reportOutput, name}.write(func(w io.Writer) error { return page.WritePicture(w, format) })
	case ".jpg", ".jpeg", ".eps":
		a.warnf("%s holds HTML, whatever its name; name a FILE.svg, FILE.png or FILE.pdf for a picture", name)
	}
	return output{reportOutput, name}.write(page.WriteHTML)
}

// reportTune runs the points of a tune's figures, and writes its report.
func (a *app) reportTune(ctx context.Context, f *tuneFlags, doc *scenario.Document, search *tune.Study, found *tune.Result, runner *sweep.Runner) error {
	if f.report == "" {
		return nil
	}
	radices, err := search.RadixCurves(ctx, runner)
	if err != nil {
		return failed(err)
	}
	return a.writeReport(f.report, doc, func(source report.Source) *report.Page {
		return report.OfTune(source, found, radices, closeUpOf(ctx, found.Scenarios[0], f.options.Launch, "with the rules"))
	})
}

// closeUpOf runs a scenario once more to explain it, or says why it cannot.
func closeUpOf(ctx context.Context, s *scenario.Scenario, options backend.Options, which string) *report.CloseUp {
	if err := backend.CheckRecording(s, "explaining a run"); err != nil {
		return &report.CloseUp{Missing: err.Error()}
	}
	e := explain.Run(ctx, s, options)
	return &report.CloseUp{Which: which, Rows: e.Rows, Gaps: e.Gaps()}
}
