package app

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/internal/backend/real"
)

// cannotWrite names the user's file, where err may name a temporary one.
func cannotWrite(name string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("cannot write %s: %w", name, err)
}

// An output is a file that a command is to write. Its name is empty if the user asked for none.
type output struct {
	kind outputKind
	name string
}

// checkOutputs refuses outputs that could not be written, or that would cost the user an input,
// another of the outputs, or any file of another kind. It changes nothing; call it before the work starts.
func checkOutputs(inputs []string, outputs ...output) error {
	taken := map[string]bool{}
	for _, o := range outputs {
		if o.name == "" {
			continue
		}
		if err := o.check(inputs, taken); err != nil {
			return cannotWrite(o.name, err)
		}
	}
	return nil
}

// check adds the file that o would replace to those that are taken.
func (o output) check(inputs []string, taken map[string]bool) error {
	info, err := os.Stat(o.name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !strings.HasSuffix(o.name, "/"):
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("it is a folder")
	case standardStream(info) != nil:
		return nil
	case slices.ContainsFunc(inputs, func(input string) bool { return isFile(input, info) }):
		return errors.New("it is an input of this command")
	default:
		if err := unix.Access(o.name, unix.W_OK); err != nil || isStream(info) {
			return err
		}
	}
	path, err := resolve(o.name)
	if err != nil {
		return err
	}
	if taken[path] {
		return errors.New("two flags name it; give each its own file")
	}
	taken[path] = true
	file, err := o.newPendingFile()
	if err != nil {
		return err
	}
	return file.Cleanup()
}

// write replaces the file with what produce writes, or leaves it as it was.
func (o output) write(produce func(io.Writer) error) error {
	if real.Follower() {
		return nil
	}
	if err := o.replace(produce); err != nil {
		return failed(cannotWrite(o.name, err))
	}
	return nil
}

// writeBytes is write for contents that are at hand.
func (o output) writeBytes(data []byte) error {
	return o.write(func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func (o output) replace(produce func(io.Writer) error) error {
	buffered := func(w io.Writer) error {
		buffer := bufio.NewWriterSize(w, 1<<16)
		if err := produce(buffer); err != nil {
			return err
		}
		return buffer.Flush()
	}
	if info, err := os.Stat(o.name); err == nil {
		if stream := standardStream(info); stream != nil {
			return buffered(stream)
		}
		if isStream(info) {
			file, err := os.OpenFile(o.name, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			return errors.Join(buffered(file), file.Close())
		}
	}
	file, err := o.newPendingFile()
	if err != nil {
		return err
	}
	err = buffered(file)
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup())
}

// newPendingFile is the only way to replace a file, so it also protects one that appeared
// during the run. It keeps the permissions of an existing file, and any link to it.
func (o output) newPendingFile() (*renameio.PendingFile, error) {
	path, err := resolve(o.name)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil {
		empty := info.Mode().IsRegular() && info.Size() == 0
		if !empty && !o.kind.wrote(o.name) {
			return nil, fmt.Errorf("it exists, and is not %s that simrun wrote; choose another name, or remove it first", o.kind.noun)
		}
	}
	return renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
}

// resolve returns the absolute path that a name leads to through links. The file need not exist.
func resolve(name string) (string, error) {
	const mostLinks = 40 // as in Linux
	if !filepath.IsAbs(name) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		name = here + "/" + name // Join would take ".." before the links.
	}
	for range mostLinks {
		dir, base := filepath.Split(name)
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil {
			return "", err
		}
		path := filepath.Join(dir, base)
		name, err = os.Readlink(path)
		if err != nil {
			return path, nil //nolint:nilerr // It is no link.
		}
		if !filepath.IsAbs(name) {
			name = dir + "/" + name
		}
	}
	return "", unix.ELOOP
}

func isFile(name string, info fs.FileInfo) bool {
	other, err := os.Stat(name)
	return err == nil && os.SameFile(info, other)
}

// isStream is true of pipes, terminals and the like, which are written to and never replaced.
func isStream(info fs.FileInfo) bool {
	return info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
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
