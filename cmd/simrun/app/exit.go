package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/simrun/simrun/internal/backend/real"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/sweep"
)

// The exit statuses. A signal gives statusSignal plus its number, as in a shell.
const (
	statusFailed   = 1
	statusBadInput = 2
	statusSignal   = 128
)

// exitError ends the program with a status other than that of bad input.
type exitError struct {
	status int
	// cause is nil if all has been said already.
	cause error
}

func (e *exitError) Unwrap() error { return e.cause }

func (e *exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprint("exit status ", e.status)
	}
	return e.cause.Error()
}

// failed marks err as a failure of the run, not of its input. With nil, nothing more is printed.
func failed(err error) error { return &exitError{statusFailed, err} }

// exitStatus reports err, and returns the status that it calls for.
func (a *app) exitStatus(err error) int {
	switch {
	case err == nil, errors.Is(err, sweep.ErrTaskDone):
		return 0
	case real.Follower():
		// Rank 0 gives the job's status. A launcher that saw a failure here might kill it before it had printed why.
		return 0
	case errors.Is(err, syscall.EPIPE):
		// The reader has what it wanted, as with head.
		return statusSignal + int(syscall.SIGPIPE)
	}
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		exit = &exitError{statusBadInput, err}
	}
	if exit.cause != nil {
		a.printError(err)
	}
	return exit.status
}

// printError lets a mistake in a file start with its place, where editors look for it.
func (a *app) printError(err error) {
	if _, placed := errors.AsType[*scenario.Error](err); placed {
		fmt.Fprintln(a.stderr, err)
	} else {
		fmt.Fprintln(a.stderr, "simrun:", err)
	}
}

// notifyContext ends the context at Ctrl-C or SIGTERM, with an exitError as its
// cause. A second signal ends the program at once.
func notifyContext(parent context.Context) (ctx context.Context, stop func()) {
	// This turns a closed pipe from sudden death into an error of the write.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		defer signal.Stop(signals)
		select {
		case got := <-signals:
			cancel(&exitError{statusSignal + int(got.(syscall.Signal)), errors.New("interrupted")})
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
