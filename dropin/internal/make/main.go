// Command make compiles the drop-in libraries into a folder, with any further arguments as
// flags. It leaves out, and names, those whose headers are missing.
package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/simrun/simrun/dropin"
)

func main() {
	dir, flags := os.Args[1], os.Args[2:]
	for _, library := range dropin.All {
		if library.In(dir) {
			continue
		}
		err := library.Build(context.Background(), dir, flags...)
		if err == nil {
			continue
		}
		fmt.Fprintf(os.Stderr, "%s is not built; it needs %s: %v\n", library.File, library.Tools(), err)
		if !strings.Contains(err.Error(), "No such file") && !strings.Contains(err.Error(), "not found") {
			os.Exit(1)
		}
	}
}
