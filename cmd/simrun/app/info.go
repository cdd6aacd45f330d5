package app

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/runtime/param"
)

func (a *app) infoCommand() *cobra.Command {
	var flags scenarioFlags
	var cables bool
	cmd := &cobra.Command{
		Use:   "info [FILE]",
		Short: "Show devices, transports and parameters, of a scenario or this host",
		Long: `Show the devices and ports that the ranks of a scenario find, the transports that
are chosen or declined and why, the hierarchy, the table behind "auto", and every
parameter. Without FILE, show this host and what this binary was built with.`,
		Example: `  simrun info
  MV2_NUM_HCAS=2 simrun info
  simrun info mine.yaml --set verbs.num_ports=2`,
		Args: arguments(0, 1, ""),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && cables {
				return usageError(cmd, errors.New("--cables needs a scenario"))
			}
			if len(args) == 0 {
				return a.describeHost(cmd, &flags)
			}
			doc, err := flags.open(args[0])
			if err != nil {
				return err
			}
			s, err := doc.Scenario()
			if err == nil && s.Backend == scenario.Real {
				s.Params, err = s.Params.WithEnv(os.LookupEnv)
			}
			if err != nil {
				return err
			}
			if cables {
				return launch.DescribeCables(a.stdout, s)
			}
			return launch.Describe(a.stdout, s, backend.Options{})
		},
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&cables, "cables", false, "list the cluster's cables instead, by the names that faults and counters use")
	return cmd
}

func (a *app) describeHost(cmd *cobra.Command, flags *scenarioFlags) error {
	if flags.backend != "" || flags.seed != "" {
		return usageError(cmd, errors.New("--backend and --seed need a scenario"))
	}
	values, err := readParameters(flags.sets)
	if err != nil {
		return err
	}
	return launch.DescribeHost(a.stdout, values)
}

// readParameters reads --set where there is no scenario. The values also have the environment's.
func readParameters(sets []string) (*param.Values, error) {
	var settings []param.Setting
	for _, set := range sets {
		key, value, ok := strings.Cut(set, "=")
		if !ok {
			return nil, fmt.Errorf("--set %s: write KEY=VALUE, as in verbs.num_hcas=2", set)
		}
		settings = append(settings, param.Set(strings.TrimSpace(key), value))
	}
	values, err := param.New(scenario.Params(), settings...)
	if err != nil {
		return nil, err
	}
	return values.WithEnv(os.LookupEnv)
}
