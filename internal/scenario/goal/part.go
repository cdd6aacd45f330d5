package goal

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/workload"
)

// part is one rank replaying its block over its endpoint. Ready operations start in
// LogGOPSim's order, all on the rank's one core.
type part struct {
	schedule *Schedule
	block    *rank
	rank     *coll.Rank
	// Every send reads out and every receive overwrites in: a schedule carries no data.
	out, in host.Buffer

	needs      []int32 // by operation, from the block's first; or inFlight
	ready      [calc + 1][]int32
	unfinished int32
	context    uint32
	counted    bool
}

// inFlight marks a send or receive that has started but not finished.
const inFlight = -1

// CheckEndpoints refuses a schedule that only [Schedule.ReplayLogGP] can run.
func (s *Schedule) CheckEndpoints() error {
	if s.untagged != 0 {
		return errorAt(s.File, s.untagged, "a send with tag -1 needs cluster.loggp; give it a tag")
	}
	return nil
}

// Part makes the schedule a [workload.Script].
func (s *Schedule) Part(r *coll.Rank, carried bool) workload.Part {
	block := &s.ranks[r.ID()]
	p := &part{
		schedule: s, block: block, rank: r, out: host.Sized(block.largest), in: host.Sized(block.largest),
		needs: make([]int32, block.end-block.first),
	}
	if carried {
		p.out, p.in = host.Bytes(make([]byte, block.largest)), host.Bytes(make([]byte, block.largest))
	}
	return p
}

func (p *part) Start(iteration int) {
	p.unfinished, p.counted = int32(len(p.needs)), iteration >= 0
	// No wildcard may take a message of the next iteration. Odd contexts are the collectives'.
	p.context = uint32(iteration) << 1
	for i, o := range p.schedule.ops[p.block.first:p.block.end] {
		p.needs[i] = o.needs
		if o.needs == 0 {
			p.ready[o.kind] = append(p.ready[o.kind], p.block.first+int32(i))
		}
	}
}

// Progress goes on until the rank can only wait. A rank that is sent more messages
// than it has receives is never done.
func (p *part) Progress() (finished bool, err error) {
	for p.unfinished > 0 || p.block.surplus > 0 {
		if id, ok := p.next(send, recv); ok {
			if err := p.post(id); err != nil {
				return false, err
			}
			continue
		}
		var c host.Completion
		moved, err := p.rank.Step(&c)
		if err != nil {
			return false, err
		}
		if c.ID != 0 {
			p.reach(int32(c.ID&^coll.Foreign), done)
		}
		if moved {
			continue
		}
		id, ok := p.next(calc)
		if !ok {
			return false, nil
		}
		p.reach(id, started)
		p.rank.Host().Compute(host.Time(p.schedule.ops[id].size) * host.Nanosecond)
		p.reach(id, done)
	}
	return true, nil
}

// next takes the oldest ready operation of the first of these kinds that has one.
func (p *part) next(kinds ...kind) (id int32, ok bool) {
	for _, k := range kinds {
		switch queue := p.ready[k]; len(queue) {
		case 0:
		case 1:
			p.ready[k] = queue[:0] // keeps its memory
			return queue[0], true
		default:
			p.ready[k] = queue[1:]
			return queue[0], true
		}
	}
	return 0, false
}

func (p *part) post(id int32) error {
	o := &p.schedule.ops[id]
	tag, mask := o.envelope(int32(p.rank.ID()))
	tag.Context = p.context
	p.reach(id, started)
	if o.kind == recv {
		// As in LogGOPSim, it is the send that gives a message its size.
		return p.rank.Endpoint().Recv(coll.Foreign|host.RequestID(id), tag, mask, p.in)
	}
	if p.counted {
		p.rank.Count(int(o.peer), o.size)
	}
	sent, err := p.rank.Endpoint().Send(coll.Foreign|host.RequestID(id), int(o.peer), tag, p.out.Slice(0, o.size), host.Standard)
	if sent {
		p.reach(id, done)
	}
	return err
}

func (p *part) reach(id int32, m moment) {
	s := p.schedule
	first := p.block.first
	p.needs[id-first] = inFlight
	if m == done {
		p.needs[id-first] = 0
		p.unfinished--
	}
	for _, e := range s.edgesFrom(id) {
		if next := int32(e >> 1); moment(e&1) == m {
			p.needs[next-first]--
			if p.needs[next-first] == 0 {
				k := s.ops[next].kind
				p.ready[k] = append(p.ready[k], next)
			}
		}
	}
}

// Waits lists what a stalled rank waits for, with the schedule's lines.
func (p *part) Waits() []host.Wait {
	var waits []host.Wait
	for i, needs := range p.needs {
		if needs == inFlight {
			waits = append(waits, p.schedule.wait(&p.schedule.ops[p.block.first+int32(i)]))
		}
	}
	if waits != nil {
		return waits
	}
	if message, ok := p.rank.Endpoint().Probe(host.Tag{Context: p.context}, host.Tag{Context: ^uint32(0)}); ok {
		return []host.Wait{p.schedule.unreceived(message.Tag)}
	}
	return nil
}
