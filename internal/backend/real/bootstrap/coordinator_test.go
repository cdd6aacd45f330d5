package bootstrap

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// play runs a script on three ranks, on a clock that costs no time.
func play(t *testing.T, script func(m *Member, r *Run)) (o Outcome, took time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		conns := make([]net.Conn, 3)
		var ranks sync.WaitGroup
		for rank := range conns {
			var own net.Conn
			conns[rank], own = net.Pipe()
			m := newMember(own, rank, len(conns))
			ranks.Go(func() {
				if r, err := m.Next(t.Context()); err != nil || string(r.Spec) != "spec" {
					t.Error(r, err)
				} else {
					script(m, r)
				}
			})
		}
		coordinator, start := newCoordinator(conns), time.Now()
		o = coordinator.Run(t.Context(), []byte("spec"), time.Minute)
		took = time.Since(start)
		coordinator.close()
		ranks.Wait()
	})
	return o, took
}

func statuses(o Outcome) (all []Status) {
	for _, a := range o.Ranks {
		all = append(all, a.Status)
	}
	return all
}

func waitForStop(r *Run) {
	_, err := r.Gather(nil, nil)
	r.End(nil, errors.Is(err, ErrStopped))
}

func TestEveryRankHearsAGatherAndItsNotesAreKept(t *testing.T) {
	o, _ := play(t, func(m *Member, r *Run) {
		for round := range byte(2) {
			parts, _ := r.Gather([]byte{round, byte(m.Rank)}, nil)
			r.Note(slices.Concat(parts...))
		}
		r.End([]byte{byte(m.Rank)}, false)
	})
	for rank, a := range o.Ranks {
		if got := slices.Concat(append(a.Notes, a.Last)...); a.Status != Succeeded || !slices.Equal(got, []byte{0, 0, 0, 1, 0, 2, 1, 0, 1, 1, 1, 2, byte(rank)}) {
			t.Errorf("rank %d: %+v", rank, a)
		}
	}
}

func TestLostRankStopsTheOthers(t *testing.T) {
	o, took := play(t, func(m *Member, r *Run) {
		switch m.Rank {
		case 0:
			waitForStop(r)
		case 1:
			_ = m.link.conn.Close()
		}
	})
	if !slices.Equal(statuses(o), []Status{Failed, Lost, Silent}) || o.Stalled || took != grace {
		t.Errorf("%+v after %v", o, took)
	}
}

func TestRankThatLeavesHasNotDied(t *testing.T) {
	o, _ := play(t, func(m *Member, r *Run) {
		if m.Rank != 1 {
			waitForStop(r)
			return
		}
		m.Leave()
		_ = m.link.conn.Close()
	})
	if !slices.Equal(statuses(o), []Status{Failed, Left, Failed}) {
		t.Errorf("%+v", o)
	}
}

func TestStallCountsFromTheLastWorkOfAnyRank(t *testing.T) {
	o, took := play(t, func(m *Member, r *Run) {
		var work atomic.Uint64
		r.Monitor(work.Load)
		for range 100 * m.Rank {
			time.Sleep(time.Second)
			work.Add(1)
		}
		if m.Rank == 0 {
			waitForStop(r)
		} else {
			r.End(nil, false)
		}
	})
	if !slices.Equal(statuses(o), []Status{Failed, Succeeded, Succeeded}) || !o.Stalled || took < 200*time.Second+time.Minute || took > 200*time.Second+time.Minute*5/4 {
		t.Errorf("%+v after %v", o, took)
	}
}

func TestWireupAdmitsOnlyTheJob(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Skip("no loopback:", err)
	}
	m := wireup{size: 3, listener: listener, network: "tcp", addresses: []string{listener.Addr().String()}, greeting: "hello", password: "sesame"}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		wrongCoordinator, wrongRank := m, m
		wrongCoordinator.rank, wrongCoordinator.greeting = 1, "other"
		if _, err := wrongCoordinator.dialRoot(ctx); err == nil {
			t.Error("a rank trusts another job's coordinator")
		}
		wrongRank.rank, wrongRank.password = 1, "guesss"
		if member, _, err := wrongRank.connect(ctx); err == nil {
			if _, err := member.Next(ctx); !errors.Is(err, errNoCoordinator) {
				t.Error(err)
			}
		}
	}()
	if _, _, err := m.connect(ctx); err == nil || !strings.Contains(err.Error(), "rank 1 has not connected to rank 0 (2 missing") {
		t.Error(err)
	}
}
