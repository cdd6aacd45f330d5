package mpi_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/schedule"
)

// In each case rank 2 misbehaves after 5 us while the others wait for it. TestMain
// checks that none of their coroutines is left.
func TestAMisbehavingRankEndsTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		misbehave mpi.Program
		outcome   result.Outcome
		want      string
	}{
		"error": {
			func(*mpi.Comm) error { return errors.New("no luck") },
			result.OutcomeError, "rank 2: program main failed at 5.000 us: no luck",
		},
		"panic": {
			func(c *mpi.Comm) error { return []error{}[c.Rank()] },
			result.OutcomeError, `rank 2: program main failed at 5.000 us: panic: .*out of range.*failure_test.go:\d+`,
		},
		"exit": {
			func(*mpi.Comm) error { runtime.Goexit(); return nil },
			result.OutcomeError, "rank 2: program main failed at 5.000 us: the program ended its goroutine",
		},
		"receive": {
			func(c *mpi.Comm) error { return mpi.WaitAll(mpi.Irecv(c, []int{0}, 1, 0)) },
			result.OutcomeStall, `stall at 5\.\d+ ?.s:.*rank 2 waits for a message from rank 1`,
		},
		"probe": {
			func(c *mpi.Comm) error { _, err := mpi.Probe(c, 3, 0); return err },
			result.OutcomeStall, "rank 2 waits for a message to probe from rank 3",
		},
		"endless tests": {
			func(c *mpi.Comm) error {
				for r := mpi.Irecv(c, []int{0}, 1, 0); ; c.Compute(mpi.Microsecond) {
					_, _, _ = r.Test()
				}
			},
			result.OutcomeStall, `stall at .*rank 2 waits for a message from rank 1 and .*after \d+ fruitless polls`,
		},
		"endless work": {
			func(c *mpi.Comm) error {
				for {
					c.Compute(100_000 * mpi.Second)
				}
			},
			result.OutcomeError, "26 days",
		},
		"open request": {
			func(c *mpi.Comm) error { mpi.Irecv(c, []int{0}, 1, 0); return nil },
			result.OutcomeError, "rank 2: .*without waiting for 1 of its requests",
		},
		"unseen error": {
			func(c *mpi.Comm) error { mpi.Isend(c, []int{0}, 9, 0); return nil },
			result.OutcomeError, "rank 2: .*never waited for a request that failed: send: there is no rank 9",
		},
		"unreceived message": {
			func(c *mpi.Comm) error { return errors.Join(mpi.Send(c, []int32{0}, 1, 6), mpi.Barrier(c)) },
			result.OutcomeError, "rank 1 never received the 4 bytes that rank 2 sent it with tag 6",
		},
	} {
		t.Run(name, func(t *testing.T) {
			unwound := 0
			expect(t, launchWith(t, dealt(4)+once, only(func(world *mpi.Comm) error {
				defer func() { unwound++ }()
				if world.Rank() != 2 {
					return mpi.Barrier(world)
				}
				world.Compute(5 * mpi.Microsecond)
				return c.misbehave(world)
			})), c.outcome, c.want)
			if unwound != 4 {
				t.Errorf("%d of 4 ranks ran their deferred calls", unwound)
			}
		})
	}
}

func TestAPanicInAnOperatorNamesTheRank(t *testing.T) {
	expect(t, launchWith(t, dealt(2)+once, only(func(c *mpi.Comm) error {
		defer func() { _ = mpi.Barrier(c) }()
		return mpi.Reduce(c, []int{0}, []int{0}, mpi.Commutative(func(a, b int) int { return a / b }), 1)
	})), result.OutcomeError, `rank 1: program main failed at \S+ us: panic: .*divide by zero`)
}

func TestCancellingStopsAProgramThatNeverWaits(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s, err := scenario.Read(dealt(1) + once)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, launch.Run(ctx, s, backend.Options{Library: only(func(c *mpi.Comm) error {
		for cancel(); ; {
			c.Compute(mpi.Nanosecond)
		}
	})}), result.OutcomeError, "canceled")
}

func TestAnUnknownProgramIsBadInput(t *testing.T) {
	s, err := scenario.Read(dealt(1) + "workload: [{op: program, name: other}]")
	if err != nil {
		t.Fatal(err)
	}
	for want, library := range map[string]*mpi.Library{"has no programs": nil, "there are main": only(mpi.Barrier)} {
		if refusal, ok := errors.AsType[*scenario.Error](launch.Check(s, backend.Options{Library: library})); !ok || !strings.Contains(refusal.Error(), want) {
			t.Errorf("got %v, want %q", refusal, want)
		}
	}
}

func TestAPanicInAnAlgorithmIsAnError(t *testing.T) {
	breaksOn := func(rank int) *mpi.Library {
		return &mpi.Library{Algorithms: []*schedule.Algorithm{{
			Op: schedule.Barrier, Name: "brittle",
			Round: func(c *schedule.Call, _ int, _ *schedule.Round) bool { return 1/(c.Rank-rank) > 1 },
		}}}
	}
	const source = "cluster: {nodes: 6}\nworkload: [{op: barrier, algorithm: brittle}]"
	expect(t, launchWith(t, source, breaksOn(150)), result.OutcomeError, "divide by zero")

	s, err := scenario.Read(source)
	if err != nil {
		t.Fatal(err)
	}
	if err := launch.Check(s, backend.Options{Library: breaksOn(191)}); err == nil || !strings.Contains(err.Error(), "divide by zero") {
		t.Errorf("got %v from the check", err)
	}
}
