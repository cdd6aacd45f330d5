package model

import (
	"math/bits"

	"github.com/simrun/simrun/model/timeline"
	"github.com/simrun/simrun/sim"
)

// recorder fills a timeline. It keeps aside all that it needs to know of cores and
// messages, so that they are no larger for it.
type recorder struct {
	*timeline.Timeline

	ranks   map[*Core]int
	nodes   map[*Node]bool // that have a rank: other jobs are not recorded
	flights map[*Message]flight
	// moving and paused are parts of the spell in hand.
	moving, paused sim.Time
	// requests are those that adapters have been handed and not yet sent.
	requests map[handover]request
	// landing is the message whose receiver is running, on the node landedOn if it has not yet told a rank.
	landing  timeline.MessageID
	landedOn *Node
}

// handover is when a node's adapter has a request. A message that leaves just then was
// held up by nothing but its rank.
type handover struct {
	node  *Node
	ready sim.Time
}

type request struct {
	posted   sim.Time
	from, to int32
}

// flight is a recorded message on its way.
type flight struct {
	id               timeline.MessageID
	latency, slowest sim.Time
}

// Record has the machine fill t. It needs [Config.Counters], and one thread.
// The cores, by rank, must not move afterwards.
func (m *Machine) Record(t *timeline.Timeline, core func(rank int) *Core) {
	m.recorder = &recorder{
		Timeline: t, ranks: make(map[*Core]int, len(t.Ranks)),
		nodes: map[*Node]bool{}, flights: map[*Message]flight{}, requests: map[handover]request{}, landing: timeline.NoMessage,
	}
	for rank := range t.Ranks {
		c := core(rank)
		m.recorder.ranks[c] = rank
		m.recorder.nodes[c.node] = true
		t.Ranks[rank].Node, t.Ranks[rank].Host = c.node.Index(), c.node.Name()
	}
}

// Note records what the core has been doing since from, if the machine keeps a timeline.
func (c *Core) Note(a timeline.Activity, from sim.Time, peer int, bytes int64) {
	if c.node.machine.recorder != nil {
		c.note(a, from, peer, bytes)
	}
}

func (c *Core) note(a timeline.Activity, from sim.Time, peer int, bytes int64) {
	r := c.node.machine.recorder
	s := timeline.Spell{From: from, Until: c.Now, Moving: r.moving, Paused: r.paused, Bytes: bytes, Peer: int32(peer), Activity: a}
	r.moving, r.paused = 0, 0
	rank, known := r.ranks[c]
	if !known || c.condition == faulted && from >= c.faults().haltAt {
		return
	}
	if a.HasPeer() && peer == timeline.NoRank {
		s.Peer = r.lastPeer(rank)
	}
	r.AddSpell(rank, s)
}

// lastPeer returns whom a rank's work in hand is for: a device is not told.
func (r *recorder) lastPeer(rank int) int32 {
	if spells := r.Ranks[rank].Spells; len(spells) > 0 && spells[len(spells)-1].Activity.HasPeer() {
		return spells[len(spells)-1].Peer
	}
	return timeline.NoRank
}

// Steady reports whether no noise or fault bears on the core, so that equal work takes equally long.
func (c *Core) Steady() bool { return c.condition == undisturbed }

// Repeat does the last piece of work of a steady core, which began at from, until it is done so many times.
func (c *Core) Repeat(from sim.Time, times int64) {
	c.Now = from + (c.Now-from)*sim.Time(times)
	if r := c.node.machine.recorder; r != nil {
		r.Repeat(r.ranks[c], from, times)
	}
}

// spendMoving is Spend for work of which a part goes by the byte.
func (c *Core) spendMoving(fixed, bytes sim.Time) {
	from := c.Now
	c.Spend(fixed + bytes)
	if r := c.node.machine.recorder; r != nil && bytes > 0 {
		high, low := bits.Mul64(uint64(c.Now-from-r.paused), uint64(bytes))
		share, _ := bits.Div64(high, low, uint64(fixed+bytes))
		r.moving += sim.Time(share)
	}
}

func (r *recorder) ring(c *Core, from sim.Time) {
	c.note(timeline.Ringing, from, timeline.NoRank, 0)
	if rank, known := r.ranks[c]; known && !r.Full {
		r.requests[handover{c.node, c.launched}] = request{c.Now, int32(rank), r.lastPeer(rank)}
	}
}

// launch records a message, and works out who sent it.
func (r *recorder) launch(n *Node, msg *Message, bytes int64, at sim.Time) {
	if !r.nodes[n] {
		return
	}
	now := n.partition.Now()
	m := timeline.Message{
		Posted: now, Launched: max(at, now), Arrived: timeline.Unfinished, Bytes: bytes,
		From: timeline.NoRank, To: timeline.NoRank, After: timeline.NoMessage, Origin: timeline.ByTimer,
	}
	if asked, ok := r.requests[handover{n, at}]; ok {
		delete(r.requests, handover{n, at})
		m.Origin = timeline.ByRank
		m.Posted = asked.posted
		m.From = asked.from
		m.To = asked.to
	} else if r.landing != timeline.NoMessage {
		before := &r.Messages[r.landing]
		m.Origin = timeline.ByAdapter
		m.After = r.landing
		m.From = before.To
		m.To = before.From
		if before.Lost {
			m.From, m.To = before.From, before.To
		}
	}
	if id := r.AddMessage(m); id != timeline.NoMessage {
		r.flights[msg] = flight{id: id}
	}
}

// crossed adds a link to the ideal time of a message of so many bytes.
func (r *recorder) crossed(msg *Message, class *linkClass, bytes int64) {
	if f, ok := r.flights[msg]; ok {
		r.flights[msg] = flight{f.id, f.latency + class.latency, max(f.slowest, class.perByte.Of(bytes))}
	}
}

// land records the end of a message, which causes whatever its receiver does until settle.
func (r *recorder) land(p *sim.Partition, msg *Message, lost bool) {
	f, ok := r.flights[msg]
	if !ok {
		return
	}
	delete(r.flights, msg)
	m := &r.Messages[f.id]
	m.Arrived = p.Now()
	m.Ideal = min(f.latency+f.slowest, p.Now()-m.Launched)
	m.Lost = lost
	r.landing = f.id
	if !lost {
		r.landedOn = &msg.machine.nodes[msg.machine.ports[msg.to].node]
	}
}

func (r *recorder) settle() { r.landing, r.landedOn = timeline.NoMessage, nil }

// Notice records that the message which is being delivered, if there is one, is for this core.
func (c *Core) Notice() {
	if r := c.node.machine.recorder; r != nil && r.landedOn == c.node {
		c.notice(r)
	}
}

func (c *Core) notice(r *recorder) {
	if rank, known := r.ranks[c]; known {
		r.Reach(rank, r.landing)
		r.landedOn = nil
	}
}
