// Package dropin holds the C libraries that other people's programs load in place of
// their vendors', and finds or compiles them.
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
	"path/filepath"
	"runtime"
	"strings"
)

//go:embed libibverbs
var source embed.FS

const (
	sourceDir   = "libibverbs"
	libraryName = "libibverbs.so.1"
)

// Locate returns a folder that holds the drop-in library: the program's own, lib/simrun
// under its prefix, or one in the user's cache, where it compiles the library if need be.
func Locate(ctx context.Context, protocol int) (string, error) {
	if self, err := os.Executable(); err == nil {
		for _, dir := range []string{filepath.Dir(self), filepath.Join(self, "..", "..", "lib", "simrun")} {
			if holdsLibrary(dir, protocol) {
				return dir, nil
			}
		}
	}
	dir, err := cacheDir()
	if err == nil && !holdsLibrary(dir, protocol) {
		err = build(ctx, dir)
	}
	if err != nil {
		return "", fmt.Errorf("exec needs simrun's %s, which is not installed and cannot be compiled (%w): "+
			"install a C compiler and libibverbs-dev (rdma-core-devel), or use 'make install'", libraryName, err)
	}
	return dir, nil
}

// holdsLibrary tells our library from the system's, and from that of another protocol.
func holdsLibrary(dir string, protocol int) bool {
	library, err := os.ReadFile(filepath.Join(dir, libraryName))
	return err == nil && bytes.Contains(library, fmt.Appendf(nil, "simrun drop-in, protocol %d.", protocol))
}

// cacheDir is named for the source and the processor, as a home may serve many machines.
func cacheDir() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	names, err := fs.Glob(source, sourceDir+"/*")
	for _, name := range names {
		text, readErr := source.ReadFile(name)
		hash.Write(text)
		err = cmp.Or(err, readErr)
	}
	return filepath.Join(cache, "simrun", fmt.Sprintf("verbs-%s-%x", runtime.GOARCH, hash.Sum(nil)[:8])), err
}

// build compiles the library into dir, with $CC or cc. It appears there whole or not at all.
func build(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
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
	files, err := fs.Glob(source, sourceDir+"/*.c")
	if err != nil {
		return err
	}
	args := append(strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc")), "@flags", "-o", libraryName)
	for _, file := range files {
		args = append(args, filepath.Base(file))
	}
	compiler := exec.CommandContext(ctx, args[0], args[1:]...)
	compiler.Dir = filepath.Join(work, sourceDir)
	if output, err := compiler.CombinedOutput(); err != nil {
		for line := range strings.Lines(string(output)) {
			if strings.Contains(line, "error") {
				return errors.New(strings.TrimSpace(line))
			}
		}
		return err
	}
	return os.Rename(filepath.Join(compiler.Dir, libraryName), filepath.Join(dir, libraryName))
}
