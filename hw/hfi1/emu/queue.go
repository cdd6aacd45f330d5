package emu

import (
	"github.com/simrun/simrun/hw/direct"
	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/messaging"
)

// queue adds the library's checks and counters to a direct endpoint.
type queue struct {
	*direct.Endpoint

	owner *endpoint
	peers []hfi1.Address
	stats hfi1.Stats
}

type router Fabric

func (r *router) Route(from, to int) *direct.Route {
	return r.libraries[from].endpoint.route(r.libraries[to].endpoint)
}

// refusal says why buf cannot be posted, or is 0.
func (q *queue) refusal(buf host.Buffer) hfi1.Code {
	switch {
	case q.owner.closed():
		return hfi1.Closed
	case buf.Len() > hfi1.MaxMessage:
		return hfi1.BadParameter
	}
	return 0
}

func (q *queue) Send(id host.RequestID, to int, tag host.Tag, buf host.Buffer, mode host.SendMode) (bool, error) {
	const call = "psm2_mq_isend2"
	e := q.owner
	switch code := q.refusal(buf); {
	case code != 0:
		return false, failure(call, code, to)
	case to < 0 || to >= len(q.peers) || q.peers[to] == 0:
		return false, failure(call, hfi1.Unreachable, to)
	case int(tag.Source) != e.library.host.Rank():
		return false, failure(call, hfi1.BadParameter, to)
	}
	if peer := e.library.fabric.libraries[to].endpoint; peer != e {
		s, size := &q.stats, buf.Len()
		s.TxNum++
		if e.sharesMemory(peer) {
			s.TxShmNum++
		}
		if messaging.Rendezvous(size, e.route(peer).EagerLimit, mode) {
			s.TxRndvNum++
			s.TxRndvBytes += uint64(size)
		} else {
			s.TxEagerNum++
			s.TxEagerBytes += uint64(size)
		}
	}
	return q.Endpoint.Send(id, to, tag, buf, mode)
}

func (q *queue) Recv(id host.RequestID, tag, mask host.Tag, buf host.Buffer) error {
	if code := q.refusal(buf); code != 0 {
		return failure("psm2_mq_irecv2", code, host.NoPeer)
	}
	return q.Endpoint.Recv(id, tag, mask, buf)
}

func (q *queue) Poll(c *host.Completion) (bool, error) {
	if q.owner.closed() {
		return false, failure("psm2_mq_ipeek2", hfi1.Closed, host.NoPeer)
	}
	return q.Endpoint.Poll(c)
}

func (q *queue) Stats() hfi1.Stats { return q.stats }

func (f *Fabric) arrived(rank, from int, size int64, expected bool) {
	if rank == from {
		return
	}
	e, sender := f.libraries[rank].endpoint, f.libraries[from].endpoint
	s := &e.queue.stats
	if e.sharesMemory(sender) {
		s.RxShmNum++
	}
	if expected {
		s.RxUserNum++
		s.RxUserBytes += uint64(size)
		return
	}
	s.RxSysNum++
	s.RxSysBytes += uint64(size)
	if !messaging.Rendezvous(size, sender.route(e).EagerLimit, host.Standard) {
		s.RxSysbufNum++
		s.RxSysbufBytes += uint64(size)
	}
}
