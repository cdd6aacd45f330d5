package app

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/ompirules"
	"github.com/simrun/simrun/internal/study/export"
	"github.com/simrun/simrun/runtime/schedule"
)

type exportFlags struct {
	target, folder, base string
	assume               assumptions
	check                bool
}

// assumptions is the flag --assume.
type assumptions []export.Assumption

func (list *assumptions) add(cmd *cobra.Command) {
	cmd.Flags().Var(list, "assume", "allow rules that are right only for such programs; a list with commas")
	complete(cmd, "assume", export.Assumptions()...)
}

func (list *assumptions) Type() string { return strings.Join(export.Assumptions(), ",") }

func (list *assumptions) String() string {
	words := make([]string, len(*list))
	for i, assumed := range *list {
		words[i] = string(assumed)
	}
	return strings.Join(words, ",")
}

func (list *assumptions) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		var word string
		if err := (choice{&word, export.Assumptions()}).Set(strings.TrimSpace(item)); err != nil {
			return err
		}
		if !slices.Contains(*list, export.Assumption(word)) {
			*list = append(*list, export.Assumption(word))
		}
	}
	return nil
}

func (a *app) exportCommand() *cobra.Command {
	var f exportFlags
	cmd := &cobra.Command{
		Use:   "export RULES --to LIBRARY --out DIR",
		Short: "Write tuned rules as an MPI library reads them",
		Long: `Write the rules that tune saved in a library's own form, and DIR/env.sh to source before
the job starts. Each rule that the library cannot follow as it stands is listed as a warning;
'simrun tune --for LIBRARY' finds rules that it can.

A rule under which some legal MPI call would go wrong is left out, unless --assume promises
that the program makes no such call. RULES may also be a rules file of Open MPI's, and
--check lists the rows of one that are unsafe.

MPICH chooses by size only from a file that replaces its whole table. Give --base its
generic.json, or the libmpi.so that holds it; without, each op gets one algorithm.`,
		Example: `  simrun export mine.rules --to ompi-4.1 --out tuned
  . tuned/env.sh && mpirun ./application
  simrun export --check site-ompi.rules`,
		Args: arguments(1, 1, "a rules file, as 'simrun tune --out' writes"),
		RunE: func(_ *cobra.Command, args []string) error { return a.export(args[0], &f) },
	}
	choiceFlag(cmd, &f.target, "to", "write for this library", export.Names()...)
	cmd.Flags().StringVar(&f.folder, "out", "", "write into `DIR`, which is made if need be")
	cmd.Flags().StringVar(&f.base, "base", "", "for mpich, add the rules to the table in `FILE`")
	cmd.Flags().BoolVar(&f.check, "check", false, "write nothing, and fail if a rules file of Open MPI's has unsafe rows")
	f.assume.add(cmd)
	cobra.CheckErr(cmd.MarkFlagDirname("out"))
	return cmd
}

func (a *app) export(name string, f *exportFlags) error {
	switch {
	case f.check && f.target+f.folder+f.base != "":
		return errors.New("--check writes nothing; leave out --to, --out and --base")
	case !f.check && (f.target == "" || f.folder == ""):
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
	if f.check {
		return a.lint(name, rules.OpenMPI, f.assume)
	}
	absolute, err := filepath.Abs(f.folder)
	if err != nil {
		return err
	}
	written, err := export.Named(f.target, f.assume...).Export(rules.List, export.Options{Folder: absolute, Base: f.base})
	if err != nil {
		return err
	}
	if err := a.writeExport(written, f.folder, name, f.base); err != nil {
		return err
	}
	for _, warning := range slices.Concat(rules.Warnings, written.Changes, written.Caveats) {
		a.warnf("%s", warning)
	}
	fmt.Fprintf(a.stdout, "%d of %d rules were changed\n", len(written.Changes), len(rules.List))
	return nil
}

func (a *app) lint(name string, file *ompirules.File, assumed assumptions) error {
	if file == nil {
		return fmt.Errorf("%s holds simrun's rules, of which export writes only the safe ones; --check is for a rules file of Open MPI's", name)
	}
	remarks := export.Lint(file, assumed...)
	for _, r := range remarks {
		fmt.Fprintln(a.stdout, r.In(name))
	}
	if len(remarks) > 0 {
		return failed(fmt.Errorf("%s has rows to mend; export it with --to and --out for a copy without them", name))
	}
	fmt.Fprintf(a.stdout, "%s: no row is known to break a legal call\n", name)
	return nil
}

func (a *app) writeExport(written *export.Export, folder string, inputs ...string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return cannotWrite(folder, err)
	}
	var outputs []output
	for _, file := range written.Files {
		outputs = append(outputs, output{exportOutput, filepath.Join(folder, file.Name)})
	}
	if err := checkOutputs(inputs, outputs...); err != nil {
		return err
	}
	for i, file := range written.Files {
		if err := outputs[i].writeBytes([]byte(file.Text)); err != nil {
			return err
		}
		fmt.Fprintln(a.stdout, "wrote", outputs[i].name)
	}
	return nil
}
