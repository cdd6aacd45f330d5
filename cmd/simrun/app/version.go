package app

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

const modulePath = "github.com/simrun/simrun"

// release is set by the linker in make build.
var release string

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  simrun version",
		Args:    arguments(0, 0, ""),
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(a.stdout, "simrun", version())
			return err
		},
	}
}

// version is that of simrun's module, even in a program that only imports it.
func version() string {
	module := "(devel)"
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(build.Deps, &build.Main) {
			if m.Path == modulePath && m.Version != "" {
				module = m.Version
			}
		}
	}
	return fmt.Sprintf("%s %s %s/%s", cmp.Or(release, module), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
