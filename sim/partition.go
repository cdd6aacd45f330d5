package sim

import "fmt"

// Partition is a set of entities with one clock and one queue. Only its own
// events may touch those entities while the kernel runs.
type Partition struct {
	now    Time
	queue  queue
	lane   *lane
	kernel *Kernel
	index  int32
}

// Now returns the time of the event in hand.
func (p *Partition) Now() Time { return p.now }

// Lane returns the number of the thread that runs p, below [Kernel.Lanes]. State
// kept per lane needs no lock, but no result may depend on how it is split.
func (p *Partition) Lane() int { return p.lane.index }

// At schedules h in p itself, at t or now if that is later.
func (p *Partition) At(t Time, key Key, h Handler) {
	p.queue.push(event{at: max(t, p.now), key: key, handler: h})
	p.lane.noteEarliest(p)
}

// Send schedules h in the partition numbered to. If that is another one, t must be
// at least the kernel's lookahead from now.
func (p *Partition) Send(to int32, t Time, key Key, h Handler) {
	if to == p.index {
		p.At(t, key, h)
		return
	}
	k := p.kernel
	if t-p.now < k.lookahead {
		panic(fmt.Sprintf("sim: at %v an event crosses partitions in %v, under the lookahead of %v", p.now, t-p.now, k.lookahead))
	}
	target, e := &k.partitions[to], event{at: t, key: key, handler: h}
	if k.parallel && k.laneOf[to] != p.lane {
		p.lane.post(k.laneOf[to].index, to, e)
		return
	}
	target.queue.push(e)
	target.lane.noteEarliest(target)
}

// Stop ends the run at the end of the current window, which is the same instant
// however the kernel is partitioned.
func (p *Partition) Stop() { p.lane.stopped = true }

// runUntil fires the events before end.
func (p *Partition) runUntil(end Time) {
	l := p.lane
	digest, fired := l.digest, l.fired
	for p.queue.earliest() < end {
		e := p.queue.pop()
		p.now = e.at
		digest += mix(uint64(e.at)*golden ^ uint64(e.key))
		fired++
		e.handler.Fire(p)
	}
	l.digest, l.fired, l.latest = digest, fired, max(l.latest, p.now)
	l.noteEarliest(p)
}
