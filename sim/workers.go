package sim

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// workers run the partitions of a window side by side. The caller's thread is worker 0.
//
// Each worker takes the lanes of its own share first, and then those that the others have
// not reached. So a lane mostly stays in one core's cache, and a worker that is slow, or
// that the system does not run at all, holds nobody up.
type workers struct {
	kernel   *Kernel
	running  sync.WaitGroup
	affinity *affinity // nil until the workers are started

	window int64
	end    Time // of the window in hand
	// rounds counts the windows handed out, and finished the lanes run in them.
	rounds, finished counter
	claims           [maxLanes]claim
	stopped          atomic.Bool
	panics           [maxLanes]any // what a lane's handler has panicked with, or goexit
}

// goexit stands for a handler's call of [runtime.Goexit], as a user's t.Fatal makes.
type goexit struct{}

// claim is the last round in which a worker has taken a lane.
type claim struct {
	round atomic.Uint64
	_     [56]byte
}

func (w *workers) run(window int64, end Time) {
	k := w.kernel
	if w.affinity == nil {
		w.start()
	}
	w.affinity.fired.Store(k.Fired())
	w.affinity.take(0)
	w.window, w.end, k.parallel = window, end, true
	k.turnOutboxes()
	round := w.rounds.add()
	w.work(0, round)
	w.finished.await(round * uint64(len(k.partitions)))
	k.parallel = false
	for _, cause := range w.panics[:len(k.partitions)] {
		switch cause.(type) {
		case nil:
		case goexit:
			runtime.Goexit()
		default:
			panic(cause)
		}
	}
}

func (w *workers) start() {
	w.affinity = newAffinity(len(w.kernel.agendas))
	w.rounds.risen.L, w.finished.risen.L = &w.rounds.mu, &w.finished.mu
	for worker := 1; worker < len(w.kernel.agendas); worker++ {
		w.running.Go(func() {
			for round := w.rounds.await(1); !w.stopped.Load(); round = w.rounds.await(round + 1) {
				w.affinity.take(worker)
				w.work(worker, round)
			}
		})
	}
}

// work runs the lanes that a worker can claim in a round, which may be long over.
func (w *workers) work(worker int, round uint64) {
	k := w.kernel
	lanes, threads := len(k.partitions), len(k.agendas)
	first, share := worker*lanes/threads, (worker+1)*lanes/threads-worker*lanes/threads
	for i := range lanes {
		lane := first + i
		if i >= share {
			lane = (first + lanes + share - 1 - i) % lanes // from the far end of a neighbour's share
		}
		if claimed := &w.claims[lane].round; claimed.Load() < round && claimed.CompareAndSwap(round-1, round) {
			w.runLane(worker, lane)
		}
	}
}

// runLane keeps a handler's panic or exit for the thread that called Run.
func (w *workers) runLane(worker, lane int) {
	returned := false
	defer func() {
		if !returned {
			w.panics[lane] = recover()
			if w.panics[lane] == nil {
				w.panics[lane] = goexit{}
			}
		}
		w.finished.add()
	}()
	p := w.kernel.partitions[lane]
	p.collect()
	p.run(w.kernel.agendas[worker], w.window, w.end)
	returned = true
}

func (w *workers) stop() {
	w.stopped.Store(true)
	w.rounds.add()
	w.running.Wait()
}

// counter is a count that threads wait for. Windows last microseconds, so they spin a
// little before they sleep.
type counter struct {
	count    atomic.Uint64
	sleepers atomic.Int32
	mu       sync.Mutex
	risen    sync.Cond
	_        [64]byte
}

func (c *counter) add() uint64 {
	count := c.count.Add(1)
	if c.sleepers.Load() > 0 {
		c.mu.Lock()
		c.risen.Broadcast()
		c.mu.Unlock()
	}
	return count
}

// await returns the count once it is at least so high.
func (c *counter) await(least uint64) uint64 {
	const spins = 1 << 19
	for range spins {
		if count := c.count.Load(); count >= least {
			return count
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sleepers.Add(1)
	defer c.sleepers.Add(-1)
	for c.count.Load() < least {
		c.risen.Wait()
	}
	return c.count.Load()
}
