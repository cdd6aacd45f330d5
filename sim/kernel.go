package sim

import (
	"context"
	"errors"
	"slices"
)

// Config shapes a kernel. Only Shuffle, and Lookahead after a Stop, affect results.
type Config struct {
	// Partitions and Threads are taken as 1 if lower.
	Partitions, Threads int
	// Lookahead is the least time in which one partition can affect another. With
	// none, there is one partition.
	Lookahead Time
	// Shuffle, unless 0, picks another order for simultaneous events of different sources.
	Shuffle uint64
}

// ErrHorizon says that a run went past [Horizon].
var ErrHorizon = errors.New("virtual time ran past its limit of 26 days")

// Kernel advances partitions in conservative windows one lookahead long.
type Kernel struct {
	partitions []Partition
	lanes      []*lane
	laneOf     []*lane
	lookahead  Time
	shuffle    uint64
	parallel   bool // the lanes are running side by side
	background queue
}

// New returns a kernel at time zero.
func New(c Config) *Kernel {
	partitions := max(c.Partitions, 1)
	if c.Lookahead <= 0 {
		partitions = 1
	}
	k := &Kernel{
		partitions: make([]Partition, partitions),
		laneOf:     make([]*lane, partitions),
		lanes:      make([]*lane, min(max(c.Threads, 1), partitions)),
		lookahead:  max(c.Lookahead, 1),
		shuffle:    c.Shuffle,
	}
	for i := range k.lanes {
		first, end := i*partitions/len(k.lanes), (i+1)*partitions/len(k.lanes)
		l := &lane{
			index:      i,
			first:      int32(first),
			partitions: k.partitions[first:end],
			earliest:   slices.Repeat([]Time{never}, end-first),
			outboxes:   make([][]letter, len(k.lanes)),
		}
		k.lanes[i] = l
		for j := first; j < end; j++ {
			k.partitions[j] = Partition{lane: l, kernel: k, index: int32(j)}
			k.laneOf[j] = l
		}
	}
	return k
}

// Partitions returns how many partitions there are.
func (k *Kernel) Partitions() int { return len(k.partitions) }

// Partition returns the i-th partition.
func (k *Kernel) Partition(i int32) *Partition { return &k.partitions[i] }

// Lanes returns how many threads may run events at once.
func (k *Kernel) Lanes() int { return len(k.lanes) }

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
// windows, in partition 0, and may touch any entity. Call it only while one thread runs.
func (k *Kernel) Background(t Time, key Key, h Handler) {
	k.background.push(event{at: t, key: key, handler: h})
}

// Now returns the time of the latest event fired.
func (k *Kernel) Now() Time {
	var latest Time
	for _, l := range k.lanes {
		latest = max(latest, l.latest)
	}
	return latest
}

// Fired returns how many events have fired.
func (k *Kernel) Fired() int64 {
	var fired int64
	for _, l := range k.lanes {
		fired += l.fired
	}
	return fired
}

// Digest returns a hash of the time and key, and so the order, of every event fired.
func (k *Kernel) Digest() uint64 {
	var digest uint64
	for _, l := range k.lanes {
		digest += l.digest
	}
	return digest
}

// Next returns the time of the next event that keeps the run alive, if there is one.
func (k *Kernel) Next() (Time, bool) {
	next := never
	for _, l := range k.lanes {
		next = min(next, slices.Min(l.earliest))
	}
	return next, next != never
}

// Run fires events until none is left, a partition stops the run, or ctx ends.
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
	crew := crew{kernel: k}
	defer crew.dismiss()
	fired, checked, busy := k.Fired(), k.Fired(), false
	for !k.takeStop() {
		next, ok := k.Next()
		if !ok || next > limit {
			break
		}
		if k.background.earliest() <= next {
			k.fireBackground()
			continue
		}
		end := min(next+k.lookahead, limit+1, k.background.earliest())
		if busy && len(k.lanes) > 1 {
			crew.runUntil(end)
		} else {
			for _, l := range k.lanes {
				l.runUntil(end)
			}
		}
		before := fired
		fired = k.Fired()
		busy = fired-before >= busyWindow
		if fired-checked >= eventsPerCheck {
			checked = fired
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
		}
	}
	return nil
}

func (k *Kernel) takeStop() bool {
	stopped := false
	for _, l := range k.lanes {
		stopped, l.stopped = stopped || l.stopped, false
	}
	return stopped
}

func (k *Kernel) fireBackground() {
	e := k.background.pop()
	for i := range k.partitions {
		k.partitions[i].now = max(k.partitions[i].now, e.at)
	}
	e.handler.Fire(&k.partitions[0])
}
