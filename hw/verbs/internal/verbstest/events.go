package verbstest

import (
	"time"

	"github.com/simrun/simrun/hw/verbs"
)

// notifications counts the events on an end's channel, after waiting for one if one is due.
func (e *end) notifications(due bool) int {
	if due {
		e.r.ok(e.channel.Wait(patience))
	}
	e.r.ok(e.channel.Wait(time.Millisecond))
	count := 0
	for cq, ok := e.channel.Next(); ok; cq, ok = e.channel.Next() {
		e.r.holds("the event names the queue", cq == e.cq)
		count++
	}
	return count
}

// deliver sends a message from A to a receive of B's, and takes both completions.
func (r *rig) deliver(flags verbs.SendFlags) {
	r.Helper()
	r.b.receive(1, 8)
	wr := r.a.request(verbs.OpSend, 8)
	wr.Flags |= flags
	r.a.post(wr)
	r.settle("delivery", "A[SUCCESS] B[SUCCESS] RTS/RTS")
}

func eventCases() []testCase {
	return []testCase{
		{15, "CQ overrun", func(r *rig) {
			a, _ := r.connect(shape{cqEntries: 3})
			for range 6 {
				a.post(a.request(verbs.OpWrite, 8))
			}
			r.Pass(10 * quiet)
			r.settle("outcome", "A[SUCCESS SUCCESS SUCCESS unusable !CQ_ERR !QP_FATAL] B[] ERR/RTS")
			r.holds("the event names the queue", len(a.events) > 0 && a.events[0].CQ == a.cq)
		}},
		{42, "SRQ limit", func(r *rig) {
			a, b := r.connect(shape{shared: true})
			b.receive(4, 8)
			r.ok(b.srq.SetLimit(3))
			r.see("armed", must(b.srq.Query()).orFail(r).Limit, "3")
			a.post(a.request(verbs.OpSend, 8))
			r.settle("three remain", "A[SUCCESS] B[SUCCESS] RTS/RTS")
			a.post(a.request(verbs.OpSend, 8))
			r.settle("two remain", "A[SUCCESS] B[SUCCESS !SRQ_LIMIT_REACHED] RTS/RTS")
			r.holds("the event names the queue", len(b.events) > 0 && b.events[0].SRQ == b.srq)
			r.see("disarmed", must(b.srq.Query()).orFail(r).Limit, "0")
			a.post(a.request(verbs.OpSend, 8))
			r.settle("one remains", "A[SUCCESS] B[SUCCESS] RTS/RTS")
		}},
		{43, "SRQ in use", func(r *rig) {
			_, b := r.connect(shape{shared: true})
			r.see("receive on the pair", posted(b.qp.PostRecv([]verbs.RecvWR{{SGEs: b.span(0, 8)}})), "0 EINVAL")
			r.see("destroy", errno(b.srq.Close()), "EBUSY")
		}},
		{44, "pair on an SRQ fails", func(r *rig) {
			_, b := r.connect(shape{shared: true})
			b.receive(2, 8)
			b.step(verbs.QPError)
			r.settle("outcome", "A[] B[!QP_LAST_WQE_REACHED] RTS/ERR")
		}},
		{51, "notification", func(r *rig) {
			a, b := r.connect(shape{})
			r.deliver(0)
			r.see("unarmed", b.notifications(false), "0")
			r.ok(b.cq.Notify(false))
			r.deliver(0)
			r.deliver(0)
			r.see("armed once", b.notifications(true), "1")

			b.receive(1, 8)
			a.post(a.request(verbs.OpSend, 8))
			r.Pass(10 * quiet)
			r.ok(b.cq.Notify(false))
			r.see("already queued", b.notifications(false), "0")
		}},
		{52, "solicited notification", func(r *rig) {
			_, b := r.connect(shape{})
			r.ok(b.cq.Notify(true))
			r.deliver(0)
			r.see("plain", b.notifications(false), "0")
			r.deliver(verbs.SendSolicited)
			r.see("solicited", b.notifications(true), "1")
			r.ok(b.cq.Notify(true))
			b.receive(1, 8)
			b.step(verbs.QPError)
			r.settle("flush", "A[] B[WR_FLUSH_ERR] RTS/ERR")
			r.see("failed", b.notifications(true), "1")
		}},
		{53, "first packet in RTR", func(r *rig) {
			a, b := r.create(shape{})
			a.bringTo(verbs.QPRTS)
			b.bringTo(verbs.QPRTR)
			b.receive(2, 8)
			a.post(a.request(verbs.OpSend, 8))
			r.settle("first", "A[SUCCESS] B[SUCCESS !COMM_EST] RTS/RTR")
			a.post(a.request(verbs.OpSend, 8))
			r.settle("second", "A[SUCCESS] B[SUCCESS] RTS/RTR")
		}},
	}
}
