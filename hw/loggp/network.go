// Package loggp is a tagged endpoint timed by the LogGP rule alone. Every rank has
// a CPU and an adapter of its own, and all are equally far apart.
package loggp

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/match"
	"github.com/simrun/simrun/model"
	rule "github.com/simrun/simrun/model/loggp"
	"github.com/simrun/simrun/sim"
)

// Network is the endpoints of one job.
type Network struct {
	params    *model.LogGP
	endpoints []Endpoint
	queue     rule.Queue[*entry]
	entries   *sim.Pool[entry]

	partition *sim.Partition
	source    sim.Source
	due       sim.Time // of the kernel's next call, or idle
}

const idle sim.Time = 1<<63 - 1

// entry is a message, a posted receive or a completion.
type entry = match.Entry[request]

type request struct {
	id       host.RequestID
	buf      host.Buffer
	size     int64 // of the message
	from, to int32
	state    state
	// rendezvous says that the send is done only once it has been matched.
	rendezvous bool
	// kept holds an eager payload, whose sender may reuse its buffer.
	kept []byte
}

// state is what a queued message does next.
type state uint8

const (
	leaving state = iota
	arriving
	releasing // its sender
)

// NewNetwork gives every rank an endpoint. The world's machine must not be
// split, and should charge nothing itself.
func NewNetwork(w *emu.World, params *model.LogGP) *Network {
	k := w.Machine().Kernel
	n := &Network{
		params: params, endpoints: make([]Endpoint, w.Size()), entries: sim.NewPool[entry](k),
		partition: k.Partition(0), source: k.Source(sim.MaxSources - 1), due: idle,
	}
	for rank := range n.endpoints {
		e := &n.endpoints[rank]
		e.net, e.host = n, w.Host(rank)
		e.out.CPU, e.out.Adapter = &e.host.Core.Now, &e.outFree
		e.in.CPU, e.in.Adapter = &e.host.Core.Now, &e.inFree
	}
	return n
}

// Endpoint returns a rank's endpoint.
func (n *Network) Endpoint(rank int) *Endpoint { return &n.endpoints[rank] }

// Rest ends the gaps that the last messages have left. The kernel must not be running.
func (n *Network) Rest() {
	for i := range n.endpoints {
		n.endpoints[i].outFree, n.endpoints[i].inFree = 0, 0
	}
}

func (n *Network) schedule(at sim.Time, line *rule.Line[*entry], message *entry, next state) {
	message.Value.state = next
	n.queue.Push(at, line, message)
	n.arm()
}

// arm has the kernel call when the queue may next have work.
func (n *Network) arm() {
	if next, ok := n.queue.Next(); ok && next < n.due {
		n.due = next
		n.partition.At(next, n.source.Next(), (*tick)(n))
	}
}

type tick Network

func (t *tick) Fire(p *sim.Partition) {
	n := (*Network)(t)
	if p.Now() < n.due {
		return
	}
	for {
		message, at, ok := n.queue.Pop(p.Now())
		if !ok {
			break
		}
		n.advance(p, message, at)
	}
	n.due = idle
	n.arm()
}

func (n *Network) advance(p *sim.Partition, message *entry, at sim.Time) {
	m := &message.Value
	from, to := &n.endpoints[m.from], &n.endpoints[m.to]
	switch m.state {
	case leaving:
		n.schedule(from.out.Send(n.params, at, m.size), &to.in, message, arriving)
		if m.rendezvous {
			return
		}
		if m.buf.Carried() {
			m.kept = append(m.kept[:0], m.buf.Bytes()...)
			m.buf = host.Bytes(m.kept)
		}
		from.completed.Push(n.newEntry(host.Tag{}, host.Tag{}, request{id: m.id}))
		from.host.Resume(p)
	case arriving:
		to.in.Arrive(n.params, at, m.size)
		if receive := to.posted.Take(message.Tag, host.Exact()); receive != nil {
			to.deliver(message, receive, at)
		} else {
			to.unexpected.Push(message)
		}
		to.host.Resume(p)
	case releasing:
		from.out.Release(at)
		from.completed.Push(message)
		from.host.Resume(p)
	}
}

func (n *Network) newEntry(tag, mask host.Tag, r request) *entry {
	e := n.entries.Get(0)
	r.kept = e.Value.kept
	e.Tag, e.Mask, e.Value = tag, mask, r
	return e
}
