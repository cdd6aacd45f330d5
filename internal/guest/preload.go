//go:build linux

package guest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/simrun/simrun/dropin"
	"github.com/simrun/simrun/internal/scenario"
)

// locate returns the path of a drop-in library, if the dynamic loader's lists can hold it.
func locate(ctx context.Context, library *dropin.Library) (string, error) {
	path, err := library.Locate(ctx)
	if strings.ContainsAny(path, ":;") {
		return "", fmt.Errorf("the dynamic loader cannot be given %s; move it to a folder with no : or ; in its path", path)
	}
	return path, err
}

// locateExec returns the paths of the libraries that ranks preload. The first is libibverbs.
func (g *job) locateExec(ctx context.Context) (paths []string, err error) {
	libraries := []*dropin.Library{dropin.Verbs, dropin.Exec}
	if g.step.Op == scenario.MPIRun {
		libraries = append(libraries, dropin.PMIx)
	}
	for _, library := range libraries {
		path, err := locate(ctx, library)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// preload returns the entries of the environment that put simrun's libraries ahead of those on
// a program's run path. It links to them from a folder, under each name that a program may ask for.
func (g *job) preload(ctx context.Context, folder string) ([]string, error) {
	paths, err := g.locateExec(ctx)
	if err != nil {
		return nil, err
	}
	errs := []error{os.Mkdir(folder, 0o755)}
	for _, name := range []string{"libibverbs.so", "libibverbs.so.1"} {
		errs = append(errs, os.Symlink(paths[0], filepath.Join(folder, name)))
	}
	for i, path := range paths {
		if strings.Contains(path, " ") { // which would part two entries
			paths[i] = "simrun-" + filepath.Base(path)
			errs = append(errs, os.Symlink(path, filepath.Join(folder, paths[i])))
		}
	}
	return []string{
		g.prepend("LD_LIBRARY_PATH", folder), g.prepend("LD_PRELOAD", strings.Join(paths, ":")),
		g.prepend("ASAN_OPTIONS", "verify_asan_link_order=0"), // or it would refuse to come after them
	}, cmp.Or(errs...)
}
