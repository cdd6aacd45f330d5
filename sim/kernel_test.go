package sim_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/simrun/simrun/sim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestEventsFireByTimeThenSourceThenCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := sim.New(sim.Config{Lookahead: sim.Time(rapid.IntRange(0, 50).Draw(t, "lookahead"))})
		sources := []sim.Source{k.Source(0), k.Source(1), k.Source(2)}
		var want, got [][3]int
		for i, at := range rapid.SliceOfN(rapid.OneOf(rapid.IntRange(0, 400), rapid.IntRange(0, 40000), rapid.IntRange(0, 10_000_000)), 0, 300).Draw(t, "times") {
			e := [3]int{at, rapid.IntRange(0, 2).Draw(t, "source"), i}
			want = append(want, e)
			k.Partition(0).At(sim.Time(at), sources[e[1]].Next(), sim.HandlerFunc(func(p *sim.Partition) {
				got = append(got, [3]int{int(p.Now()), e[1], e[2]})
			}))
		}
		if err := k.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
		slices.SortFunc(want, func(a, b [3]int) int { return slices.Compare(a[:], b[:]) })
		if !slices.Equal(got, want) {
			t.Fatalf("fired %v, want %v", got, want)
		}
	})
}

// gossiper passes each event on to a random entity, and hashes the order it saw them in.
type gossiper struct {
	all     []gossiper
	cell    sim.Cell
	source  sim.Source
	random  sim.Stream
	left    int
	history uint64
}

type rumour struct {
	to   *gossiper
	from uint64
}

const lookahead = 10

func (r *rumour) Fire(p *sim.Partition) {
	g := r.to
	g.history = g.history*31 + r.from*7 + uint64(p.Now())
	g.left--
	if g.left < 0 {
		return
	}
	next := &g.all[g.random.Uint64()%uint64(len(g.all))]
	delay := sim.Time(g.random.Uint64() % 25)
	if delay == 0 { // a few lie far ahead
		delay = sim.Time(g.random.Uint64() % 3_000_000 >> (g.random.Uint64() % 12))
	}
	if next != g {
		delay += lookahead
	}
	p.Send(next.cell, p.Now()+delay, g.source.Next(), &rumour{to: next, from: g.history})
}

func gossip(t *testing.T, c sim.Config) (histories []uint64, digest uint64) {
	t.Helper()
	c.Lookahead = lookahead
	k := sim.New(c)
	all := make([]gossiper, 1000)
	for i := range all {
		g := &all[i]
		*g = gossiper{all: all, cell: k.Cell(i%max(c.Cells, 1), i%max(c.Cells, 1)%k.Lanes()), source: k.Source(i), random: sim.NewStream(1, 0, i), left: 20}
		k.Partition(0).Send(g.cell, 0, g.source.Next(), &rumour{to: g})
	}
	if err := k.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	for i := range all {
		histories = append(histories, all[i].history)
	}
	return histories, k.Digest()
}

func TestCellsAndThreadsChangeNothing(t *testing.T) {
	want, wantDigest := gossip(t, sim.Config{})
	for _, c := range []sim.Config{{Cells: 7}, {Cells: 7, Threads: 2}, {Cells: 64, Threads: 3}, {Cells: 64, Lanes: 5}, {Cells: 64, Threads: 2, Lanes: 16}} {
		if got, digest := gossip(t, c); !slices.Equal(got, want) || digest != wantDigest {
			t.Errorf("%+v gives another history or digest", c)
		}
	}
	if got, digest := gossip(t, sim.Config{Shuffle: 5}); slices.Equal(got, want) || digest == wantDigest {
		t.Error("shuffling left the order of simultaneous events alone")
	}
}

func TestShuffledSourcesStayDistinct(t *testing.T) {
	k := sim.New(sim.Config{Shuffle: 99})
	seen := map[sim.Key]bool{}
	for id := range 1 << 16 {
		source := k.Source(id)
		seen[source.Next()] = true
	}
	if len(seen) != 1<<16 {
		t.Errorf("%d distinct keys from %d sources", len(seen), 1<<16)
	}
}

func TestBackgroundEventsDoNotKeepARunAlive(t *testing.T) {
	k := sim.New(sim.Config{Lookahead: 1000})
	source := k.Source(0)
	var fired []sim.Time
	note := sim.HandlerFunc(func(p *sim.Partition) { fired = append(fired, p.Now()) })
	k.Partition(0).At(10, source.Next(), note)
	k.Partition(0).At(30, source.Next(), note)
	k.Background(20, source.Next(), note)
	k.Background(40, source.Next(), note)
	if err := k.Run(t.Context()); err != nil || !slices.Equal(fired, []sim.Time{10, 20, 30}) {
		t.Errorf("fired at %v, error %v", fired, err)
	}
}

type ticker struct {
	source sim.Source
	period sim.Time
}

func (k *ticker) Fire(p *sim.Partition) { p.At(p.Now()+k.period, k.source.Next(), k) }

func TestAnEndlessRunEnds(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for period, want := range map[sim.Time]error{1: context.Canceled, sim.Horizon / 3: sim.ErrHorizon} {
		k := sim.New(sim.Config{Lookahead: 5})
		(&ticker{source: k.Source(0), period: period}).Fire(k.Partition(0))
		if err := k.Run(cancelled); !errors.Is(err, want) {
			t.Errorf("period %v: error %v, want %v", period, err, want)
		}
	}
}

func TestAPanicOnAnyThreadReachesTheCaller(t *testing.T) {
	for partition := range 2 {
		k := sim.New(sim.Config{Cells: 2, Threads: 2, Lookahead: 1})
		source := k.Source(0)
		for range 5000 {
			k.Partition(0).At(0, source.Next(), sim.HandlerFunc(func(*sim.Partition) {}))
		}
		k.Partition(0).Send(k.Cell(partition, partition), 1, source.Next(), sim.HandlerFunc(func(*sim.Partition) { panic("bug") }))
		func() {
			defer func() {
				if cause := recover(); cause != "bug" {
					t.Errorf("partition %d: recovered %v", partition, cause)
				}
			}()
			_ = k.Run(t.Context())
		}()
	}
}

func TestAnExitOnAnotherThreadEndsTheCaller(t *testing.T) {
	k := sim.New(sim.Config{Cells: 2, Threads: 2, Lookahead: 1})
	source := k.Source(0)
	for range 5000 {
		k.Partition(0).At(0, source.Next(), sim.HandlerFunc(func(*sim.Partition) {}))
	}
	// The caller waits in its own lane, which leaves the other to the second thread.
	exiting := make(chan struct{})
	k.Partition(0).Send(k.Cell(0, 0), 1, source.Next(), sim.HandlerFunc(func(*sim.Partition) { <-exiting }))
	k.Partition(0).Send(k.Cell(1, 1), 1, source.Next(), sim.HandlerFunc(func(*sim.Partition) {
		close(exiting)
		runtime.Goexit()
	}))
	var caller sync.WaitGroup
	caller.Go(func() { t.Errorf("Run returned %v", k.Run(t.Context())) })
	caller.Wait()
}

func TestCancellingCutsALongWindowShort(t *testing.T) {
	const events = 20_000
	// A window of so many events makes the next one cold, and worth threads.
	for _, before := range []int{0, events} {
		for threads := 1; threads <= 2; threads++ {
			ctx, cancel := context.WithCancel(t.Context())
			k := sim.New(sim.Config{Cells: 16, Lanes: 16, Threads: threads, Lookahead: 1})
			source := k.Source(0)
			for range before {
				k.Partition(0).At(0, source.Next(), sim.HandlerFunc(func(*sim.Partition) {}))
			}
			for i := range events {
				k.Partition(0).Send(k.Cell(i%16, i%16), 1, source.Next(), sim.HandlerFunc(func(*sim.Partition) { cancel() }))
			}
			err := k.Run(ctx)
			cancel()
			if !errors.Is(err, context.Canceled) || k.Fired() > int64(before+200) {
				t.Errorf("%d threads, after %d events: %d fired in all, with error %v", threads, before, k.Fired(), err)
			}
		}
	}
}

func TestTimeString(t *testing.T) {
	for time, want := range map[sim.Time]string{0: "0 ps", 40 * sim.Microsecond: "40 µs", 1234567: "1.235 µs", 999999: "1000 ns", 7200 * sim.Second: "7200 s"} {
		if got := time.String(); got != want {
			t.Errorf("%d ps prints as %q, want %q", int64(time), got, want)
		}
	}
}

func TestWhatRunsAloneKeepsItsOrderOnAnyThreads(t *testing.T) {
	const cells = 2000
	for _, c := range []sim.Config{{}, {Cells: cells}, {Cells: cells, Threads: 2, Lanes: 7}} {
		c.Lookahead = 1024
		k := sim.New(c)
		var order []int
		for i := range 3 * cells { // later events go to earlier cells
			source := k.Source(i)
			cell := k.Cell(cells-1-i%cells, i%cells%k.Lanes())
			k.Partition(0).Send(cell, sim.Time(i), source.Next(), sim.HandlerFunc(func(p *sim.Partition) {
				p.Alone(func(*sim.Partition) { order = append(order, i) })
			}))
		}
		if err := k.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
		if len(order) != 3*cells || !slices.IsSorted(order) {
			t.Errorf("%+v: %d of %d ran, sorted: %v", c, len(order), 3*cells, slices.IsSorted(order))
		}
	}
}
