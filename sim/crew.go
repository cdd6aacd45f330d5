package sim

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// crew runs the partitions of a window side by side. The caller's thread is hand 0.
//
// Each hand takes the lanes of its own share first, and then those that the others have
// not reached. So a lane mostly stays in one core's cache, and a hand that is slow, or
// that the system does not run at all, holds nobody up.
type crew struct {
	kernel *Kernel
	hands  sync.WaitGroup
	places *places // nil until the hands are hired

	window int64
	end    Time // of the window in hand
	// rounds counts the windows handed out, and finished the lanes run in them.
	rounds, finished tally
	claims           [maxLanes]claim
	dismissed        atomic.Bool
	mishaps          [maxLanes]any // what a lane's handler has panicked with, or goexit
}

// goexit stands for a handler's call of [runtime.Goexit], as a user's t.Fatal makes.
type goexit struct{}

// claim is the last round in which a hand has taken a lane.
type claim struct {
	round atomic.Uint64
	_     [56]byte
}

func (c *crew) run(window int64, end Time) {
	k := c.kernel
	if c.places == nil {
		c.hire()
	}
	c.places.fired.Store(k.Fired())
	c.places.take(0)
	c.window, c.end, k.parallel = window, end, true
	k.turnOutboxes()
	round := c.rounds.add()
	c.work(0, round)
	c.finished.await(round * uint64(len(k.partitions)))
	k.parallel = false
	for _, mishap := range c.mishaps[:len(k.partitions)] {
		switch mishap.(type) {
		case nil:
		case goexit:
			runtime.Goexit()
		default:
			panic(mishap)
		}
	}
}

func (c *crew) hire() {
	c.places = newPlaces(len(c.kernel.agendas))
	c.rounds.risen.L, c.finished.risen.L = &c.rounds.mu, &c.finished.mu
	for hand := 1; hand < len(c.kernel.agendas); hand++ {
		c.hands.Go(func() {
			for round := c.rounds.await(1); !c.dismissed.Load(); round = c.rounds.await(round + 1) {
				c.places.take(hand)
				c.work(hand, round)
			}
		})
	}
}

// work runs the lanes that a hand can claim in a round, which may be long over.
func (c *crew) work(hand int, round uint64) {
	k := c.kernel
	lanes, hands := len(k.partitions), len(k.agendas)
	first, share := hand*lanes/hands, (hand+1)*lanes/hands-hand*lanes/hands
	for i := range lanes {
		lane := first + i
		if i >= share {
			lane = (first + lanes + share - 1 - i) % lanes // from the far end of a neighbour's share
		}
		if claimed := &c.claims[lane].round; claimed.Load() < round && claimed.CompareAndSwap(round-1, round) {
			c.runLane(hand, lane)
		}
	}
}

// runLane keeps a handler's panic or exit for the thread that called Run.
func (c *crew) runLane(hand, lane int) {
	returned := false
	defer func() {
		if !returned {
			if c.mishaps[lane] = recover(); c.mishaps[lane] == nil {
				c.mishaps[lane] = goexit{}
			}
		}
		c.finished.add()
	}()
	p := c.kernel.partitions[lane]
	p.collect()
	p.run(c.kernel.agendas[hand], c.window, c.end)
	returned = true
}

func (c *crew) dismiss() {
	c.dismissed.Store(true)
	c.rounds.add()
	c.hands.Wait()
}

// tally is a count that threads wait for. Windows last microseconds, so they spin a
// little before they sleep.
type tally struct {
	count    atomic.Uint64
	sleepers atomic.Int32
	mu       sync.Mutex
	risen    sync.Cond
	_        [64]byte
}

func (t *tally) add() uint64 {
	count := t.count.Add(1)
	if t.sleepers.Load() > 0 {
		t.mu.Lock()
		t.risen.Broadcast()
		t.mu.Unlock()
	}
	return count
}

// await returns the count once it is at least so high.
func (t *tally) await(least uint64) uint64 {
	const spins = 1 << 19
	for range spins {
		if count := t.count.Load(); count >= least {
			return count
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sleepers.Add(1)
	defer t.sleepers.Add(-1)
	for t.count.Load() < least {
		t.risen.Wait()
	}
	return t.count.Load()
}
