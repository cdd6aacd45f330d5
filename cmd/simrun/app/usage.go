package app

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/simrun/simrun/runtime/param"
)

// unlimited is the most arguments of a command that takes any number.
const unlimited = -1

// arguments accepts from least to most arguments; what says which are needed, as in "a scenario".
func arguments(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, fmt.Errorf("%s needs %s", cmd.Name(), what))
		case most != unlimited && len(args) > most:
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[most]))
		}
		return nil
	}
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s\nsee '%s --help'", err, cmd.UseLine(), cmd.CommandPath())
}

// flagError adds the nearest flag to the complaint about an unknown one.
func flagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				names = append(names, flag.Name)
			}
		})
		if nearest, likely := param.Nearest(unknown.GetSpecifiedName(), names); likely {
			err = fmt.Errorf("%w; did you mean --%s?", err, nearest)
		}
	}
	return usageError(cmd, err)
}

// choice is the value of a flag that takes one of a few words, in any letter case.
type choice struct {
	value *string
	words []string
}

// choiceFlag adds a flag that takes one of words, and completes them. Its default is *value.
func choiceFlag(cmd *cobra.Command, value *string, name, help string, words ...string) {
	cmd.Flags().Var(choice{value, words}, name, help)
	complete(cmd, name, words...)
}

// complete has the shell offer words as the values of a flag.
func complete(cmd *cobra.Command, flag string, words ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.words, "|") }

func (c choice) Set(word string) error {
	word = strings.ToLower(word)
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("use one of %s", strings.Join(c.words, ", "))
	}
	*c.value = word
	return nil
}

// cutSetting takes apart a flag's KEY=VALUE. Form shows the right way, as in "KEY=VALUE, as in seed=2".
func cutSetting(flag, text, form string) (key, value string, err error) {
	key, value, found := strings.Cut(text, "=")
	key = strings.TrimSpace(key)
	if !found || key == "" {
		return "", "", fmt.Errorf("%s %s: write %s", flag, text, form)
	}
	return key, value, nil
}

var errNegativeJobs = errors.New("--jobs must be at least 1, or 0 for all cores")
