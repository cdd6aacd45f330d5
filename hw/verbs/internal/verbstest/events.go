package verbstest

import (
	"time"

	"github.com/simrun/simrun/hw/verbs"
)

// notifications counts the events on an end's channel, after waiting for one if one is due.
func (e *end) notifications(due bool) int {
	if due {
		e.f.ok(e.channel.Wait(patience))
	}
	e.f.ok(e.channel.Wait(time.Millisecond))
	count := 0
	for cq, ok := e.channel.Next(); ok; cq, ok = e.channel.Next() {
		e.f.holds("the event names the queue", cq == e.cq)
		count++
	}
	return count
}

// deliver sends a message from A to a receive of B's, and takes both completions.
func (f *fixture) deliver(flags verbs.SendFlags) {
	f.Helper()
	f.b.receive(1, 8)
	wr := f.a.request(verbs.OpSend, 8)
	wr.Flags |= flags
	f.a.post(wr)
	f.settle("delivery", "A[SUCCESS] B[SUCCESS] RTS/RTS")
}

func eventCases() []testCase {
	return []testCase{
		{15, "CQ overrun", func(f *fixture) {
			a, _ := f.connect(shape{cqEntries: 3})
			for range 6 {
				a.post(a.request(verbs.OpWrite, 8))
			}
			f.Pass(10 * quiet)
			f.settle("outcome", "A[SUCCESS SUCCESS SUCCESS unusable !CQ_ERR !QP_FATAL] B[] ERR/RTS")
			f.holds("the event names the queue", len(a.events) > 0 && a.events[0].CQ == a.cq)
		}},
		{42, "SRQ limit", func(f *fixture) {
			a, b := f.connect(shape{shared: true})
			b.receive(4, 8)
			f.ok(b.srq.SetLimit(3))
			f.see("armed", must(b.srq.Query()).orFail(f).Limit, "3")
			a.post(a.request(verbs.OpSend, 8))
			f.settle("three remain", "A[SUCCESS] B[SUCCESS] RTS/RTS")
			a.post(a.request(verbs.OpSend, 8))
			f.settle("two remain", "A[SUCCESS] B[SUCCESS !SRQ_LIMIT_REACHED] RTS/RTS")
			f.holds("the event names the queue", len(b.events) > 0 && b.events[0].SRQ == b.srq)
			f.see("disarmed", must(b.srq.Query()).orFail(f).Limit, "0")
			a.post(a.request(verbs.OpSend, 8))
			f.settle("one remains", "A[SUCCESS] B[SUCCESS] RTS/RTS")
		}},
		{43, "SRQ in use", func(f *fixture) {
			_, b := f.connect(shape{shared: true})
			f.see("receive on the pair", posted(b.qp.PostRecv([]verbs.RecvWR{{SGEs: b.span(0, 8)}})), "0 EINVAL")
			f.see("destroy", errno(b.srq.Close()), "EBUSY")
		}},
		{44, "pair on an SRQ fails", func(f *fixture) {
			_, b := f.connect(shape{shared: true})
			b.receive(2, 8)
			b.step(verbs.QPError)
			f.settle("outcome", "A[] B[!QP_LAST_WQE_REACHED] RTS/ERR")
		}},
		{51, "notification", func(f *fixture) {
			a, b := f.connect(shape{})
			f.deliver(0)
			f.see("unarmed", b.notifications(false), "0")
			f.ok(b.cq.Notify(false))
			f.deliver(0)
			f.deliver(0)
			f.see("armed once", b.notifications(true), "1")

			b.receive(1, 8)
			a.post(a.request(verbs.OpSend, 8))
			f.Pass(10 * quiet)
			f.ok(b.cq.Notify(false))
			f.see("already queued", b.notifications(false), "1")
		}},
		{52, "solicited notification", func(f *fixture) {
			_, b := f.connect(shape{})
			f.ok(b.cq.Notify(true))
			f.deliver(0)
			f.see("plain", b.notifications(false), "0")
			f.deliver(verbs.SendSolicited)
			f.see("solicited", b.notifications(true), "1")
			f.ok(b.cq.Notify(true))
			b.receive(1, 8)
			b.step(verbs.QPError)
			f.settle("flush", "A[] B[WR_FLUSH_ERR] RTS/ERR")
			f.see("failed", b.notifications(true), "1")
		}},
		{53, "first packet in RTR", func(f *fixture) {
			a, b := f.create(shape{})
			a.bringTo(verbs.QPRTS)
			b.bringTo(verbs.QPRTR)
			b.receive(2, 8)
			a.post(a.request(verbs.OpSend, 8))
			f.settle("first", "A[SUCCESS] B[SUCCESS !COMM_EST] RTS/RTR")
			a.post(a.request(verbs.OpSend, 8))
			f.settle("second", "A[SUCCESS] B[SUCCESS] RTS/RTR")
		}},
	}
}
