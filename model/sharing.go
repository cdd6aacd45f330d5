package model

import (
	"container/heap"

	"github.com/simrun/simrun/sim"
)

// sharing serves the flows on a link at equal rates: processor sharing, kept in
// service time as in fair queueing, so that a flow's joining moves no other's mark.
type sharing struct {
	streamTable

	machine    *Machine
	link       int32
	active     byFinish
	first      [1]*flow // where active begins
	service    sim.Time // that a flow on the link from the start has had
	since      sim.Time // when service was that; later than now while packets go first
	armed      sim.Time // when the live timer fires, or 0
	nextPacket sim.Time // the earliest that a lone packet may slip in
}

// share is a link's sharing, or nil. Timers refer to it, as they may outlive the sharing.
type share struct{ *sharing }

func (s *sharing) open(m *Machine, link int32, free sim.Time) {
	if s.active == nil {
		s.active = s.first[:0]
	}
	s.machine, s.link, s.service, s.since, s.armed, s.nextPacket = m, link, 0, free, 0, free
}

func (s *sharing) advance(now sim.Time) {
	if now <= s.since {
		return
	}
	n := sim.Time(len(s.active))
	if n == 0 {
		s.since = now
		return
	}
	each := (now - s.since) / n
	s.service += each
	s.since += each * n
}

func (s *sharing) join(p *sim.Partition, f *flow, work sim.Time) {
	s.advance(p.Now())
	f.finish = s.service + work
	heap.Push(&s.active, f)
	s.arm(p)
}

// admits reports whether a packet may slip in among the flows. One that would overtake
// its stream, or that is part of a train, becomes a flow and takes its share.
func (s *sharing) admits(now sim.Time, stream uint64) bool {
	return now >= s.nextPacket && s.last(stream) == nil
}

// interleave sends a lone packet among the flows, and returns when it starts: it waits
// out half of a flow's packet.
func (s *sharing) interleave(now, busy sim.Time) sim.Time {
	m := s.machine
	s.advance(now)
	start := now
	if len(s.active) > 0 {
		msg := s.active[0].msg
		start += m.class(s.link).perByte.Of(int64(min(m.ports[msg.from].mtu, m.ports[msg.to].mtu))) / 2
	}
	m.links[s.link].freeAt, s.nextPacket = start+busy, start+busy*sim.Time(len(s.active)+1)
	s.since += busy
	return start
}

// arm makes sure that a timer fires no later than the next flow is served.
func (s *sharing) arm(p *sim.Partition) {
	if len(s.active) == 0 {
		return
	}
	first, n := s.active[0], sim.Time(len(s.active))
	due := max(s.since+min(first.finish-s.service, sim.Horizon/n+1)*n, p.Now())
	if s.armed == 0 || due < s.armed {
		s.armed = due
		p.At(due, first.msg.key+serviceKey, (*serviceTimer)(&s.machine.shares[s.link]))
	}
}

type serviceTimer share

func (t *serviceTimer) Fire(p *sim.Partition) {
	s := t.sharing
	if s == nil || s.armed != p.Now() {
		return
	}
	s.advance(p.Now())
	for len(s.active) > 0 && s.active[0].finish <= s.service {
		f := s.active[0]
		heap.Pop(&s.active)
		if f.served = true; f.whole {
			s.machine.leave(p, f)
		}
		if t.sharing == nil {
			return
		}
	}
	s.armed = 0
	s.arm(p)
}

type byFinish []*flow

func (h byFinish) Len() int      { return len(h) }
func (h byFinish) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h byFinish) Less(i, j int) bool {
	return h[i].finish < h[j].finish || h[i].finish == h[j].finish && h[i].msg.key < h[j].msg.key
}
func (h *byFinish) Push(f any) { *h = append(*h, f.(*flow)) } //nolint:forcetypeassert // only join pushes
func (h *byFinish) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
