package verbstest

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/simrun/simrun/hw/verbs"
)

func limitCases() []testCase {
	return []testCase{
		{6, "queue full", func(f *fixture) {
			a, _ := f.connect(shape{})
			n, err := a.qp.PostSend(slices.Repeat([]verbs.SendWR{a.request(verbs.OpSend, 8)}, 100))
			f.see("sends beyond the capacity", posted(n-a.qp.Cap().MaxSendWR, err), "0 ENOMEM")
			n, err = a.qp.PostRecv(slices.Repeat([]verbs.RecvWR{{SGEs: a.span(0, 8)}}, 100))
			f.see("receives beyond the capacity", posted(n-a.qp.Cap().MaxRecvWR, err), "0 ENOMEM")
		}},
		{7, "completions never polled", func(f *fixture) {
			a, _ := f.connect(shape{})
			f.see("writes", a.fill(50, verbs.SendSignaled), "full at the capacity")
			var one [1]verbs.WC
			f.see("poll", posted(a.cq.Poll(one[:])), "1 ok")
			f.see("after the poll", a.try(a.request(verbs.OpWrite, 8)), "1 ok")
		}},
		{37, "never signalled", func(f *fixture) {
			a, _ := f.connect(shape{})
			f.see("writes", a.fill(200, 0), "full at the capacity")
			f.settle("outcome", "A[] B[] RTS/RTS")
		}},
		{8, "too many elements", func(f *fixture) {
			a, _ := f.connect(shape{})
			f.see("send", a.try(a.tooWide()), "0 EINVAL")
			f.see("receive", posted(a.tryReceive(slices.Repeat(a.span(0, 8), a.qp.Cap().MaxRecvSGE+1))), "0 EINVAL")
			f.settle("outcome", "A[] B[] RTS/RTS")
		}},
		{9, "chain with a bad request", func(f *fixture) {
			a, _ := f.connect(shape{})
			f.see("post", a.try(a.request(verbs.OpWrite, 8), a.tooWide(), a.request(verbs.OpWrite, 8)), "1 EINVAL")
			f.settle("outcome", "A[SUCCESS] B[] RTS/RTS")
			f.see("completed", a.completion(0).ID, "1")
		}},
		{10, "inline too long", func(f *fixture) {
			a, b := f.connect(shape{})
			b.receive(1, memorySize)
			outcome := a.try(a.inline(a.qp.Cap().MaxInlineData + 1))
			f.holds("refused", outcome == "0 EINVAL" || outcome == "0 ENOMEM") // providers differ
			f.settle("outcome", "A[] B[] RTS/RTS")
		}},
		{11, "inline needs no key", func(f *fixture) {
			a, b := f.connect(shape{})
			wr := a.inline(a.qp.Cap().MaxInlineData)
			a.post(wr)
			clear(wr.Inline)
			b.receive(1, memorySize)
			f.settle("outcome", "A[SUCCESS] B[SUCCESS] RTS/RTS")
			f.holds("data as it was posted", bytes.Equal(b.memory[:b.completion(0).ByteLen], a.memory[:len(wr.Inline)]))
		}},
		{12, "CQ size", func(f *fixture) {
			a, _ := f.create(shape{})
			f.see("above max_cqe", tried(a.context.CreateCQ(a.device.MaxCQE+1, nil, 0)), "EINVAL")
			f.see("empty", tried(a.context.CreateCQ(0, nil, 0)), "EINVAL")
			f.see("no such vector", tried(a.context.CreateCQ(1, nil, a.device.CompVectors)), "EINVAL")
			var sizes []int
			for _, asked := range []int{1, 4, 100} {
				sizes = append(sizes, keep(f, must(a.context.CreateCQ(asked, nil, 0))).Size())
			}
			f.see("rounded up", sizes, "[1 7 127]")
		}},
		{13, "QP size", func(f *fixture) {
			a, _ := f.create(shape{})
			create := func(c verbs.QPCap) string {
				init := a.init()
				init.Cap = c
				return tried(a.pd.CreateQP(init))
			}
			f.see("above max_qp_wr", create(verbs.QPCap{MaxSendWR: a.device.MaxQPWR + 1}), "EINVAL")
			f.see("above max_sge", create(verbs.QPCap{MaxSendWR: 1, MaxSendSGE: a.device.MaxSGE + 1}), "EINVAL")
			f.see("huge inline", create(verbs.QPCap{MaxSendWR: 1, MaxInlineData: 1 << 20}), "EINVAL")
			f.see("within the limits", create(verbs.QPCap{MaxSendWR: 1, MaxSendSGE: a.device.MaxSGE, MaxInlineData: 128}), "ok")
		}},
		{14, "registration", func(f *fixture) {
			a, _ := f.create(shape{})
			f.see("remote write alone", tried(a.pd.RegMR(a.memory, verbs.AccessRemoteWrite)), "EINVAL")
			f.see("remote atomic alone", tried(a.pd.RegMR(a.memory, verbs.AccessRemoteAtomic)), "EINVAL")
			f.see("no bytes", tried(a.pd.RegMR(a.memory[:0], verbs.AccessLocalWrite)), "ok")
			f.holds("one key", a.mr.LKey() == a.mr.RKey())
			mapped := keep(f, must(a.pd.AllocMR(5000, verbs.AccessAll)))
			f.holds("mapped zeros", len(mapped.Bytes()) == 5000 && zeroed(mapped.Bytes()) && mapped.Addr() == verbs.Address(mapped.Bytes()))
		}},
	}
}

// fill posts up to count writes, leaving each time to finish, and never polls.
func (e *end) fill(count int, flags verbs.SendFlags) string {
	for taken := range count {
		wr := e.request(verbs.OpWrite, 8)
		wr.Flags = flags
		outcome := e.try(wr)
		if outcome == "0 ENOMEM" && taken == e.qp.Cap().MaxSendWR {
			return "full at the capacity"
		} else if outcome != "1 ok" {
			return fmt.Sprint(outcome, " after ", taken)
		}
		e.f.Pass(time.Millisecond)
	}
	return "all accepted"
}

func (e *end) tooWide() verbs.SendWR {
	wr := e.request(verbs.OpWrite, 8)
	wr.SGEs = slices.Repeat(wr.SGEs, e.qp.Cap().MaxSendSGE+1)
	return wr
}

func (e *end) inline(n int) verbs.SendWR {
	wr := e.request(verbs.OpSend, n)
	wr.SGEs[0].LKey = junkKey
	wr.Flags |= verbs.SendInline
	wr.Inline = bytes.Clone(e.memory[:n])
	return wr
}
