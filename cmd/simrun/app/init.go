package app

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/words/table"
	"github.com/simrun/simrun/scenarios"
)

func (a *app) initCommand() *cobra.Command {
	var list, schema bool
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
			case (list || schema) && len(args) > 0:
				return usageError(cmd, errors.New("--list and --schema take no name"))
			case list:
				return a.listShipped()
			case schema:
				_, err = a.stdout.Write(scenario.Schema())
			default:
				_, err = a.stdout.Write(scenarios.Template(strings.Join(args, "")))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "list the shipped scenarios")
	cmd.Flags().BoolVar(&schema, "schema", false, "print the JSON Schema of scenarios, for editors")
	cmd.MarkFlagsMutuallyExclusive("list", "schema")
	return cmd
}

func (a *app) listShipped() error {
	var rows [][]table.Cell
	for _, example := range scenarios.Shipped() {
		rows = append(rows, table.Row(table.Left, example.Name, example.Summary))
	}
	var out table.Writer
	out.Table("", rows...)
	_, err := io.WriteString(a.stdout, out.String())
	return err
}
