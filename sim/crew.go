package sim

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// crew runs the partitions of a window side by side. The caller's thread takes lane 0.
// Windows last microseconds, so the threads spin a little before they sleep.
type crew struct {
	kernel  *Kernel
	hands   sync.WaitGroup
	barrier *barrier
	window  int64
	end     Time // of the window in hand; 0 sends the hands home
}

func (c *crew) run(window int64, end Time) {
	k := c.kernel
	if c.barrier == nil {
		c.barrier = newBarrier(len(k.partitions))
		for _, p := range k.partitions[1:] {
			c.hands.Go(func() {
				for c.work(p) {
				}
			})
		}
	}
	c.window, c.end, k.parallel = window, end, true
	c.work(k.partitions[0])
	k.parallel = false
	for _, p := range k.partitions {
		if p.panicked != nil {
			panic(p.panicked)
		}
	}
}

// work does one partition's part of the next window, and reports whether there was one.
func (c *crew) work(p *Partition) bool {
	c.barrier.wait()
	if c.end == 0 {
		return false
	}
	p.runGuarded(c.window, c.end)
	c.barrier.wait()
	p.collect()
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
