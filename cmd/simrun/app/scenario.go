package app

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/scenarios"
)

// scenarioFlags edit a scenario as it is read.
type scenarioFlags struct {
	backend, seed string
	sets, sweeps  []string
}

// add gives cmd the flags --backend, --seed and --set, and completes its arguments as scenarios.
func (f *scenarioFlags) add(cmd *cobra.Command) {
	choiceFlag(cmd, &f.backend, "backend", "run on this backend, not the scenario's", "sim", "emu", "real")
	cmd.Flags().StringVar(&f.seed, "seed", "", "use the seed `N`, not the scenario's")
	cmd.Flags().StringArrayVar(&f.sets, "set", nil, "set a parameter or a path: `KEY=VALUE` (repeatable)")
	completeKeys(cmd, "set")
	cmd.ValidArgsFunction = completeScenarios
}

// addSweep gives cmd the flag --sweep.
func (f *scenarioFlags) addSweep(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.sweeps, "sweep", nil, "run once for each value: `KEY=VALUES`, as in 2..16 or 2,4,8 (repeatable)")
	completeKeys(cmd, "sweep")
}

// open reads a file, or a shipped scenario, and applies the flags.
func (f *scenarioFlags) open(name string) (*scenario.Document, error) {
	doc, err := scenarios.Open(name)
	given := map[string]string{}
	for _, flag := range []scenario.Setting{{Key: "backend", Value: f.backend}, {Key: "seed", Value: f.seed}} {
		if err == nil && flag.Value != "" {
			given[flag.Key] = "--" + flag.Key + " " + flag.Value
			doc, err = doc.SetFlag("--"+flag.Key, flag.Key, flag.Value)
		}
	}
	if err != nil {
		return nil, err
	}
	for _, flag := range []struct {
		name, form string
		values     []string
		apply      func(d *scenario.Document, key, text string) (*scenario.Document, error)
	}{
		{"--set", "KEY=VALUE, as in cluster.nodes=64", f.sets, (*scenario.Document).Set},
		{"--sweep", "KEY=VALUES, as in coll.radix_fanin=2..16", f.sweeps, (*scenario.Document).Sweep},
	} {
		for _, value := range flag.values {
			key, text, err := cutSetting(flag.name, value, flag.form)
			if err != nil {
				return nil, err
			}
			// A later --set wins, as scripts expect, but a sweep would vanish unseen.
			if before, again := given[key]; again && flag.name == "--sweep" {
				return nil, fmt.Errorf("--sweep %s: the key is also given by %s; keep one", value, before)
			}
			given[key] = flag.name + " " + value
			if doc, err = flag.apply(doc, key, text); err != nil {
				return nil, err
			}
		}
	}
	return doc, nil
}

func shippedNames(prefix string) []cobra.Completion {
	var names []cobra.Completion
	for _, example := range scenarios.Shipped() {
		if strings.HasPrefix(example.Name, prefix) {
			names = append(names, cobra.CompletionWithDesc(example.Name, example.Summary))
		}
	}
	return names
}

// completeScenarios offers files, or the shipped names if no file fits.
func completeScenarios(_ *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	names := shippedNames(prefix)
	if files, _ := filepath.Glob(prefix + "*"); len(files) > 0 || len(names) == 0 {
		return []cobra.Completion{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeKeys offers the parameters as the keys of a flag.
func completeKeys(cmd *cobra.Command, flag string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		values, err := param.New(scenario.Params())
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		var keys []cobra.Completion
		for _, key := range values.Keys() {
			keys = append(keys, key+"=")
		}
		return keys, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}))
}
