package goal

import (
	"cmp"
	"context"
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/match"
	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/loggp"
	"github.com/simrun/simrun/sim"
)

// Outcome is how a replay on LogGP's rule ended.
type Outcome struct {
	// Finish is each rank's finish time: its latest CPU clock.
	Finish []sim.Time
	// Waits is nil unless the replay stalled. Then it has what each rank waits for.
	Waits [][]host.Wait
	// Digest is a hash of the order of events.
	Digest uint64
}

// End returns when the last rank finished.
func (o Outcome) End() sim.Time { return slices.Max(o.Finish) }

// task is an operation of a rank; the arrival of a send has the complement of its index.
type task struct{ op, rank int32 }

// maxLines bounds ranks times CPUs times NICs.
const maxLines = 1 << 24

// replay is LogGOPSim's main loop. It cannot run on the event kernel: an operation
// that becomes ready is queued at its rank's clock, which may be in the past.
type replay struct {
	*Schedule
	params *model.LogGP
	queue  loggp.Queue[task]
	cpus   []sim.Time         // by rank, then CPU
	lines  []loggp.Line[task] // by rank, CPU, NIC, then send, arrival (as recv) and calc
	needs  []int32
	ready  []task

	posted, unexpected []match.Queue[task]
	spare              []*match.Entry[task]
}

// ReplayLogGP runs the schedule from time zero as LogGOPSim would.
func (s *Schedule) ReplayLogGP(ctx context.Context, params *model.LogGP) (Outcome, error) {
	if lines := int64(len(s.ranks)) * int64(s.CPUs*s.NICs); lines > maxLines {
		return Outcome{}, errorAt(s.File, 1, "ranks times cpus times nics is %d, beyond the limit of %d; number them from 0", lines, maxLines)
	}
	r := newReplay(s, params)
	for rank, block := range s.ranks {
		for id := block.first; id < block.end; id++ {
			r.needs[id] = s.ops[id].needs
			if r.needs[id] == 0 {
				r.ready = append(r.ready, task{id, int32(rank)})
			}
		}
		r.enqueue()
	}
	var digest uint64
	for events := 0; ; events++ {
		t, at, ok := r.queue.Pop(sim.Horizon)
		if !ok {
			break
		}
		if events%(1<<16) == 0 && ctx.Err() != nil {
			return Outcome{}, context.Cause(ctx)
		}
		digest = (digest ^ uint64(at) ^ uint64(t.op)<<32) * 0x100000001b3 // FNV's prime
		r.run(t, at)
		r.enqueue()
	}
	if _, more := r.queue.Next(); more || slices.Max(r.cpus) > sim.Horizon {
		return Outcome{}, sim.ErrHorizon
	}
	out := Outcome{Waits: r.waits(), Digest: digest, Finish: make([]sim.Time, 0, len(s.ranks))}
	for cpus := range slices.Chunk(r.cpus, s.CPUs) {
		out.Finish = append(out.Finish, slices.Max(cpus))
	}
	return out, nil
}

func newReplay(s *Schedule, params *model.LogGP) *replay {
	n := len(s.ranks)
	r := &replay{
		Schedule: s, params: params, needs: make([]int32, len(s.ops)),
		cpus: make([]sim.Time, n*s.CPUs), lines: make([]loggp.Line[task], 0, n*s.CPUs*s.NICs*3),
		posted: make([]match.Queue[task], n), unexpected: make([]match.Queue[task], n),
	}
	adapters := make([][2]sim.Time, n*s.NICs)
	for i := range r.cpus {
		cpu := &r.cpus[i]
		for nic := range s.NICs {
			adapter := &adapters[i/s.CPUs*s.NICs+nic]
			r.lines = append(r.lines,
				loggp.Line[task]{CPU: cpu, Adapter: &adapter[send]},
				loggp.Line[task]{CPU: cpu, Adapter: &adapter[recv]},
				loggp.Line[task]{CPU: cpu, Adapter: cpu})
		}
	}
	return r
}

// line returns a rank's line for a kind of work, on the CPU and NIC that o names.
func (r *replay) line(rank int32, o *op, k kind) *loggp.Line[task] {
	return &r.lines[((int(rank)*r.CPUs+int(o.cpu))*r.NICs+int(o.nic))*3+int(k)]
}

func (r *replay) run(t task, at sim.Time) {
	if t.op < 0 {
		r.arrive(task{^t.op, t.rank}, at)
		return
	}
	o := &r.ops[t.op]
	r.reach(t, started)
	switch o.kind {
	case calc:
		*r.line(t.rank, o, calc).CPU = at + sim.Time(o.size)*sim.Nanosecond
		r.reach(t, done)
	case send:
		arrival := r.line(t.rank, o, send).Send(r.params, at, o.size)
		r.queue.Push(arrival, r.line(int32(o.peer), o, recv), task{^t.op, t.rank})
		if r.eager(o) {
			r.reach(t, done)
		}
	case recv:
		if message, ok := r.match(t, &r.unexpected[t.rank], &r.posted[t.rank]); ok {
			r.complete(message, t, o, at)
		}
	}
}

func (r *replay) eager(o *op) bool {
	return !messaging.Rendezvous(o.size, int64(r.params.EagerLimit), host.Standard)
}

func (r *replay) arrive(message task, at sim.Time) {
	o := &r.ops[message.op]
	r.line(int32(o.peer), o, recv).Arrive(r.params, at, o.size)
	if receive, ok := r.match(message, &r.posted[o.peer], &r.unexpected[o.peer]); ok {
		r.complete(message, receive, o, at)
	}
}

// match takes t's counterpart from one queue, or else leaves t in the other.
func (r *replay) match(t task, others, own *match.Queue[task]) (task, bool) {
	tag, mask := r.ops[t.op].envelope(t.rank)
	if e := others.Take(tag, mask); e != nil {
		r.spare = append(r.spare, e)
		return e.Value, true
	}
	if len(r.spare) == 0 {
		batch := make([]match.Entry[task], 256)
		for i := range batch {
			r.spare = append(r.spare, &batch[i])
		}
	}
	e := r.spare[len(r.spare)-1]
	r.spare = r.spare[:len(r.spare)-1]
	e.Tag, e.Mask, e.Value = tag, mask, t
	own.Push(e)
	return task{}, false
}

// complete ends a matched pair. LogGOPSim takes the size, CPU and NIC from whichever came later.
func (r *replay) complete(message, receive task, later *op, at sim.Time) {
	rendezvous := !r.eager(&r.ops[message.op])
	if rendezvous || !r.eager(later) {
		r.line(message.rank, later, send).Release(at)
	}
	if rendezvous {
		r.reach(message, done)
	}
	r.reach(receive, done)
}

// reach frees what has waited for a moment of an operation.
func (r *replay) reach(t task, m moment) {
	for _, e := range r.edgesFrom(t.op) {
		if id := int32(e >> 1); moment(e&1) == m {
			r.needs[id]--
			if r.needs[id] == 0 {
				r.ready = append(r.ready, task{id, t.rank})
			}
		}
	}
}

func (r *replay) enqueue() {
	if len(r.ready) > 1 {
		slices.SortStableFunc(r.ready, func(a, b task) int {
			return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(r.ops[a.op].kind, r.ops[b.op].kind))
		})
	}
	for _, t := range r.ready {
		o := &r.ops[t.op]
		if line := r.line(t.rank, o, o.kind); o.kind == recv {
			r.queue.Push(*line.CPU, nil, t)
		} else {
			r.queue.Push(line.Free(), line, t)
		}
	}
	r.ready = r.ready[:0]
}

// waits returns nil if every send and receive has been matched. Then, as there are
// no cycles, every operation is done.
func (r *replay) waits() [][]host.Wait {
	var waits [][]host.Wait
	add := func(rank int32, w host.Wait) {
		if waits == nil {
			waits = make([][]host.Wait, len(r.ranks))
		}
		waits[rank] = append(waits[rank], w)
	}
	for rank := range r.ranks {
		for e := range r.posted[rank].All() {
			add(int32(rank), r.wait(&r.ops[e.Value.op]))
		}
		for e := range r.unexpected[rank].All() {
			if o := &r.ops[e.Value.op]; !r.eager(o) {
				add(e.Value.rank, r.wait(o))
			} else if r.posted[rank].Empty() {
				add(int32(rank), r.unreceived(e.Tag))
			}
		}
	}
	return waits
}
