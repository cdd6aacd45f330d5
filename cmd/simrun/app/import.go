package app

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/study/site"
)

func (a *app) importCommand() *cobra.Command {
	var partial bool
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Print a scenario from a site's description files",
		Long: `Import prints a runnable scenario of a real cluster. It reads, unedited and in any order:

  ibnetdiscover, iblinkinfo, opareport  switches, cables, rates, hosts; a file for each subnet
  dump_fts, ibroute, opensm-lfts.dump   routes
  Slurm's topology.conf, topology.yaml  switches and hosts
  lstopo --of xml                       sockets, cores, adapters
  ibv_devinfo -v                        adapters, ports, device limits

What it found, assumed and left out goes to standard error, and heads the scenario.`,
		Example: `  simrun import fabric.txt tables.txt node.xml > site.yaml
  simrun run site.yaml --set 'job.hosts=n[001-096]'`,
		Args: arguments(1, unlimited, "a file that describes the site"),
		RunE: func(_ *cobra.Command, files []string) error {
			s := site.Site{PartialNodes: partial}
			for _, name := range files {
				if err := readSiteFile(&s, name); err != nil {
					return err
				}
			}
			scenario, report, err := s.Scenario()
			for _, finding := range report {
				fmt.Fprintln(a.stderr, finding)
			}
			if err != nil {
				return err
			}
			_, err = a.stdout.Write(scenario)
			return err
		},
	}
	cmd.Flags().BoolVar(&partial, "partial-nodes", false, "take a node as lstopo showed it, even if it ran inside a cpuset")
	return cmd
}

func readSiteFile(s *site.Site, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.Read(name, file)
}
