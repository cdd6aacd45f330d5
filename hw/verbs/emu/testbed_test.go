package emu_test

import (
	"context"
	"strings"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// tester is what testing.T and rapid.T have in common.
type tester interface {
	Helper()
	Cleanup(func())
	Errorf(string, ...any)
	Fatal(...any)
}

// testbed is a machine whose kernel the test itself advances.
type testbed struct {
	tester
	machine *model.Machine
	fabric  *emu.Fabric
}

func newTestbed(t tester, preset string, edits ...func(*model.Cluster)) *testbed {
	return newTestbedWith(t, model.Config{}, preset, edits...)
}

func newTestbedWith(t tester, config model.Config, preset string, edits ...func(*model.Cluster)) *testbed {
	cluster, _ := model.Preset(preset)
	cluster.Nodes = 2
	for _, edit := range edits {
		edit(&cluster)
	}
	machine, err := model.New(&cluster, config)
	if err != nil {
		t.Fatal(err)
	}
	fabric, err := emu.New(machine)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fabric.Close)
	return &testbed{tester: t, machine: machine, fabric: fabric}
}

func (b *testbed) now() sim.Time { return b.machine.Kernel.Partition(0).Now() }

func (b *testbed) at(t sim.Time, do func()) {
	b.machine.Node(0).At(t, sim.HandlerFunc(func(*sim.Partition) { do() }))
}

func (b *testbed) pass(d sim.Time) {
	end := b.now() + d
	b.at(end, func() {})
	if err := b.machine.Kernel.RunUntil(context.Background(), end); err != nil {
		b.Fatal(err)
	}
}

// run goes on until no event is left.
func (b *testbed) run() {
	if err := b.machine.Kernel.Run(context.Background()); err != nil {
		b.Fatal(err)
	}
}

const us = sim.Microsecond

// made returns what a call made, for calls that a test depends on.
func made[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// onNode1 changes the adapter of node 1 alone.
func onNode1(edit func(*model.AdapterSpec)) func(*model.Cluster) {
	return func(c *model.Cluster) {
		adapter := c.NewAdapter(c.Node.Adapters[0].Name)
		edit(&adapter)
		override := model.Override{NodeSpec: c.Node}
		override.Adapters = []model.AdapterSpec{adapter}
		override.Nodes = model.Set{{First: 1, Last: 1}}
		c.Overrides = append(c.Overrides, override)
	}
}

// process is one end of a connection.
type process struct {
	bed     *testbed
	core    *model.Core
	port    model.PortID
	library *emu.Library
	context verbs.Context
	pd      verbs.PD
	cq      verbs.CQ
	qp      verbs.QP
	mr      verbs.MR
	peer    *process
	// unreliable says that qp is UC.
	unreliable bool
	// completed is when the latest completion came.
	completed sim.Time
	notices   []emu.Notice
}

func (b *testbed) process(node, cqEntries int) *process {
	n := b.machine.Node(node)
	p := &process{bed: b, core: new(n.Core(0)), port: n.Port(0), notices: make([]emu.Notice, 0, 16)}
	p.library = b.fabric.Attach(emu.Owner{Core: p.core, Notify: func(notice emu.Notice) {
		if notice.CQ != nil {
			p.completed = n.Partition().Now()
		}
		if len(p.notices) < cap(p.notices) {
			p.notices = append(p.notices, notice)
		}
	}})
	p.context = made(p.library.Open(n.Spec().Adapters[0].Name))
	p.pd, p.cq = made(p.context.AllocPD()), made(p.context.CreateCQ(cqEntries, nil, 0))
	p.mr = made(p.pd.AllocMR(64<<20, verbs.AccessAll))
	p.qp = made(p.pd.CreateQP(p.shape()))
	return p
}

func (p *process) shape() verbs.QPInit {
	return verbs.QPInit{Type: verbs.RC, SendCQ: p.cq, RecvCQ: p.cq, Cap: verbs.QPCap{MaxSendWR: 100, MaxRecvWR: 100, MaxInlineData: 64}}
}

// tuning changes how a process connects.
type tuning func(p *process, attr *verbs.QPAttr)

const ackTimeout = 4096 * sim.Nanosecond << 5 // 131 µs

// connect takes the pair through RESET to RTS, with three retries of ackTimeout.
func (p *process) connect(peer *process, tunings ...tuning) {
	p.peer = peer
	link := made(peer.context.QueryPort(1))
	attr := verbs.QPAttr{
		Port: 1, Access: verbs.AccessAll, PathMTU: verbs.MTU4096, DestQPN: peer.qp.Num(), RQPSN: 1<<24 - 3, SQPSN: 1<<24 - 3,
		MaxRdAtomic: 4, MaxDestRdAtomic: 4, MinRNRTimer: 1, Timeout: 5, RetryCount: 3, RNRRetry: 7,
		AH: verbs.AHAttr{Port: 1, DLID: link.LID, Global: link.LinkLayer == verbs.LinkEthernet, DGID: made(peer.context.QueryGID(1, 0)).GID},
	}
	for _, tune := range tunings {
		tune(p, &attr)
	}
	masks := []verbs.QPMask{verbs.MaskState, verbs.MaskRCInit, verbs.MaskRCRTR, verbs.MaskRCRTS}
	if p.unreliable {
		masks[2], masks[3] = verbs.MaskUCRTR, verbs.MaskUCRTS
	}
	for state, mask := range masks {
		attr.State = verbs.QPState(state)
		made(0, p.qp.Modify(attr, mask))
	}
}

// pair connects a process on node 0 to one on node 1.
func (b *testbed) pair(tunings ...tuning) (*process, *process) {
	x, y := b.process(0, 255), b.process(1, 255)
	x.connect(y, tunings...)
	y.connect(x, tunings...)
	return x, y
}

// request returns a signalled request on the first n bytes at both ends.
func (p *process) request(op verbs.Opcode, n int) verbs.SendWR {
	return verbs.SendWR{
		Opcode: op, Flags: verbs.SendSignaled, SGEs: []verbs.SGE{verbs.Span(p.mr, 0, n)},
		RemoteAddr: p.peer.mr.Addr(), RKey: p.peer.mr.RKey(), CompareAdd: 1,
	}
}

func (p *process) post(wrs ...verbs.SendWR) { made(p.qp.PostSend(wrs)) }

func (p *process) receive(n int) {
	made(p.qp.PostRecv([]verbs.RecvWR{{SGEs: []verbs.SGE{verbs.Span(p.mr, 0, n)}}}))
}

func (p *process) poll() []verbs.WC {
	completions := make([]verbs.WC, 255)
	n, _ := p.cq.Poll(completions)
	return completions[:n]
}

// expect runs the machine to its end, then checks the statuses and events ("!") that
// the process has been given, and that its pair's cause holds some words.
func (p *process) expect(want string, cause ...string) {
	p.bed.Helper()
	p.bed.run()
	var got []string
	for _, c := range p.poll() {
		got = append(got, c.Status.String())
	}
	for e, ok := p.context.NextEvent(); ok; e, ok = p.context.NextEvent() {
		got = append(got, "!"+e.Type.String())
	}
	if text := strings.Join(got, " "); text != want {
		p.bed.Errorf("got %q, want %q; the cause is %q", text, want, p.qp.Cause())
	}
	p.bed.mentions(p.qp.Cause(), cause...)
}

func (b *testbed) mentions(text string, parts ...string) {
	b.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.Errorf("%q lacks %q", text, part)
		}
	}
}

// between checks that t is from low to low+slack.
func (b *testbed) between(t, low, slack sim.Time) {
	b.Helper()
	if t < low || t > low+slack {
		b.Errorf("at %v, want %v to %v", t, low, low+slack)
	}
}

const cutCause = "link leaf1:7 down since 40 µs"

// cut takes a process's port down for a while, or for good if until is 0.
func (p *process) cut(from, until sim.Time) {
	b := p.bed
	var cut *model.Impairment
	b.at(from, func() {
		cut = b.machine.CutPort(p.port, cutCause)
		b.fabric.SetPortState(p.port, model.PortDown)
	})
	if until != 0 {
		b.at(until, func() {
			b.machine.Repair(cut)
			b.fabric.SetPortState(p.port, model.PortActive)
		})
	}
}
