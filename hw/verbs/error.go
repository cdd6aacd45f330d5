package verbs

import (
	"strconv"
	"strings"
	"syscall"
)

// Error is a call that failed. Test it with errors.Is, as for syscall.ENOMEM.
type Error struct {
	Op    string // the call, as in "ibv_reg_mr"
	Errno syscall.Errno
	Cause string // what was wrong, where that is known
}

func (e *Error) Error() string {
	if e.Cause == "" {
		return e.Op + ": " + e.Errno.Error()
	}
	return e.Op + ": " + e.Errno.Error() + ": " + e.Cause
}

func (e *Error) Unwrap() error { return e.Errno }

// nameOf returns the i-th of some words, or the number if there are too few.
func nameOf(i int, words string) string {
	if names := strings.Fields(words); i >= 0 && i < len(names) {
		return names[i]
	}
	return strconv.Itoa(i)
}
