package workload

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/coll"
)

// exchange starts one half of a pair's iteration: the leader's messages, or the reply.
func (r *Runner) exchange(outward bool) error {
	rank, spec := r.rank, &r.row.spec
	if !r.paired {
		return nil
	}
	peer := int(r.partner.rank)
	in, out := r.operands()
	count := 1
	if spec.Kind == Bandwidth && outward {
		count = spec.Window
	} else if spec.Kind == Bandwidth {
		in, out = host.Buffer{}, host.Buffer{}
	}
	for range count {
		rank.Host().Charge(host.Call, host.NoPeer, 0)
		var done bool
		var err error
		if r.partner.leads == outward {
			if r.iteration >= 0 {
				rank.Count(peer, in.Len())
			}
			done, err = rank.Endpoint().Send(coll.Foreign, peer, host.Tag{Source: uint32(rank.ID())}, in, host.Standard)
		} else {
			err = rank.Endpoint().Recv(coll.Foreign, host.Tag{Source: uint32(peer)}, host.Exact(), out)
		}
		if err != nil {
			return err
		}
		if !done {
			r.pending++
		}
	}
	return nil
}
