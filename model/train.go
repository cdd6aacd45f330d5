package model

import "github.com/simrun/simrun/sim"

// train is consecutive packets of one message, which a link sends without a pause. It takes
// one event on each link. A lone packet that has to wait is put in a train with no flow.
type train struct {
	msg   *Message
	flow  *flow
	next  *train   // from the same input; of a closing, the train that it closes
	bytes int64    // with headers; 0 while it is open
	tail  sim.Time // when its last byte reaches at
	since sim.Time // when it began to wait
	at    place
	// via is the link that it came by, in the lane viaVL, and owed what it holds of that link's credits.
	via, owed   int32
	link        int32 // the one that it is on, in the lane vl
	viaVL, vl   uint8
	first, last bool // it has its message's first byte, and its last
	open        bool // its length is not known yet
}

// A train is a small part of its message, so that messages which share a link end together,
// and of all that its sender has left, so that the buffers hold little of that. A sender
// with one stream keeps it a small part of a buffer too.
const (
	trainsPerMessage = 16
	trainsPerBacklog = 32
	longestTrain     = 16 // grains
	// trainsPerBuffer is the fewest that a buffer takes.
	trainsPerBuffer = 4
	// A sender that only its own port has held back for long may send longer trains, of this part of that run.
	trainsPerSteadyRun = 256
	// While the switch ahead holds nothing of a sender with several streams, its trains are bounded by these instead.
	freeTrainsPerBacklog   = 4
	freeTrainsPerSteadyRun = 32
)

// nextLength returns how many bytes of a waiting train the link sends in a turn that starts now.
func (o *output) nextLength(t *train, now sim.Time) int64 {
	f := t.flow
	if f == nil {
		return t.bytes
	}
	m, length := o.machine, t.bytes
	if t.via == noLink {
		length = min(length, max(o.grainsOfTrain(f), 1)*f.grain)
	}
	if m.ratesVary {
		// A train keeps the rate at which it starts, so it ends with the packet that the next change falls in.
		change, _ := m.Kernel.NextBackground()
		bytes := min(float64(change-now)/float64(m.class(o.link).perByte), float64(length))
		length = min(length, (int64(bytes)/f.packet+1)*f.packet)
	}
	return length
}

// grainsOfTrain returns the length of the next train of a flow that leaves its sender.
func (o *output) grainsOfTrain(f *flow) int64 {
	longest, streams := min(longestTrain*f.grain, f.wire/trainsPerMessage), int64(o.inputs.count)
	run, inBuffer := min(f.wire, o.steady, o.waiting), o.class.buffer/trainsPerBuffer/leastGrain
	switch {
	case o.machine.ratesVary:
		return min(min(longest, o.waiting/trainsPerBacklog)/f.grain, inBuffer)
	case streams > 1 && o.firstVL.owed == 0:
		return max(min(longest, o.waiting/freeTrainsPerBacklog), run/freeTrainsPerSteadyRun) / f.grain
	}
	grains := min(min(longest, o.waiting/trainsPerBacklog)/f.grain, inBuffer*min(streams, longestTrain))
	return max(grains, run/trainsPerSteadyRun/f.grain)
}

func (t *train) Fire(p *sim.Partition) {
	m := t.msg.machine
	t.link = m.route(p, t.msg, t.at, t.via, t.viaVL)
	t.vl, t.since = m.vlOn(t.link, t.msg, t.via, t.viaVL), p.Now()
	o := m.output(t.link)
	if t.via == noLink || m.lossy(t.link) || !t.open && m.ratesVary || !o.clear(p.Now(), t.vl) {
		o.enqueue(p, t)
		return
	}
	o.send(p, t, max(p.Now(), o.state.freeAt))
}

// send starts a train on the link.
func (o *output) send(p *sim.Partition, t *train, start sim.Time) {
	m := o.machine
	switch class := m.class(o.link); {
	case t.flow == nil:
		o.sendPacket(p, t, start)
	case t.open:
		o.open(p, t, start)
	default:
		wire := class.perByte.Of(t.bytes)
		if o.state.faulted {
			m.noteSlowed(o.link, t.flow)
			wire += m.resending(o.link, t)
		}
		o.sending = sending{t.flow, start, start + wire}
		if o.pass(p, t, start, wire) {
			o.forward(p, t, start)
		}
	}
}

// pass settles a train's stay on the link, which sends it from start and takes wire for it.
// It reports whether the train goes on to another link.
func (o *output) pass(p *sim.Partition, t *train, start, wire sim.Time) bool {
	m, class := o.machine, o.class
	end := start + max(wire, 1)
	o.state.freeAt = end
	if class.gap > wire {
		o.state.freeAt = max(end, start+sim.Time(float64(class.gap)*float64(t.bytes)/float64(t.flow.wire)))
	}
	if m.counters != nil {
		o.count(t, start, wire)
	}
	o.release(p, t, end)
	t.tail = max(t.tail, end) + class.latency
	if o.state.to == atReceiver {
		m.end(p, t)
		return false
	}
	if !class.pauses && (class.long || o.vl(t.vl).owed > 0) {
		t.owed = o.weight(t)
		o.owe(p, t.vl, t.owed)
	}
	return true
}

// forward has the head of a train, which starts on the link then, come to the next.
func (o *output) forward(p *sim.Partition, t *train, start sim.Time) (cell sim.Cell) {
	t.via, t.viaVL, t.next = o.link, t.vl, nil
	t.at, cell = o.machine.ahead(p, t.msg, o.state.to)
	if t.at >= onLink {
		o.machine.warmOutput(int32(t.at - onLink))
	}
	p.Send(cell, start+o.class.latency, o.keys.Next(), t)
	return cell
}

// lose ends a train that the link refuses.
func (o *output) lose(p *sim.Partition, t *train) {
	m, msg := o.machine, t.msg
	o.release(p, t, p.Now())
	if t.flow == nil {
		m.trains.Put(p.Lane(), t)
		link := o.link // the receiver may send again, so it is told once the link is in order
		p.At(p.Now(), msg.key, sim.HandlerFunc(func(p *sim.Partition) { m.drop(p, msg, link) }))
		return
	}
	p.Alone(func(p *sim.Partition) {
		t.flow.lostOn = o.link
		m.end(p, t)
	})
}
