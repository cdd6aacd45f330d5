package model

import "github.com/simrun/simrun/sim"

// A link sends into a buffer at the next switch, one for each virtual lane, and stops a lane
// whose buffer is full. The link itself keeps the account, so no switch need be one cell.
//
// With credits, a train is debited as it leaves. With pauses, the link learns only of what
// has to wait, a cable's time later, and once stopped stays so until the buffer is half empty.
// Most traffic waits nowhere, and is spared the event that returns its credit: a lone packet is debited
// only if it has to wait, and so is a train that finds the account of a short cable clear.

// flowControl is the figures of a link that follow from the buffer's size.
type flowControl struct {
	buffer       int64
	stop, resume int64 // a lane stops when so many bytes are owed, and goes on below so many
	// shortWait is the longest that a packet may wait for the link with no debit.
	shortWait sim.Time
	// safeLead is the longest that the link may be booked ahead for the debits that can
	// still be on their way to be too few to stop it.
	safeLead sim.Time
	// long says that so much fits on the cable that a late debit would let the buffer overflow.
	long bool
}

func newFlowControl(class linkKind, size Bytes) flowControl {
	const largest = 1 << 50 // leaves room to add
	buffer := min(int64(size), largest)
	c := flowControl{buffer: buffer, stop: buffer, resume: buffer / 2}
	if !class.pauses {
		c.stop += int64(min(2*float64(class.latency)/float64(class.perByte), largest))
		c.resume, c.long = c.stop, c.stop > buffer+buffer/2
	}
	c.shortWait = class.perByte.Of(min(buffer/4, 64<<10))
	c.safeLead = min(c.shortWait, class.perByte.Of(buffer*7/8)-c.shortWait-4*class.latency)
	return c
}

// unstoppable reports whether nothing that is on its way can make the link queue its next packet.
func (m *Machine) unstoppable(id int32, now sim.Time) bool {
	l := &m.links[id]
	return !l.queued && l.freeAt-now <= m.classes[l.class].safeLead
}

// virtualLane is one of an output's virtual lanes, or VLs.
type virtualLane struct {
	line    line
	owed    int64 // bytes in the buffer ahead
	stopped bool
}

func (o *output) vl(i uint8) *virtualLane {
	if i == 0 {
		return &o.firstVL
	}
	for int(i) > len(o.otherVLs) {
		o.otherVLs = append(o.otherVLs, virtualLane{})
	}
	return &o.otherVLs[i-1]
}

// vls yields the lanes that have been used.
func (o *output) vls(yield func(*virtualLane) bool) {
	for i := range len(o.otherVLs) + 1 {
		if !yield(o.vl(uint8(i))) {
			return
		}
	}
}

// weight returns what a train is debited. A long one stands for packets that would have been
// mixed with others, so the buffer takes several, and more the more inputs they are drawn from.
// Where rates change, what the buffers hold is gained on the path's bound, so it counts in full.
func (o *output) weight(t *train) int32 {
	const largestDebit = 1 << 30
	if t.flow == nil || o.machine.ratesVary {
		return int32(min(t.bytes, largestDebit))
	}
	share := o.class.buffer / (trainsPerBuffer + int64(max(o.inputs.count-1, 0)))
	return int32(min(t.bytes, max(share, t.flow.grain), largestDebit))
}

// owe changes a lane's account.
func (o *output) owe(p *sim.Partition, i uint8, bytes int32) {
	l := o.vl(i)
	l.owed += int64(bytes)
	l.stopped = l.owed >= o.class.stop || l.stopped && l.owed >= o.class.resume
	if l.stopped {
		o.steady = 0
		o.interrupt(p)
	}
}

// hold takes in the bytes of a train that has to wait.
func (o *output) hold(p *sim.Partition, t *train) {
	o.waiting += t.bytes
	if t.via != noLink && t.owed == 0 {
		t.owed = o.weight(t)
		o.notify(p, t, t.owed, p.Now())
	}
}

// release returns a train's credit, for its last byte leaves the buffer at that time.
func (o *output) release(p *sim.Partition, t *train, at sim.Time) {
	if t.owed != 0 {
		o.notify(p, t, -t.owed, max(at, p.Now()))
		t.owed = 0
	}
}

// notify tells the link that a train came by. It takes as long as the train's head did: the
// cable's time, and the switch's or adapter's to act on it.
func (o *output) notify(p *sim.Partition, t *train, bytes int32, at sim.Time) {
	m := o.machine
	c := m.credits.Get(p.Lane())
	*c = credit{machine: m, link: t.via, from: o.link, vl: t.viaVL, bytes: bytes}
	p.Send(m.cellOf(t.via), at+m.healthy(t.via).latency, o.keys.Next(), c)
}

// credit is a change to a lane's account, on its way back over the link.
type credit struct {
	machine *Machine
	link    int32
	from    int32 // the link that the train waits for, or has left by
	bytes   int32
	vl      uint8
}

func (c *credit) Fire(p *sim.Partition) {
	o := c.machine.output(c.link)
	o.owe(p, c.vl, c.bytes)
	holder := c.from
	o.machine.credits.Put(p.Lane(), c)
	if o.stalled {
		o.countStall(p.Now(), holder)
		o.serve(p)
	}
}

// noteStall notes whether all that waits for the link is in stopped lanes.
func (o *output) noteStall(now sim.Time, stalled bool) {
	switch {
	case !o.stalled:
		o.stalledSince = now
	case !stalled && o.machine.counters != nil:
		o.machine.counters[o.link].CreditWait += now - o.stalledSince // until a packet came for another lane
	}
	o.stalled = stalled
}

// countStall books the time since the link was last found stalled, and which link it waited for.
func (o *output) countStall(now sim.Time, holder int32) {
	if counters := o.machine.counters; counters != nil {
		load := &counters[o.link]
		if load.WaitsFor == nil {
			load.WaitsFor = map[LinkID]sim.Time{}
		}
		load.CreditWait += now - o.stalledSince
		load.WaitsFor[LinkID(holder)] += now - o.stalledSince
	}
	o.stalledSince = now
}

// backlog returns the time that the link needs for what waits at it and in the buffers ahead,
// which is all that a switch can know of congestion. An open train counts as a full buffer.
func (o *output) backlog() sim.Time {
	bytes := o.waiting
	for l := range o.vls {
		bytes += l.owed
	}
	if o.opening.train != nil {
		bytes += min(o.class.buffer, 64<<10)
	}
	return o.machine.class(o.link).perByte.Of(bytes)
}
