package sim

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// crew runs the lanes of a window side by side. The caller's thread takes lane 0.
// Windows last microseconds, so the threads spin a little before they sleep.
type crew struct {
	kernel  *Kernel
	hands   sync.WaitGroup
	barrier *barrier
	end     Time // of the window in hand; 0 sends the hands home
}

func (c *crew) runUntil(end Time) {
	k := c.kernel
	if c.barrier == nil {
		c.barrier = newBarrier(len(k.lanes))
		for _, l := range k.lanes[1:] {
			c.hands.Go(func() {
				for c.work(l) {
				}
			})
		}
	}
	c.end, k.parallel = end, true
	c.work(k.lanes[0])
	k.parallel = false
	for _, l := range k.lanes {
		if l.panicked != nil {
			panic(l.panicked)
		}
	}
}

// work does one lane's part of the next window, and reports whether there was one.
func (c *crew) work(l *lane) bool {
	c.barrier.wait()
	if c.end == 0 {
		return false
	}
	l.runGuarded(c.end)
	c.barrier.wait()
	l.collect(c.kernel.lanes)
	c.barrier.wait()
	return true
}

func (c *crew) dismiss() {
	if c.barrier != nil {
		c.end = 0
		c.barrier.wait()
		c.hands.Wait()
	}
}

type barrier struct {
	size       int32
	arrived    atomic.Int32
	generation atomic.Uint32
	asleep     sync.Cond
}

func newBarrier(size int) *barrier {
	return &barrier{size: int32(size), asleep: sync.Cond{L: new(sync.Mutex)}}
}

func (b *barrier) wait() {
	const yields, spinsPerYield = 400, 1000
	generation := b.generation.Load()
	if b.arrived.Add(1) == b.size {
		b.arrived.Store(0)
		b.asleep.L.Lock()
		b.generation.Add(1)
		b.asleep.L.Unlock()
		b.asleep.Broadcast()
		return
	}
	for range yields {
		for range spinsPerYield {
			if b.generation.Load() != generation {
				return
			}
		}
		runtime.Gosched()
	}
	b.asleep.L.Lock()
	for b.generation.Load() == generation {
		b.asleep.Wait()
	}
	b.asleep.L.Unlock()
}
