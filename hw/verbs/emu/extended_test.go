package emu_test

import (
	"slices"
	"testing"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
)

func TestUCLosesMessagesButKeepsTheirOrder(t *testing.T) {
	const sends = 60
	b := newTestbed(t, "ib-edr", unequalSpines)
	x, y := b.process(0, 255), b.process(1, 255)
	for _, p := range []*process{x, y} {
		shape := p.shape()
		shape.Type, p.unreliable = verbs.UC, true
		p.qp = made(p.pd.CreateQP(shape))
	}
	x.connect(y)
	y.connect(x)
	y.cut(5*us, 7*us)
	for i := range sends {
		wr := x.request(verbs.OpSendImm, []int{4096, 4096, 8}[i%3])
		wr.Imm = uint32(i)
		y.receive(4096)
		x.post(wr)
	}
	b.run()
	sent, got := x.poll(), y.poll()
	if len(sent) != sends || slices.ContainsFunc(sent, func(c verbs.WC) bool { return c.Status != verbs.Success }) {
		t.Errorf("the sender got %v", sent)
	}
	if len(got) < sends/2 || len(got) == sends || !slices.IsSortedFunc(got, func(a, b verbs.WC) int { return int(a.Imm) - int(b.Imm) }) {
		t.Errorf("the receiver got %v", got)
	}
	b.mentions(x.qp.Cause(), cutCause)
}

func TestXRCPairOutlivesAllButItsLastProcess(t *testing.T) {
	b := newTestbed(t, "ib-edr")
	x := b.process(0, 255)
	maker := b.process(1, 255)
	other := b.process(1, 255)
	open := func(p *process) verbs.XRCD {
		return made(p.context.(verbs.ContextEx).OpenXRCD(verbs.XRCDInit{File: "shared", Create: true}))
	}
	shape, domain := x.shape(), open(other)
	shape.Type = verbs.XRCSend
	x.qp, maker.qp = made(x.pd.CreateQP(shape)), made(open(maker).CreateQP())
	made(domain.OpenQP(maker.qp.Num()))
	queue := made(domain.CreateSRQ(other.pd, other.cq, verbs.SRQAttr{MaxWR: 1}))
	x.connect(maker)
	maker.connect(x)
	wr := x.request(verbs.OpSend, 0)
	wr.RemoteSRQN = queue.Num()

	maker.library.Kill("the maker was killed")
	x.post(wr)
	x.expect("", "for ever")
	made(queue.PostRecv(make([]verbs.RecvWR, 1)))
	x.expect("SUCCESS")
	other.expect("SUCCESS")

	x.post(wr)
	x.expect("", "for ever")
	other.library.Kill("the other was killed")
	x.expect("RETRY_EXC_ERR", "the other was killed")
}

func TestBufferThatChangesTooSoonIsReported(t *testing.T) {
	const size = 1 << 16
	for name, c := range map[string]struct {
		before func(x, y *process) // the change
		want   int
	}{
		"at once":              {func(*process, *process) {}, 1},
		"after it has arrived": {func(x, _ *process) { x.bed.run() }, 1},
		"after its completion": {func(x, _ *process) { x.expect("SUCCESS") }, 0},
		"after an answer": {func(x, y *process) {
			x.bed.run()
			y.post(y.request(verbs.OpWrite, 8))
			x.bed.run()
		}, 0},
	} {
		b := newTestbed(t, "ib-edr")
		x, y := b.process(0, 255), b.process(1, 255)
		var reports int
		x.context = made(b.fabric.Attach(emu.Owner{Core: x.core, Misuse: func(string) { reports++ }}).Open("mlx5_0"))
		x.pd, x.cq = made(x.context.AllocPD()), made(x.context.CreateCQ(8, nil, 0))
		x.mr, x.qp = made(x.pd.AllocMR(size, verbs.AccessAll)), made(x.pd.CreateQP(x.shape()))
		x.connect(y)
		y.connect(x)
		x.post(x.request(verbs.OpWrite, size))
		c.before(x, y)
		x.mr.Bytes()[size/3]++
		b.run()
		x.poll()
		if reports != c.want {
			t.Errorf("%s: %d reports", name, reports)
		}
	}
}
