package app

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/simrun/simrun/internal/backend/real"
)

// stdout remembers a failed write, so that no command can lose its results and still succeed.
type stdout struct {
	file *os.File
	err  error
}

func (s *stdout) Write(p []byte) (n int, err error) {
	if real.Follower() {
		return len(p), nil
	}
	if s.err != nil {
		return 0, s.err
	}
	if n, err = s.file.Write(p); err != nil {
		s.err = failed(cannotWrite("standard output", err))
	}
	return n, s.err
}

// color tells whether the reader is a terminal that welcomes colour.
func (s *stdout) color() bool {
	return term.IsTerminal(int(s.file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// cannotWrite names the user's file, where err may name a temporary one.
func cannotWrite(name string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("cannot write %s: %w", name, err)
}

// checkOutput refuses a file that writeOutput could not write, or that is one of
// the inputs. It changes nothing; call it before the work starts.
func checkOutput(name string, inputs ...string) error {
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && name != "" && !strings.HasSuffix(name, "/"):
	case err != nil:
		return cannotWrite(name, err)
	case info.IsDir():
		return cannotWrite(name, errors.New("it is a folder"))
	case standardStream(info) != nil:
		return nil
	default:
		for _, input := range inputs {
			if other, err := os.Stat(input); err == nil && os.SameFile(info, other) {
				return cannotWrite(name, errors.New("it is an input of this command"))
			}
		}
		if err := unix.Access(name, unix.W_OK); err != nil {
			return cannotWrite(name, err)
		}
		if !info.Mode().IsRegular() {
			return nil
		}
	}
	file, err := newPendingFile(name)
	if err != nil {
		return cannotWrite(name, err)
	}
	return file.Cleanup()
}

// checkOutputs is checkOutput for those of names that are given, no two of which may be the same.
func checkOutputs(inputs []string, names ...string) error {
	taken := map[string]bool{}
	for _, name := range names {
		if name == "" {
			continue
		}
		if err := checkOutput(name, inputs...); err != nil {
			return err
		}
		path, _ := filepath.Abs(name)
		if info, err := os.Stat(name); taken[path] && (err != nil || info.Mode().IsRegular()) {
			return cannotWrite(name, errors.New("two flags name it; give each its own file"))
		}
		taken[path] = true
	}
	return nil
}

// writeOutput replaces a file with what write produces, or leaves it as it was.
func writeOutput(name string, write func(io.Writer) error) error {
	if real.Follower() {
		return nil
	}
	if err := replace(name, write); err != nil {
		return failed(cannotWrite(name, err))
	}
	return nil
}

func replace(name string, write func(io.Writer) error) error {
	buffered := func(w io.Writer) error {
		buffer := bufio.NewWriterSize(w, 1<<16)
		if err := write(buffer); err != nil {
			return err
		}
		return buffer.Flush()
	}
	// Streams, devices and pipes are written to, never replaced.
	if info, err := os.Stat(name); err == nil {
		if stream := standardStream(info); stream != nil {
			return buffered(stream)
		}
		if !info.Mode().IsRegular() {
			file, err := os.OpenFile(name, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			return errors.Join(buffered(file), file.Close())
		}
	}
	file, err := newPendingFile(name)
	if err != nil {
		return err
	}
	if err = buffered(file); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup())
}

// newPendingFile keeps the permissions of an existing file, and any link to it.
func newPendingFile(name string) (*renameio.PendingFile, error) {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	return renameio.NewPendingFile(name, renameio.WithTempDir(filepath.Dir(name)),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
}

// standardStream returns stdout or stderr, if that is what info describes.
func standardStream(info fs.FileInfo) *os.File {
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if other, err := stream.Stat(); err == nil && os.SameFile(info, other) {
			return stream
		}
	}
	return nil
}
