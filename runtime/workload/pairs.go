package workload

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/coll"
)

// exchange starts one half of a pair's iteration: the leader's messages, or the reply.
func (r *Runner) exchange(outward bool) error {
	spec := &r.row.spec
	if !r.partner.paired {
		return nil
	}
	in, out := r.operands()
	count := 1
	switch {
	case spec.Kind != Bandwidth:
	case spec.Bidirectional && outward:
		if err := r.receive(spec.Window, out, false); err != nil {
			return err
		}
		return r.send(spec.Window, in)
	case spec.Bidirectional:
		return nil
	case outward:
		count = spec.Window
	default:
		in, out = host.Buffer{}, host.Buffer{}
	}
	if r.partner.leads == outward {
		return r.send(count, in)
	}
	return r.receive(count, out, count == 1)
}

func (r *Runner) send(count int, buf host.Buffer) error {
	rank, peer := r.rank, int(r.partner.rank)
	mode := host.Standard
	if r.row.spec.Kind == Pingpong {
		mode |= host.Blocking
	}
	for range count {
		rank.Host().Charge(host.Call, host.NoPeer, 0)
		if r.iteration >= 0 {
			rank.Count(peer, buf.Len())
		}
		done, err := rank.Endpoint().Send(coll.Foreign, peer, host.Tag{Source: uint32(rank.ID())}, buf, mode)
		if err != nil {
			return err
		}
		if !done {
			r.pending++
		}
	}
	return nil
}

func (r *Runner) receive(count int, buf host.Buffer, blocking bool) error {
	for range count {
		r.rank.Host().Charge(host.Call, host.NoPeer, 0)
		tag := host.Tag{Source: uint32(r.partner.rank)}
		if blocking && r.rank.SpinRecv(tag, host.Exact(), buf) != nil {
			continue
		}
		if err := r.rank.Endpoint().Recv(coll.Foreign, tag, host.Exact(), buf); err != nil {
			return err
		}
		r.pending++
	}
	return nil
}
