package app

import (
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/scenarios"
)

func (a *app) initCommand() *cobra.Command {
	var list bool
	cmd := &cobra.Command{
		Use:   "init [NAME]",
		Short: "Print a commented scenario to start from",
		Long: `Print a commented scenario to start from. The name of a shipped scenario gives
that one, and any other name a starter so named.`,
		Example: `  simrun init > mine.yaml
  simrun init --list
  simrun init radix-sweep > radix.yaml`,
		Args: arguments(0, 1, ""),
		ValidArgsFunction: func(_ *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return shippedNames(prefix), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			switch {
			case list && len(args) > 0:
				return usageError(cmd, errors.New("--list takes no name"))
			case list:
				return a.listShipped()
			default:
				_, err = a.stdout.Write(scenarios.Template(strings.Join(args, "")))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "list the shipped scenarios")
	return cmd
}

func (a *app) listShipped() error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, example := range scenarios.Shipped() {
		fmt.Fprintf(table, "%s\t%s\n", example.Name, example.Summary)
	}
	return table.Flush()
}
