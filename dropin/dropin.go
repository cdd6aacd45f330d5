// Package dropin holds the C libraries that other people's programs load in place of their
// vendors', and finds or compiles them. They only forward calls: see package wire.
package dropin

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

//go:embed common lib*
var source embed.FS

// Library is one shared object.
type Library struct {
	// File is its path within a folder of libraries. The last part is its soname.
	File string
	// Needs names the package with the vendor's headers, if it takes any.
	Needs string

	folder string   // its sources, and the version script exports.map
	common []string // those that it shares with others
	flags  []string // after all others
}

var (
	// Verbs stands in for libibverbs.
	Verbs = &Library{File: "libibverbs.so.1", Needs: "libibverbs-dev (rdma-core-devel)", folder: "libibverbs", common: []string{"channel.c"}}
	// Exec is preloaded beside it. It has the rank's view of its node, its addresses, and the kernel's side of librdmacm.
	// Its run path keeps a program's own out of its search for libibverbs.so.
	Exec = &Library{
		File: "libsimrun-exec.so", folder: "libsimrun-exec", common: []string{"channel.c", "view.c"},
		flags: []string{"-U_FORTIFY_SOURCE", "-U_FILE_OFFSET_BITS", "-Wl,--enable-new-dtags,-rpath,$ORIGIN"},
	}
	// PMIx starts Open MPI beside those two.
	PMIx = &Library{File: "libsimrun-pmix.so", folder: "libsimrun-pmix", common: []string{"channel.c", "../libsimrun-mpi/pmix.c"}}
	// MPI is preloaded into an MPI program. It has the rank's clock, its launcher and its tagged endpoint.
	MPI = &Library{File: "mpi/libsimrun-mpi.so", folder: "libsimrun-mpi", common: []string{"channel.c", "view.c"}}
	// PSM2 and Provider, which is libfabric's, lead an MPI library to that endpoint.
	PSM2     = &Library{File: "mpi/libpsm2.so.2", Needs: "libpsm2-dev (libpsm2-devel)", folder: "libpsm2"}
	Provider = &Library{File: "mpi/libsimrun-fi.so", Needs: "libfabric-dev (libfabric-devel)", folder: "libsimrun-fi"}

	// All lists the libraries.
	All = []*Library{Verbs, Exec, PMIx, MPI, PSM2, Provider}
)

// version is a hash of all sources. Each library holds it, so none can meet another build of simrun.
var version = sync.OnceValue(func() string {
	hash := sha256.New()
	names, _ := fs.Glob(source, "*/*")
	for _, name := range names {
		text, _ := source.ReadFile(name) // it is embedded
		hash.Write(text)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
})

func mark() string { return "simrun drop-in " + version() }

// Locate returns the library's path: beside the program, in lib/simrun under its prefix, or
// in the user's cache, where it compiles the library if need be.
func (l *Library) Locate(ctx context.Context) (string, error) {
	if self, err := os.Executable(); err == nil {
		for _, dir := range []string{filepath.Dir(self), filepath.Join(self, "..", "..", "lib", "simrun")} {
			if l.In(dir) {
				return filepath.Join(dir, l.File), nil
			}
		}
	}
	cache, err := os.UserCacheDir()
	// A home may serve machines with different processors.
	dir := filepath.Join(cache, "simrun", runtime.GOARCH+"-"+version())
	if err == nil && !l.In(dir) {
		err = l.Build(ctx, dir)
	}
	if err != nil {
		return "", fmt.Errorf("simrun's %s is not installed and cannot be compiled (%w): install %s, or use 'make install'", path.Base(l.File), err, l.Tools())
	}
	return filepath.Join(dir, l.File), nil
}

// Tools says what compiling the library takes.
func (l *Library) Tools() string {
	return strings.TrimSuffix("a C compiler and "+l.Needs, " and ")
}

// In reports whether a folder holds this build's library, and not the system's or another's.
func (l *Library) In(dir string) bool {
	library, err := os.ReadFile(filepath.Join(dir, l.File))
	return err == nil && bytes.Contains(library, []byte(mark()))
}

// Build compiles the library into a folder, with $CC or cc. It appears there whole or not at all.
func (l *Library) Build(ctx context.Context, dir string, flags ...string) error {
	target := filepath.Join(dir, l.File)
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(dir, "build")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	if err := os.CopyFS(work, source); err != nil {
		return err
	}
	args := append(strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc")), slices.Concat(l.arguments(), flags, l.flags)...)
	compiler := exec.CommandContext(ctx, args[0], args[1:]...)
	compiler.Dir = work
	if output, err := compiler.CombinedOutput(); err != nil {
		for line := range strings.Lines(string(output)) {
			if strings.Contains(line, "error") || strings.Contains(line, "undefined") {
				return errors.New(strings.TrimSpace(line))
			}
		}
		return err
	}
	return os.Rename(filepath.Join(work, "a.out"), target)
}

func (l *Library) arguments() []string {
	args := []string{
		"-std=gnu11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-fPIC", "-shared", "-pthread", "-Icommon", fmt.Sprintf("-DMARK=%q", mark()),
		"-Wl,-soname," + path.Base(l.File), "-Wl,--version-script=" + l.folder + "/exports.map", "-Wl,-Bsymbolic", "-Wl,-z,nodelete", "common/mark.c",
	}
	files, _ := fs.Glob(source, l.folder+"/*.c")
	for _, file := range l.common {
		files = append(files, "common/"+file)
	}
	return append(append(args, files...), "-ldl")
}
