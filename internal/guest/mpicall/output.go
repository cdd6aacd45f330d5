//go:build linux

package mpicall

import (
	"bytes"
	"os"

	"golang.org/x/sys/unix"
)

// output is a stream of one rank. It is read only while the kernel waits for that rank, so
// the ranks' lines come in the order of virtual time.
type output struct {
	pipe    int
	to      *os.File
	partial []byte // of a line
}

// longestLine is what a rank can write with no line end before it is passed on all the same.
const longestLine = 1 << 20

// addOutput returns the end for the process to write to.
func (p *process) addOutput(to *os.File) (*os.File, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	p.outputs = append(p.outputs, &output{pipe: ends[0], to: to})
	return os.NewFile(uintptr(ends[1]), "output"), unix.SetNonblock(ends[0], true)
}

func sameFile(a, b *os.File) bool {
	first, _ := a.Stat()
	second, _ := b.Stat()
	return os.SameFile(first, second)
}

// forwardOutput reports whether the rank has written anything.
func (r *rank) forwardOutput() (wrote bool) {
	room := r.server.chunk[:]
	for _, o := range r.outputs {
		for n := len(room); n == len(room); {
			n, _ = unix.Read(o.pipe, room) // an empty pipe gives -1
			if n > 0 {
				wrote = true
				o.add(room[:n])
			}
		}
	}
	return wrote
}

func (o *output) add(text []byte) {
	o.partial = append(o.partial, text...)
	if len(o.partial) >= longestLine {
		o.flush(len(o.partial))
	} else if end := bytes.LastIndexByte(text, '\n'); end >= 0 {
		o.flush(len(o.partial) - len(text) + end + 1)
	}
}

func (o *output) flush(n int) {
	if n > 0 {
		_, _ = o.to.Write(o.partial[:n]) // a reader that has left does not fail the job
		o.partial = o.partial[:copy(o.partial, o.partial[n:])]
	}
}

// flushOutput passes on lines that will get no end.
func (p *process) flushOutput() {
	for _, o := range p.outputs {
		o.flush(len(o.partial))
	}
}
