//go:build !linux

package launch

import (
	"context"
	"errors"
	"runtime"

	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/result"
)

// Only sim and emu run on other systems than Linux.
const needsLinux = "needs Linux, and this is " + runtime.GOOS

// Serve does nothing where there is no real backend.
func Serve(*mpi.Library) {}

// Follower is false where there is no real backend.
func Follower() bool { return false }

// Exec needs Linux.
func Exec(context.Context, *scenarios.Scenario, Programs, Options) (*result.Run, error) {
	return nil, errors.New("exec " + needsLinux)
}

func (j *job) checkReal() error { return j.Errorf("backend", "real %s; use sim or emu", needsLinux) }

func (j *job) runReal(context.Context) *result.Run {
	return failed(&result.Run{Seed: j.Seed}, j.checkReal())
}

func (p *page) build() {
	p.heading("Compiled in")
	p.row("sim, emu", "yes")
	p.row("real, exec", "no: each "+needsLinux)
}

func (p *page) host(*param.Values) {}
