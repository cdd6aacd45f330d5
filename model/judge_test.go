package model_test

import (
	"container/heap"
	"slices"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/topology"
	"github.com/simrun/simrun/sim"
)

// judge is a lossless fabric simulated packet by packet, as plainly as can be. It shares only
// the cabling and the static routes with the model. Switches cut through and have a buffer for
// each input and lane; an output serves its inputs in turn, and an adapter its messages.
type judge struct {
	cluster *model.Cluster
	shape   topology.Topology
	pauses  bool
	links   map[int]*judgeLink
	now     sim.Time
	events  judgeEvents
	count   int
}

type judgeLink struct {
	latency sim.Time
	busy    bool
	turns   []*judgeQueue // those that have packets
	queues  map[[2]int]*judgeQueue
	held    map[int]int64 // by lane: credits that are out, or with pauses the bytes in the buffer ahead
	pausing map[int]bool  // by lane: what the switch ahead has last said
	paused  map[int]bool  // and what the link has heard
}

type judgeQueue struct {
	lane    int
	packets []*judgePacket
}

type judgeHop struct{ link, lane int }

type judgePacket struct {
	route   []judgeHop
	hop     int
	bytes   int64
	arrived *sim.Time
}

// judged returns when each probe arrives.
func judged(t failer, c *model.Cluster, probes []*probe) []sim.Time {
	shape, err := c.Topology.Build(c.Nodes)
	if err != nil {
		t.Fatal(err)
	}
	port := c.Node.Adapters[0].Ports[0]
	j := &judge{cluster: c, shape: shape, pauses: port.LinkLayer == model.Ethernet, links: map[int]*judgeLink{}}
	arrivals := make([]sim.Time, len(probes))
	for i, p := range probes {
		route := j.route(p.from, p.to)
		j.at(p.at, func() {
			for left := p.bytes; left > 0; left -= int64(port.MTU) {
				j.enqueue(&judgePacket{route: route, bytes: min(left, int64(port.MTU)) + int64(c.Link.Header), arrived: &arrivals[i]}, i)
			}
		})
	}
	for len(j.events) > 0 {
		e := j.events[0]
		heap.Pop(&j.events)
		j.now = e.at
		e.do()
	}
	return arrivals
}

func (j *judge) route(from, to int) []judgeHop {
	c, end := j.cluster, j.shape.Attach(to, 0)
	var route []judgeHop
	add := func(link, lane int, latency sim.Time) {
		if j.links[link] == nil {
			j.links[link] = &judgeLink{
				latency: c.Link.Latency + latency, queues: map[[2]int]*judgeQueue{},
				held: map[int]int64{}, pausing: map[int]bool{}, paused: map[int]bool{},
			}
		}
		route = append(route, judgeHop{link, lane})
	}
	add(j.shape.Links()+2*from, 0, c.Node.Adapters[0].Latency+c.Switch.Latency)
	for sw, lane := j.shape.Attach(from, 0).Switch, 0; sw != end.Switch; {
		id := j.shape.Next(sw, end.Address)
		if len(route) > 1 && j.shape.ChangesLane(int32(route[len(route)-1].link), id) {
			lane++
		}
		add(int(id), lane, c.Switch.Latency)
		sw = j.shape.Link(id).To
	}
	add(j.shape.Links()+2*to+1, 0, c.Node.Adapters[0].Latency)
	return route
}

func (j *judge) enqueue(p *judgePacket, input int) {
	hop := p.route[p.hop]
	l, key := j.links[hop.link], [2]int{input, hop.lane}
	if l.queues[key] == nil {
		l.queues[key] = &judgeQueue{lane: hop.lane}
	}
	q := l.queues[key]
	if len(q.packets) == 0 {
		l.turns = append(l.turns, q)
	}
	q.packets = append(q.packets, p)
	j.serve(l)
}

func (j *judge) serve(l *judgeLink) {
	perByte := j.cluster.Link.Bandwidth.PerByte()
	credits := int64(j.cluster.Switch.Buffer) + int64(2*float64(l.latency)/float64(perByte))
	i := slices.IndexFunc(l.turns, func(q *judgeQueue) bool { return !l.paused[q.lane] && (j.pauses || l.held[q.lane] < credits) })
	if l.busy || i < 0 {
		return
	}
	q := l.turns[i]
	p, wire := q.packets[0], perByte.Of(q.packets[0].bytes)
	l.busy = true
	l.turns = slices.Delete(l.turns, i, i+1)
	q.packets = q.packets[1:]
	if len(q.packets) > 0 {
		l.turns = append(l.turns, q)
	}
	hop := p.hop
	j.at(j.now+wire, func() {
		if hop > 0 {
			j.leaveBuffer(p.route[hop-1], p.bytes)
		}
		l.busy = false
		j.serve(l)
	})
	if hop == len(p.route)-1 {
		*p.arrived = j.now + wire + l.latency
		return
	}
	if !j.pauses {
		l.held[q.lane] += p.bytes
	}
	j.at(j.now+l.latency, func() {
		if j.pauses {
			j.fill(l, q.lane, p.bytes)
		}
		p.hop++
		j.enqueue(p, p.route[hop].link)
	})
}

func (j *judge) leaveBuffer(hop judgeHop, bytes int64) {
	l := j.links[hop.link]
	if j.pauses {
		j.fill(l, hop.lane, -bytes)
		return
	}
	j.at(j.now+l.latency, func() {
		l.held[hop.lane] -= bytes
		j.serve(l)
	})
}

// fill pauses a link when the buffer ahead is full, until it is half empty.
func (j *judge) fill(l *judgeLink, lane int, bytes int64) {
	l.held[lane] += bytes
	buffer := int64(j.cluster.Switch.Buffer)
	pause := l.held[lane] >= buffer || l.pausing[lane] && l.held[lane] >= buffer/2
	if pause != l.pausing[lane] {
		l.pausing[lane] = pause
		j.at(j.now+l.latency, func() {
			l.paused[lane] = pause
			j.serve(l)
		})
	}
}

func (j *judge) at(t sim.Time, do func()) {
	j.count++
	j.events = append(j.events, judgeEvent{t, j.count, do})
	heap.Fix(&j.events, len(j.events)-1)
}

type judgeEvent struct {
	at     sim.Time
	number int
	do     func()
}

type judgeEvents []judgeEvent

func (h judgeEvents) Len() int      { return len(h) }
func (h judgeEvents) Swap(a, b int) { h[a], h[b] = h[b], h[a] }
func (h judgeEvents) Less(a, b int) bool {
	return h[a].at < h[b].at || h[a].at == h[b].at && h[a].number < h[b].number
}
func (h *judgeEvents) Push(any) { panic("events are added by Fix") }
func (h *judgeEvents) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
