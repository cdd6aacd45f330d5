package app

import (
	"os"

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
