package model

import "github.com/simrun/simrun/sim"

// A message that has its first link to itself leaves as an open train: only its head is sent,
// and each link that it starts on is kept for it. A closing follows with its length, once all
// has left, or as soon as it meets other traffic, a slower link or a fault. So an undisturbed
// message takes two events on each link, whatever its size.

// opening is the open train that a link is sending.
type opening struct {
	train       *train
	ahead       *train // the same on the next link
	aheadCell   sim.Cell
	start       sim.Time
	perByte     PerByte  // of the link, at the start
	slipped     sim.Time // spent on lone packets meanwhile
	interrupted bool
}

// mayOpen reports whether all that is left of a message may leave its sender as an open train.
func (o *output) mayOpen(t *train) bool {
	f := t.flow
	if f == nil || t.via != noLink {
		return false
	}
	if f.backoff > 0 {
		f.backoff--
		return false
	}
	return o.inputs.count == 1 && t.bytes > 2*f.grain && !o.machine.impaired(o.link)
}

func (o *output) open(p *sim.Partition, t *train, start sim.Time) {
	o.opening = opening{train: t, start: start, perByte: o.machine.class(o.link).perByte}
	o.machine.noteSlowed(o.link, t.flow)
	o.sending = sending{t.flow, start, Never}
	if o.state.to != atReceiver {
		ahead := o.machine.trains.Get(p.Lane())
		*ahead = train{msg: t.msg, flow: t.flow, vl: t.vl, open: true}
		o.opening.aheadCell = o.forward(p, ahead, start)
		o.opening.ahead = ahead
	}
	switch {
	case t.via == noLink:
		o.wake(p, o.openUntil())
	case o.opening.perByte > t.flow.pace || o.machine.impaired(o.link):
		o.interrupt(p)
	}
}

func (o *output) openPace() PerByte { return max(o.opening.train.flow.pace, o.class.perByte) }

// openUntil returns when a message that leaves its sender as an open train has left.
func (o *output) openUntil() sim.Time {
	return o.opening.start + o.openPace().Of(o.opening.train.bytes)
}

// interrupt has the link's open train, if there is one, closed as soon as can be.
func (o *output) interrupt(p *sim.Partition) {
	switch t := o.opening.train; {
	case t == nil || o.opening.interrupted:
	case t.via == noLink:
		f := t.flow
		f.interruptions = min(f.interruptions+1, 20)
		f.backoff = 8 << f.interruptions
		grains := int64(float64(p.Now()-o.opening.start)/float64(o.openPace()))/f.grain + 1
		o.closeAt(p, min(grains*f.grain, t.bytes))
		o.wake(p, o.state.freeAt)
	default:
		o.opening.interrupted = true
		o.askToClose(p, t.flow)
	}
}

// askToClose tells a flow's first link to close its open train. No such signal exists in a
// real fabric, whose packets would take turns by themselves, so it takes the least time that it can.
func (o *output) askToClose(p *sim.Partition, f *flow) {
	source := o.machine.outputs[f.source]
	p.Send(source.cell, p.Now()+o.machine.lookahead, o.keys.Next(), (*interruption)(source))
}

type interruption output

func (i *interruption) Fire(p *sim.Partition) { (*output)(i).interrupt(p) }

// closeAt ends the open train of a first link after so many bytes.
func (o *output) closeAt(p *sim.Partition, bytes int64) {
	tail := o.opening.start + o.openPace().Of(bytes)
	t := o.cut(p, o.opening.train, bytes, o.opening.start)
	t.tail = tail
	o.close(p, t)
}

// close ends the open train, of which t now has the length and the tail.
func (o *output) close(p *sim.Partition, t *train) {
	was, whole := o.opening, t.tail
	o.opening = opening{}
	wire := was.perByte.Of(t.bytes) + was.slipped
	o.sending.until = max(was.start+wire, whole)
	onward := o.pass(p, t, was.start, wire)
	o.state.freeAt = max(o.state.freeAt, whole, o.slipEnd)
	if onward {
		t.next = was.ahead
		p.Send(was.aheadCell, max(p.Now(), was.start)+o.class.latency, o.keys.Next(), (*closing)(t))
	}
}

// closing brings an open train's length from the link before.
type closing train

func (c *closing) Fire(p *sim.Partition) {
	t, m := c.next, c.msg.machine
	t.open = false
	t.bytes = c.bytes
	t.tail = c.tail
	t.owed = c.owed
	t.first = c.first
	t.last = c.last
	m.trains.Put(p.Lane(), (*train)(c))
	o := m.output(t.link)
	if o.opening.train == t {
		o.close(p, t)
	} else {
		o.hold(p, t)
	}
	o.serve(p)
}
