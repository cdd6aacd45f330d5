package goal

import "github.com/simrun/simrun/hw/host"

// tagContext keeps a schedule's messages apart from those of any communicator.
const tagContext = ^uint32(0) - 1

// Program is one rank replaying its part over an endpoint. Ready operations start in
// LogGOPSim's order, all on the rank's one core.
type Program struct {
	schedule *Schedule
	host     host.Host
	endpoint host.Endpoint
	// Every send reads out and every receive overwrites in: a schedule carries no data.
	out, in host.Buffer

	rank       int32
	needs      []int32 // by operation, from the rank's first; or inFlight
	ready      [calc + 1][]int32
	unfinished int32
	finish     host.Time
}

// inFlight marks a send or receive that has started but not finished.
const inFlight = -1

// CheckEndpoints refuses a schedule that only [Schedule.ReplayLogGP] can run.
func (s *Schedule) CheckEndpoints() error {
	if s.untagged != 0 {
		return &Error{s.File, s.untagged, "a send with tag -1 needs cluster.loggp; give it a tag"}
	}
	return nil
}

// Program returns a rank's part. If carried, real bytes move, as devices need.
func (s *Schedule) Program(rank int, h host.Host, e host.Endpoint, carried bool) *Program {
	r := &s.ranks[rank]
	p := &Program{
		schedule: s, host: h, endpoint: e, out: host.Sized(r.largest), in: host.Sized(r.largest),
		rank: int32(rank), needs: make([]int32, r.end-r.first), unfinished: r.end - r.first, finish: -1,
	}
	if carried {
		p.out, p.in = host.Bytes(make([]byte, r.largest)), host.Bytes(make([]byte, r.largest))
	}
	for i := range p.needs {
		o := &s.ops[r.first+int32(i)]
		if p.needs[i] = o.needs; o.needs == 0 {
			p.ready[o.kind] = append(p.ready[o.kind], r.first+int32(i))
		}
	}
	return p
}

// Finish returns when the rank's last operation was done.
func (p *Program) Finish() host.Time { return p.finish }

// Progress goes on until the rank can only wait. A rank that is sent more messages
// than it has receives is never done.
func (p *Program) Progress() (finished bool, err error) {
	for {
		if p.unfinished == 0 && p.finish < 0 {
			p.finish = p.host.Now()
		}
		if id, ok := p.next(send, recv); ok {
			if err := p.post(id); err != nil {
				return false, err
			}
			continue
		}
		c, ok, err := p.endpoint.Poll()
		if err != nil {
			return false, err
		}
		if ok {
			p.reach(int32(c.ID-1), done)
			continue
		}
		id, ok := p.next(calc)
		if !ok {
			return p.unfinished == 0 && p.schedule.ranks[p.rank].surplus <= 0, nil
		}
		p.reach(id, started)
		p.host.Compute(host.Time(p.schedule.ops[id].size) * host.Nanosecond)
		p.reach(id, done)
	}
}

// next takes the oldest ready operation of the first of these kinds that has one.
func (p *Program) next(kinds ...kind) (id int32, ok bool) {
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

func (p *Program) post(id int32) error {
	o := &p.schedule.ops[id]
	tag, mask := o.envelope(p.rank)
	tag.Context = tagContext
	p.reach(id, started)
	if o.kind == recv {
		// As in LogGOPSim, it is the send that gives a message its size.
		return p.endpoint.Recv(host.RequestID(id+1), tag, mask, p.in)
	}
	sent, err := p.endpoint.Send(host.RequestID(id+1), int(o.peer), tag, p.out.Slice(0, o.size), host.Standard)
	if sent {
		p.reach(id, done)
	}
	return err
}

func (p *Program) reach(id int32, m moment) {
	s := p.schedule
	first := s.ranks[p.rank].first
	if p.needs[id-first] = inFlight; m == done {
		p.needs[id-first] = 0
		p.unfinished--
	}
	for _, e := range s.edgesFrom(id) {
		if next := int32(e >> 1); moment(e&1) == m {
			if p.needs[next-first]--; p.needs[next-first] == 0 {
				k := s.ops[next].kind
				p.ready[k] = append(p.ready[k], next)
			}
		}
	}
}

// Waits lists what a stalled rank waits for, with the schedule's lines.
func (p *Program) Waits() []host.Wait {
	var waits []host.Wait
	for i, needs := range p.needs {
		if needs == inFlight {
			waits = append(waits, p.schedule.wait(&p.schedule.ops[p.schedule.ranks[p.rank].first+int32(i)]))
		}
	}
	if waits != nil {
		return waits
	}
	if message, ok := p.endpoint.Probe(host.Tag{Context: tagContext}, host.Tag{Context: ^uint32(0)}); ok {
		return []host.Wait{unreceived(message.Tag)}
	}
	return nil
}
