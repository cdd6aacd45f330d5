package sim

import (
	"cmp"
	"context"
	"errors"
	"math/bits"
	"sync/atomic"
)

// Config shapes a kernel. Only Shuffle affects results.
type Config struct {
	// Cells and Threads are taken as 1 if lower.
	Cells, Threads int
	// Lanes is the number of partitions that the threads share out: at least one for
	// each, and at most 16.
	Lanes int
	// Deep is how many cells, from the first, may have a [Warmer] for a handler.
	Deep int
	// Lookahead is the least time in which one cell can affect another. With none,
	// there is one cell.
	Lookahead Time
	// Shuffle, unless 0, picks another order for simultaneous events of different sources.
	Shuffle uint64
}

// ErrHorizon says that a run went past [Horizon].
var ErrHorizon = errors.New("virtual time ran past its limit of 26 days")

// Kernel advances in conservative windows, each no longer than the lookahead. Within
// one, no cell can affect another, so cells take turns on a thread or run side by side.
type Kernel struct {
	partitions []*Partition
	agendas    []*agenda // by thread
	serial     bool
	shift      uint // a window is 1<<shift picoseconds
	shuffle    uint64
	parallel   bool // the partitions are running side by side
	outbox     int  // which of each partition's two sets they fill
	unsettled  int  // sets that may not be empty
	cold       bool // the entities do not fit the cache
	shallow    Cell // the first that is not deep
	background queue
	allocator  allocator
	pools      []interface{ trim() }
	// done is that of the run's context, and abandoned says that it has cut a window short.
	done      <-chan struct{}
	abandoned atomic.Bool
}

// usualWindow serves where there is no lookahead to keep to.
const usualWindow = 128 * Nanosecond

// New returns a kernel at time zero.
func New(c Config) *Kernel {
	k := &Kernel{serial: c.Cells <= 1 || c.Lookahead <= 0, shuffle: c.Shuffle, shallow: Cell(c.Deep << laneBits)}
	if k.serial {
		c.Cells = 1
		c.Threads = 1
		c.Lanes = 1
		c.Lookahead = cmp.Or(max(c.Lookahead, 0), usualWindow)
	}
	k.shift = uint(bits.Len64(uint64(c.Lookahead)) - 1)
	for range min(max(c.Threads, 1), maxLanes) {
		k.agendas = append(k.agendas, newAgenda(c.Cells))
	}
	for lane := range min(max(c.Lanes, len(k.agendas)), maxLanes) {
		k.partitions = append(k.partitions, &Partition{
			kernel: k, lane: lane, cell: Cell(lane), posted: never, calendar: calendar{shift: k.shift, firstFar: never, allocator: &k.allocator},
		})
	}
	return k
}

// Serial reports whether there is one cell, so that any event may touch any entity.
func (k *Kernel) Serial() bool { return k.serial }

// Cell returns the i-th cell, and puts it on a lane. A cell must keep to one.
func (k *Kernel) Cell(i, lane int) Cell {
	if k.serial {
		return 0
	}
	return Cell(i<<laneBits | lane)
}

// Partition returns the partition that runs a cell.
func (k *Kernel) Partition(c Cell) *Partition { return k.partitions[c&laneMask] }

// Lanes returns the number of partitions.
func (k *Kernel) Lanes() int { return len(k.partitions) }

// Source returns the key source of the entity id, which is below [MaxSources].
func (k *Kernel) Source(id int) Source {
	place := uint64(id)
	if k.shuffle != 0 {
		// Each of these steps permutes the ids.
		salt := mix(k.shuffle)
		place = (place ^ salt) * (salt>>32 | 1) % MaxSources
		place = (place ^ place>>(sourceBits/2)) * (golden >> 32) % MaxSources
	}
	return Source{last: Key(place << countBits)}
}

// Background schedules h at t without keeping the run alive: it fires only once
// some other event is due at t or later, and before that event. It fires between
// windows, so it may touch any entity. Call it only while one thread runs.
func (k *Kernel) Background(t Time, key Key, h Handler) {
	k.background.push(placed{event: event{instant{t, key}, h}})
}

// Trim gives up the memory that the kernel and its pools hold for reuse.
func (k *Kernel) Trim() {
	for _, p := range k.partitions {
		p.calendar.spare, p.imminent = nil, queue{}
	}
	k.allocator.slab = slab[chunk]{}
	for _, a := range k.agendas {
		a.order, a.next, a.chunks = nil, nil, nil
	}
	for _, pool := range k.pools {
		pool.trim()
	}
}

// Now returns the time of the latest event fired.
func (k *Kernel) Now() Time {
	var latest Time
	for _, p := range k.partitions {
		latest = max(latest, p.latest)
	}
	return latest
}

// Fired returns how many events have fired.
func (k *Kernel) Fired() int64 {
	var fired int64
	for _, p := range k.partitions {
		fired += p.fired
	}
	return fired
}

// Digest returns a hash of the time and key, and so the order, of every event fired.
func (k *Kernel) Digest() uint64 {
	var digest uint64
	for _, p := range k.partitions {
		digest += p.digest
	}
	return mix(digest)
}

// Next returns the time of the next event that keeps the run alive, if there is one.
func (k *Kernel) Next() (Time, bool) {
	next := never
	for _, p := range k.partitions {
		next = min(next, p.calendar.earliest(), p.posted)
	}
	return next, next != never
}

// NextBackground returns the time of the next event of [Kernel.Background], if there is one.
func (k *Kernel) NextBackground() (Time, bool) {
	next := k.background.earliest()
	return next, next != never
}

// Run fires events until none is left or ctx ends, after which the kernel cannot go on.
func (k *Kernel) Run(ctx context.Context) error {
	if err := k.RunUntil(ctx, Horizon); err != nil {
		return err
	}
	if next, ok := k.Next(); ok && next > Horizon {
		return ErrHorizon
	}
	return nil
}

const (
	// busyWindow is how many events make a window worth several threads.
	busyWindow = 256
	// eventsPerCheck is how often a run looks at its context.
	eventsPerCheck = 1 << 14
)

// RunUntil is Run, but leaves the events after limit for later.
func (k *Kernel) RunUntil(ctx context.Context, limit Time) error {
	k.done = ctx.Done()
	var pool *workers // made by the first busy window, so that a short run allocates nothing
	defer k.settle()
	defer func() {
		if pool != nil {
			pool.stop()
		}
	}()
	fired, checked, busy := k.Fired(), k.Fired(), false
	for {
		next, ok := k.Next()
		if !ok || next > limit {
			break
		}
		if k.background.earliest() <= next {
			k.settle()
			k.fireBackground()
			continue
		}
		window := int64(next) >> k.shift
		end := min(Time(window+1)<<k.shift, limit+1, k.background.earliest())
		if busy && len(k.agendas) > 1 {
			if pool == nil {
				pool = &workers{kernel: k}
			}
			pool.run(window, end)
		} else {
			k.settle()
			for _, p := range k.partitions {
				p.run(k.agendas[0], window, end)
			}
		}
		k.fireDeferred(end)
		before := fired
		fired = k.Fired()
		busy, k.cold = fired-before >= busyWindow, k.cold || fired-before >= coldWindow
		if fired-checked >= eventsPerCheck || k.abandoned.Load() {
			checked = fired
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
		}
	}
	return nil
}

// abandons reports whether the rest of the window is to be dropped, as the context has ended.
// One window of a large run can take minutes.
func (k *Kernel) abandons() bool {
	select {
	case <-k.done:
		k.abandoned.Store(true)
		return true
	default:
		return false
	}
}

func (k *Kernel) fireBackground() {
	e := k.background.pop()
	k.setClocks(e.at)
	e.handler.Fire(k.partitions[0])
}
