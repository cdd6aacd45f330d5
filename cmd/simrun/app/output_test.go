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
	const old = "src,dst,transport,messages,bytes\n"
	traffic := output{trafficOutput, link}
	if err := errors.Join(os.WriteFile(file, []byte(old), 0o600), os.Symlink(file, link), checkOutputs(nil, traffic)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		fault error
		want  string
	}{{syscall.ENOSPC, old}, {nil, string(make([]byte, 1<<17))}} {
		err := traffic.write(func(w io.Writer) error {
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

func TestFileThatAppearsDuringTheRunIsKept(t *testing.T) {
	trace := output{traceOutput, filepath.Join(t.TempDir(), "trace.json")}
	if err := errors.Join(checkOutputs(nil, trace), os.WriteFile(trace.name, []byte("notes"), 0o600)); err != nil {
		t.Fatal(err)
	}
	err := trace.write(func(io.Writer) error { return nil })
	if data, _ := os.ReadFile(trace.name); err == nil || string(data) != "notes" {
		t.Errorf("got %v, and the file holds %q", err, data)
	}
}
