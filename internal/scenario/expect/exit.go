package expect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/internal/scenario/result"
)

// Ending is a way for a process to end: a status, as "1", or a signal, as "SIGABRT".
type Ending string

// UnmarshalText also takes a signal in lower case, or without its SIG.
func (e *Ending) UnmarshalText(text []byte) error {
	word := strings.ToUpper(strings.TrimSpace(string(text)))
	if status, err := strconv.ParseUint(word, 10, 8); err == nil {
		*e = Ending(fmt.Sprint(status))
		return nil
	}
	*e = Ending("SIG" + strings.TrimPrefix(word, "SIG"))
	if unix.SignalNum(string(*e)) == 0 {
		return fmt.Errorf("%q is no way to end; give a status from 0 to 255, or a signal such as SIGABRT", text)
	}
	return nil
}

// shellSignal returns the signal that a shell reports with a status, or "".
func shellSignal(status int) string {
	const offset = 128
	if status <= offset {
		return ""
	}
	return unix.SignalName(syscall.Signal(status - offset))
}

// checkExits lets no crash or hang pass for the error that was expected.
func (c *checker) checkExits() {
	var misses []result.Error
	for _, exit := range c.run.Exits {
		ending, signal := Ending(fmt.Sprint(exit.Status)), Ending(shellSignal(exit.Status))
		if exit.Signal != "" {
			ending = Ending(exit.Signal)
			signal = Ending(exit.Signal)
		}
		if slices.Contains(c.Exit, ending) || slices.Contains(c.Exit, signal) || c.Exit == nil && signal == "" {
			continue
		}
		text := fmt.Sprintf("%v; if that is right, add %s to expect.exit", exit, ending)
		misses = result.MergeError(misses, result.Error{Message: text, Ranks: []int{exit.Rank}})
	}
	for _, miss := range misses {
		c.miss("exit", "%v", miss)
	}
}
