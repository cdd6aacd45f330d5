package app

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/export"
	"github.com/simrun/simrun/runtime/schedule"
)

func (a *app) exportCommand() *cobra.Command {
	var target, folder, base string
	cmd := &cobra.Command{
		Use:   "export RULES --to LIBRARY --out DIR",
		Short: "Write tuned rules as an MPI library reads them",
		Long: `Write the rules that tune saved in a library's own form, and DIR/env.sh to source before
the job starts. Each rule that the library cannot follow as it stands is listed as a warning;
'simrun tune --for LIBRARY' finds rules that it can.

MPICH chooses by size only from a file that replaces its whole table. Give --base its
generic.json, or the libmpi.so that holds it; without, each op gets one algorithm.`,
		Example: `  simrun export mine.rules --to ompi-4.1 --out tuned
  . tuned/env.sh && mpirun ./application`,
		Args: arguments(1, 1, "a rules file, as 'simrun tune --out' writes"),
		RunE: func(_ *cobra.Command, args []string) error { return a.export(args[0], target, folder, base) },
	}
	choiceFlag(cmd, &target, "to", "write for this library", export.Names()...)
	cmd.Flags().StringVar(&folder, "out", "", "write into `DIR`, which is made if need be")
	cmd.Flags().StringVar(&base, "base", "", "for mpich, add the rules to the table in `FILE`")
	cobra.CheckErr(cmd.MarkFlagDirname("out"))
	return cmd
}

func (a *app) export(name, target, folder, base string) error {
	if target == "" || folder == "" {
		return errors.New("export needs --to and --out, as in --to ompi-4.1 --out tuned")
	}
	var own []*schedule.Algorithm
	if a.library != nil {
		own = a.library.Algorithms
	}
	rules, err := scenario.OpenRules(name, own...)
	if err != nil {
		return err
	}
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	written, err := export.Named(target).Export(rules, export.Options{Folder: absolute, Base: base})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return cannotWrite(folder, err)
	}
	var outputs []output
	for _, file := range written.Files {
		outputs = append(outputs, output{exportOutput, filepath.Join(folder, file.Name)})
	}
	if err := checkOutputs([]string{name, base}, outputs...); err != nil {
		return err
	}
	for i, file := range written.Files {
		err := outputs[i].write(func(w io.Writer) error {
			_, err := io.WriteString(w, file.Text)
			return err
		})
		if err != nil {
			return err
		}
		fmt.Fprintln(a.stdout, "wrote", outputs[i].name)
	}
	for _, change := range slices.Concat(written.Changes, written.Caveats) {
		a.warnf("%s", change)
	}
	fmt.Fprintf(a.stdout, "%d of %d rules were changed\n", len(written.Changes), len(rules))
	return nil
}
