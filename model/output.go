package model

import (
	"unsafe"

	"github.com/simrun/simrun/sim"
)

// output is the port that sends on a link, with what waits for it. Its inputs take turns, and
// get equal shares of the bytes: at a switch they are the links that come in, and at an adapter
// the streams. A link that has only ever sent lone packets, with little wait, has no output.
type output struct {
	// A train that need not wait touches only this first part, which is two cache lines.
	machine *Machine
	state   *link
	class   *linkClass // when healthy
	link    int32
	cell    sim.Cell
	keys    sim.Source
	sending sending
	firstVL virtualLane
	inputs  inputTable

	otherVLs []virtualLane
	waiting  int64 // bytes
	steady   int64 // bytes sent since an input joined or a lane stopped
	// round is the bytes that an input which always had some would have sent, and due the same of the
	// input whose turn it is. turns counts the turns given.
	round, due, turns int64

	opening      opening
	alarm        sim.Time // when the live timer fires, or 0
	nextSlip     sim.Time // the earliest that a lone packet may slip into a train
	slipEnd      sim.Time // when the last that did has left
	stalled      bool     // all that waits is in stopped lanes
	stalledSince sim.Time
}

// sending is the latest train to start on a link. Its flow is valid until it ends, which is [Never] while it is open.
type sending struct {
	flow        *flow
	from, until sim.Time
}

// output returns a link's output, and has lone packets heed it from now on.
func (m *Machine) output(id int32) *output {
	m.links[id].queued = true
	if m.outputs[id] == nil {
		m.outputs[id] = &output{
			machine: m, state: &m.links[id], class: m.healthy(id), link: id, cell: m.cellOf(id),
			keys: m.Kernel.Source(m.sourceOf(id) % sim.MaxSources),
		}
	}
	return m.outputs[id]
}

// warmOutput fetches what a train will touch on a link. The windows of long messages hold
// too few events for the kernel to do that.
func (m *Machine) warmOutput(id int32) {
	sim.Prefetch(unsafe.Pointer(&m.links[id]), 1)
	sim.PrefetchVia(&m.outputs[id], unsafe.Offsetof(output{}.inputs)+1)
}

// sourceOf numbers a link as a source of events, after the nodes. Ports count by their place
// on the node first, so that one which is never used changes the order of no event.
func (m *Machine) sourceOf(id int32) int {
	if id < m.portLinks || int(id) >= m.Links() {
		return len(m.nodes) + int(id)
	}
	port, direction := PortID(id-m.portLinks)/2, int(id-m.portLinks)%2
	node := &m.nodes[m.ports[port].node]
	return sim.MaxSources/2 + 2*(int(port-node.firstPort)*len(m.nodes)+int(node.index)) + direction
}

// clear reports whether what comes now need not queue, and can be told its start at once.
func (o *output) clear(now sim.Time, vl uint8) bool {
	return o.inputs.count == 0 && o.sending.until != Never && o.state.freeAt-now <= o.class.shortWait && !o.vl(vl).stopped
}

// idle reports whether the output has no bearing on a lone packet.
func (o *output) idle(now sim.Time) bool {
	for l := range o.vls {
		if l.owed != 0 {
			return false
		}
	}
	return o.inputs.count == 0 && o.sending.until <= now
}

// inputOf names the queue in which a message waits for a link.
func inputOf(msg *Message, via int32, vl uint8) uint64 {
	if via == noLink {
		return msg.stream
	}
	return uint64(via)<<8 | uint64(vl)
}

func (t *train) input() uint64 { return inputOf(t.msg, t.via, t.vl) }

// enqueue has a train wait for its turn.
func (o *output) enqueue(p *sim.Partition, t *train) {
	before := o.inputs.enqueue(t.input(), t)
	if t.open {
		o.askToClose(p, t.flow)
	} else {
		o.hold(p, t)
	}
	if before != nil {
		before.next = t
	} else {
		o.steady = 0
		o.giveTurn(t, o.round, p.Now())
		o.interrupt(p)
	}
	o.serve(p)
}

// giveTurn puts the first train of an input in line from a round on, by self-clocked fair queueing (Golestani, 1994).
func (o *output) giveTurn(t *train, round int64, now sim.Time) {
	length := o.nextLength(t, now)
	if t.open {
		length = t.flow.grain
	}
	o.turns++
	o.vl(t.vl).line.turns.Push(sim.Entry[*train]{Key: round + length, Order: o.turns, Value: t})
}

// serve sends the next train if the link can, and otherwise sees to it that it is called again.
func (o *output) serve(p *sim.Partition) {
	m, now := o.machine, p.Now()
	for o.inputs.count > 0 && o.opening.train == nil {
		down := o.state.faulted && m.linkFaults[o.link].down
		if o.state.freeAt > now && !down {
			o.wake(p, o.state.freeAt)
			return
		}
		line := o.nextLine(down)
		o.noteStall(now, line == nil)
		if line == nil || line.first().open && m.lossy(o.link) {
			return // until credit comes, or the closing
		}
		next := line.turns.Pop()
		o.due = next.Key
		t := next.Value
		line.warm()
		if o.mayOpen(t) {
			o.open(p, t, now)
			return
		}
		length := t.bytes
		if !down {
			length = o.nextLength(t, now)
		}
		t = o.cut(p, t, length, now)
		if o.state.faulted && m.refusesTrain(o.link, t) {
			o.lose(p, t)
		} else {
			o.send(p, t, now)
		}
	}
}

// nextLine returns the line whose turn it is, or nil if none may send. A link that is down
// discards what waits, and needs no credit for that.
func (o *output) nextLine(down bool) (next *line) {
	for l := range o.vls {
		if len(l.line.turns) > 0 && (down || !l.stopped) && (next == nil || l.line.turns[0].Before(&next.turns[0])) {
			next = &l.line
		}
	}
	return next
}

// cut takes so many bytes off the train whose turn it is from start, and gives its input another.
func (o *output) cut(p *sim.Partition, t *train, bytes int64, start sim.Time) *train {
	m := o.machine
	o.waiting -= bytes
	// Packet by packet, an input that joins now would take turns with all of this train but its start.
	ahead := int64(0)
	if t.flow != nil && o.opening.train == nil {
		ahead = max(bytes-t.flow.grain, 0)
	}
	o.round = max(o.round, o.due-ahead)
	if o.opening.train == nil {
		o.steady += bytes
	}
	front, rest := t, t.next
	if bytes < t.bytes {
		front, rest = m.trains.Get(p.Lane()), t
		*front = *t
		front.bytes, front.owed, front.last = bytes, 0, false
		t.bytes, t.first = t.bytes-bytes, false
	}
	if rest == nil {
		o.inputs.forget(t.input())
		return front
	}
	if m.counters != nil && !rest.first {
		// To wait behind its own bytes costs a message nothing.
		rest.since = max(rest.since, start+m.class(o.link).perByte.Of(bytes))
	}
	o.giveTurn(rest, max(o.due, o.round), p.Now())
	return front
}

// wake makes sure that the timer fires no later than t.
func (o *output) wake(p *sim.Partition, t sim.Time) {
	t = max(t, p.Now())
	if o.alarm == 0 || t < o.alarm {
		o.alarm = t
		p.Send(o.cell, t, o.keys.Next(), o)
	}
}

// Fire is the output's timer.
func (o *output) Fire(p *sim.Partition) {
	if o.alarm != p.Now() {
		return
	}
	o.alarm = 0
	if t := o.opening.train; t != nil && t.via == noLink {
		if until := o.openUntil(); p.Now() < until {
			o.wake(p, until)
			return
		}
		o.closeAt(p, t.bytes)
	}
	o.serve(p)
}
