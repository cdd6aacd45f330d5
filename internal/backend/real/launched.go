//go:build linux

package real

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/real/bootstrap"
	"github.com/simrun/simrun/internal/scenario/result"
)

// launched is this process's place in a launcher's job. A launcher lets a process join
// only once, so it serves all the runs that the process makes, one at a time.
var launched struct {
	sync.Mutex

	member      *bootstrap.Member
	coordinator *bootstrap.Coordinator // on rank 0
	err         error
	deaths      []result.Error
	following   atomic.Bool
}

// Follower reports whether this process has made a real run as a launcher's rank other
// than the first. It has the same results as rank 0, which is the one to print them.
// If rank 0 dies, rank 1 stops following.
func Follower() bool { return launched.following.Load() }

// Deaths names the first ranks of a launcher's job that have died, if this process is the one
// to report them. A launcher answers a death with SIGTERM, so they are why a run was interrupted.
func Deaths() []result.Error {
	launched.Lock()
	defer launched.Unlock()
	return launched.deaths
}

// Leave ends this process's part in a launcher's job, if it has one. Call it last before exiting.
func Leave() {
	launched.Lock()
	defer launched.Unlock()
	switch {
	case launched.coordinator != nil:
		launched.coordinator.Leave()
	case Follower():
		launched.member.Leave()
	}
}

// join takes this process's place in the launcher's job, unless it has. The caller holds the lock.
func join(ctx context.Context, limit time.Duration) error {
	l := &launched
	if l.member == nil && l.err == nil {
		joining, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("waited %v", limit))
		defer cancel()
		l.member, l.coordinator, l.err = bootstrap.Join(joining)
		l.following.Store(l.err == nil && l.coordinator == nil)
	}
	return l.err
}

func runLaunched(ctx context.Context, j *backend.Job) *result.Run {
	l := &launched
	l.Lock()
	defer l.Unlock()
	if err := join(ctx, cmp.Or(j.Options.Timeout, minStallTimeout)); err != nil {
		return backend.Fail(&result.Run{Seed: j.Seed}, err)
	}
	if l.coordinator != nil {
		return lead(ctx, j)
	}
	run, err := follow(ctx, j, l.member)
	if err == nil {
		return run
	}
	loss := []result.Error{{Ranks: []int{0}, Message: err.Error()}}
	if !errors.Is(err, bootstrap.ErrLeft) && l.member.Rank == 1 {
		loss[0].Message = "died, or cannot be reached: " + err.Error()
		l.deaths = loss
		l.following.Store(false)
	}
	return &result.Run{Seed: j.Seed, Outcome: result.OutcomeError, Errors: loss}
}

// lead is rank 0's part in one run.
func lead(ctx context.Context, j *backend.Job) *result.Run {
	const ending = "its connection to rank 0 closed"
	l := &launched
	go func() { _, _ = follow(ctx, j, l.member) }() // rank 0 has the result at first hand
	outcome := coordinate(ctx, j, l.coordinator)
	run := conclude(ctx, j, outcome, func(int) string { return ending })
	if l.deaths == nil {
		for rank, record := range outcome.Ranks {
			if record.Status == bootstrap.Lost {
				l.deaths = append(l.deaths, death(rank, ending))
			}
		}
	}
	ranks, nodes := l.member.Size, j.Placement.Nodes
	if len(run.Rows) > 0 {
		nodes = run.Rows[0].Nodes
	}
	if ranks != j.Size() || nodes != j.Placement.Nodes {
		run.Warnings = append(run.Warnings, fmt.Sprintf("the launcher's layout wins: ranks %d, nodes %d, where the scenario has ranks %d, nodes %d",
			ranks, nodes, j.Size(), j.Placement.Nodes))
	}
	l.coordinator.Announce(outcome, encode(run))
	return run
}

// follow makes this process a rank for one run, and returns rank 0's result.
func follow(ctx context.Context, j *backend.Job, member *bootstrap.Member) (*result.Run, error) {
	part, err := member.Next(context.WithoutCancel(ctx))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { part.Interrupt(context.Cause(ctx)) })()
	// The rank is left behind if it hangs in a library or in the user's code.
	go serve(member, part, j.Options, true)
	verdict, err := part.Verdict()
	if err != nil {
		return nil, err
	}
	return decode[*result.Run](verdict)
}
