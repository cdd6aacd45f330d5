package app

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/backend"
)

// launchOptions returns the options that every run starts from.
func (a *app) launchOptions() backend.Options { return backend.Options{Library: a.library} }

// addLimitFlags gives cmd the flags --timeout and --force.
func addLimitFlags(cmd *cobra.Command, options *backend.Options) {
	cmd.Flags().Var((*timeout)(&options.Timeout), "timeout", "end a run that takes longer on the wall clock, as in 30s or 10m")
	addForceFlag(cmd, options)
}

func addForceFlag(cmd *cobra.Command, options *backend.Options) {
	cmd.Flags().BoolVar(&options.Force, "force", false, "accept work that is estimated to be too large")
}

// timeout is the value of a flag that takes a positive duration, or a number of seconds.
type timeout time.Duration

func (t *timeout) Type() string { return "TIME" }

func (t *timeout) String() string {
	if *t == 0 {
		return ""
	}
	return time.Duration(*t).String()
}

func (t *timeout) Set(text string) error {
	text = strings.ReplaceAll(text, " ", "")
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return errors.New("use a positive time, as in 30s, 10m or 1h30m")
	}
	*t = timeout(d)
	return nil
}
