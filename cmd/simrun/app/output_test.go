package app

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestOutputIsReplacedWholeOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := errors.Join(os.WriteFile(file, []byte("old"), 0o600), os.Symlink(file, link), checkOutput(link)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		fault error
		want  string
	}{{syscall.ENOSPC, "old"}, {nil, string(make([]byte, 1<<17))}} {
		err := writeOutput(link, func(w io.Writer) error {
			_, err := w.Write(make([]byte, 1<<17))
			return errors.Join(err, c.fault)
		})
		data, _ := os.ReadFile(file)
		info, _ := os.Stat(file)
		entries, _ := os.ReadDir(dir)
		if !errors.Is(err, c.fault) || string(data) != c.want || info.Mode() != 0o600 || len(entries) != 2 {
			t.Errorf("with %v: got %v, %d bytes, mode %v and the files %v", c.fault, err, len(data), info.Mode(), entries)
		}
	}
}
