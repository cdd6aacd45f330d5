package app

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/simrun/simrun/internal/backend/real"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/confirm"
	"github.com/simrun/simrun/internal/study/tune"
)

// writeTuned writes each output, whatever becomes of the others.
func (a *app) writeTuned(found *tune.Result, f *tuneFlags) error {
	var printErr, saveErr error
	if f.format == formatTable {
		printErr = cmp.Or(a.printRun(found.Run, f.format), found.WriteSummary(a.stdout))
	} else {
		printErr = a.printRun(found.Annotated(), f.format)
	}
	a.printProblems(found.Run)
	if f.out != "" && len(found.Rules) > 0 {
		s := found.Scenarios[0]
		comment := fmt.Sprintf("Tuned on %s (%s) for the least %s_us, among the choices of %s.", s.Name, s.Backend, found.Objective, cmp.Or(found.Target, "simrun"))
		saveErr = output{rulesOutput, f.out}.writeBytes(scenario.FormatRules(comment, found.Rules))
	}
	return cmp.Or(saveErr, printErr)
}

// printConfirmed keeps the table out of output that is for programs.
func (a *app) printConfirmed(confirmed *confirm.Result, format string) error {
	switch {
	case confirmed == nil:
		return nil
	case format == formatTable:
		return confirmed.Write(a.stdout)
	}
	return confirmed.Write(a.stderr)
}

// printForecasts says what the rules should gain a profiled program, beside output that is for programs.
func (a *app) printForecasts(ctx context.Context, search *tune.Study, found *tune.Result, format string) error {
	forecasts, err := search.Forecasts(ctx, found.Rules)
	if err != nil {
		return failed(err)
	}
	var w io.Writer = a.stderr
	if format == formatTable {
		w = a.stdout
	}
	for i := range forecasts {
		err = cmp.Or(err, forecasts[i].Write(w))
	}
	return err
}

// tuneProgress counts runs on a terminal. A search does not know how many are to come.
type tuneProgress struct {
	log   *os.File
	shown bool
}

func (p *tuneProgress) show(done int) {
	if term.IsTerminal(int(p.log.Fd())) && os.Getenv("TERM") != "dumb" && !real.Follower() {
		p.shown = true
		fmt.Fprintf(p.log, "\rtuning: %d runs", done)
	}
}

func (p *tuneProgress) clear() {
	if p.shown {
		fmt.Fprint(p.log, "\r\x1b[K")
	}
}
