package emu_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/topology"
	"github.com/simrun/simrun/sim"
)

// Whatever is lost and however late the receives come, a connection carries out a prefix
// of its requests, once each and in order; all of them unless it runs out of retries.
func TestRequestsRunOnceAndInOrder(t *testing.T) {
	const slot = 40_000
	rapid.Check(t, func(t *rapid.T) {
		b := newTestbed(t, "ib-edr")
		timeout := rapid.Uint8Range(1, 4).Draw(t, "timeout")
		reads := rapid.Uint8Range(1, 4).Draw(t, "reads")
		x, y := b.pair(func(_ *process, attr *verbs.QPAttr) {
			attr.Timeout = timeout
			attr.RetryCount = 7
			attr.MaxRdAtomic = reads
			attr.MaxDestRdAtomic = reads
		})
		var outages int
		for at := sim.Time(0); outages < 6 && rapid.Bool().Draw(t, "cut"); outages++ {
			from := at + sim.Time(rapid.IntRange(1, 8000).Draw(t, "up"))*sim.Nanosecond
			at = from + sim.Time(rapid.IntRange(1, 3000).Draw(t, "down"))*sim.Nanosecond
			[]*process{x, y}[outages%2].cut(from, at)
		}
		var executed []verbs.Opcode
		b.fabric.Observe = func(d emu.Delivery) { executed = append(executed, d.Opcode) }

		var (
			wrs              []verbs.SendWR
			opcodes          []verbs.Opcode
			signalled, taken []uint64
			posted, ready    sim.Time
		)
		random := rand.NewChaCha8([32]byte{})
		for i := range rapid.IntRange(1, 24).Draw(t, "requests") {
			op, off := verbs.Opcode(rapid.IntRange(0, int(verbs.OpFetchAdd)).Draw(t, "opcode")), (i+1)*slot
			size := rapid.SampledFrom([]int{0, 8, 300, 4096, slot}).Draw(t, "size")
			wr := x.request(op, 0)
			wr.ID = uint64(i)
			if op > verbs.OpRead {
				wr.Opcode, size = verbs.OpFetchAdd, 8 // all on the first word
			} else {
				wr.RemoteAddr += uint64(off)
			}
			wr.SGEs[0] = verbs.Span(x.mr, off, size)
			wr.Flags = verbs.SendFlags(rapid.IntRange(0, 3).Draw(t, "fence and signal"))
			for _, p := range []*process{x, y} {
				made(random.Read(p.mr.Bytes()[off : off+size]))
			}
			if wr.Flags&verbs.SendSignaled != 0 {
				signalled = append(signalled, wr.ID)
			}
			if op == verbs.OpWriteImm || op == verbs.OpSend || op == verbs.OpSendImm {
				taken = append(taken, wr.ID)
				ready += sim.Time(rapid.IntRange(0, 3).Draw(t, "late")*2)*us + 1
				b.at(ready, func() {
					made(y.qp.PostRecv([]verbs.RecvWR{{ID: wr.ID, SGEs: []verbs.SGE{verbs.Span(y.mr, off, slot)}}}))
				})
			}
			posted += sim.Time(rapid.IntRange(0, 2).Draw(t, "pause"))*us + 1
			b.at(posted, func() { x.post(wr) })
			wrs = append(wrs, wr)
			opcodes = append(opcodes, wr.Opcode)
		}
		b.run()

		// Each outage costs a retry at most, so six never use up seven.
		if !slices.Equal(executed, opcodes) {
			t.Fatalf("ran %v of %v: %s", executed, opcodes, x.qp.Cause())
		}
		for p, want := range map[*process][]uint64{x: signalled, y: taken} {
			if got := p.poll(); !slices.EqualFunc(got, want, func(c verbs.WC, id uint64) bool { return c.ID == id && c.Status == verbs.Success }) {
				t.Fatalf("completions %v, want %v", got, want)
			}
		}
		var adds uint64
		for i, wr := range wrs {
			span := func(p *process) []byte { return p.mr.Bytes()[(i+1)*slot:][:wr.SGEs[0].Length] }
			if wr.Opcode == verbs.OpFetchAdd {
				if old := binary.NativeEndian.Uint64(span(x)); old != adds {
					t.Fatalf("add %d found %d", adds, old)
				}
				adds++
			} else if !bytes.Equal(span(x), span(y)) {
				t.Fatalf("request %d left wrong data", i)
			}
		}
		if c, sum := b.fabric.Counters(), binary.NativeEndian.Uint64(y.mr.Bytes()); sum != adds || c.Sent != c.Delivered+c.Dropped {
			t.Fatalf("%d adds made %d; %+v", adds, sum, c)
		}
	})
}

func TestLostAcknowledgementIsNotRunAgain(t *testing.T) {
	b := newTestbed(t, "ib-edr")
	x, y := b.pair()
	b.fabric.Observe = func(emu.Delivery) {
		cut := b.machine.CutPort(y.port, cutCause)
		b.at(50*us, func() { b.machine.Repair(cut) })
	}
	x.post(x.request(verbs.OpFetchAdd, 8))
	x.expect("SUCCESS")
	b.between(x.completed, ackTimeout, 5*us)
	if old, sum := x.mr.Bytes()[0], y.mr.Bytes()[0]; old != 0 || sum != 1 {
		t.Errorf("found %d and left %d", old, sum)
	}
}

func TestGapIsMendedWithoutATimeout(t *testing.T) {
	b := newTestbed(t, "ib-edr")
	x, y := b.pair()
	y.cut(0, 5*us)
	x.post(x.request(verbs.OpWrite, 8))
	b.at(10*us, func() { x.post(x.request(verbs.OpWrite, 8)) })
	x.expect("SUCCESS SUCCESS")
	b.between(x.completed, 10*us, 5*us)
}

func TestRetriesTakeTheirTimeouts(t *testing.T) {
	for retries := range uint8(8) {
		b := newTestbed(t, "ib-edr")
		x, y := b.pair(func(_ *process, attr *verbs.QPAttr) { attr.RetryCount = retries })
		y.library.Kill("rank 1 was killed")
		x.post(x.request(verbs.OpWrite, 8))
		x.expect("RETRY_EXC_ERR", "rank 1 was killed")
		b.between(x.completed, sim.Time(retries+1)*ackTimeout, sim.Time(retries+1)*us)
	}
}

func TestEndlessWaitEndsWithThePeerOrThePath(t *testing.T) {
	for cause, end := range map[string]func(*process){
		"killed":    func(y *process) { y.library.Kill("killed") },
		"has no":    func(y *process) { made(0, y.qp.Close()) },
		"is in ERR": func(y *process) { made(0, y.qp.Modify(verbs.QPAttr{State: verbs.QPError}, verbs.MaskState)) },
		cutCause:    func(y *process) { y.cut(100*us, 0) },
	} {
		x, y := newTestbed(t, "ib-edr").pair()
		x.post(x.request(verbs.OpSend, 8))
		x.expect("", "for ever")
		end(y)
		x.expect("RETRY_EXC_ERR", cause)
	}
}

func TestMisconnectionIsNamed(t *testing.T) {
	for cause, mistake := range map[string]func(*verbs.QPAttr){
		"expects PSN":        func(attr *verbs.QPAttr) { attr.RQPSN++ },
		"is connected to QP": func(attr *verbs.QPAttr) { attr.DestQPN++ },
		"no port has LID 99": func(attr *verbs.QPAttr) { attr.AH.DLID = 99 },
	} {
		x, y := newTestbed(t, "ib-edr").pair()
		y.connect(x, func(_ *process, attr *verbs.QPAttr) { mistake(attr) })
		x.post(x.request(verbs.OpWrite, 8))
		x.expect("RETRY_EXC_ERR", cause)
	}
}

func TestNoTimeoutStalls(t *testing.T) {
	b := newTestbed(t, "ib-edr")
	x, y := b.pair(func(_ *process, attr *verbs.QPAttr) { attr.Timeout = 0 })
	y.cut(0, 0)
	x.post(x.request(verbs.OpWrite, 8))
	x.expect("")
	b.mentions(x.library.Waits()[0], "RDMA_WRITE", cutCause)
}

func TestReadsInFlightAreBounded(t *testing.T) {
	fourReads := func(ours, theirs uint8, flags verbs.SendFlags, want string) sim.Time {
		x, _ := newTestbed(t, "ib-edr").pair(func(_ *process, attr *verbs.QPAttr) { attr.MaxRdAtomic, attr.MaxDestRdAtomic = ours, theirs })
		wr := x.request(verbs.OpRead, 8)
		wr.Flags |= flags
		x.post(wr, wr, wr, wr)
		x.expect(want)
		return x.completed
	}
	const all = "SUCCESS SUCCESS SUCCESS SUCCESS"
	together := fourReads(4, 4, 0, all)
	singly := fourReads(1, 4, 0, all)
	fenced := fourReads(4, 4, verbs.SendFence, all)
	if singly < 7*together/2 || fenced != singly {
		t.Errorf("together %v, singly %v, fenced %v", together, singly, fenced)
	}
	fourReads(4, 2, 0, "SUCCESS SUCCESS REM_INV_REQ_ERR WR_FLUSH_ERR")
}

func TestDrainedQueueHoldsNewRequests(t *testing.T) {
	x, _ := newTestbed(t, "ib-edr").pair()
	x.post(x.request(verbs.OpWrite, 1<<20))
	made(0, x.qp.Modify(verbs.QPAttr{State: verbs.QPSQD, NotifyDrained: true}, verbs.MaskState|verbs.MaskNotifyDrained))
	x.post(x.request(verbs.OpWrite, 8))
	x.expect("SUCCESS !SQ_DRAINED")
	made(0, x.qp.Modify(verbs.QPAttr{State: verbs.QPRTS}, verbs.MaskState))
	x.expect("SUCCESS")
}

func TestWriteWithImmediateAndABadKeyFailsTheReceive(t *testing.T) {
	x, y := newTestbed(t, "ib-edr").pair()
	y.receive(0)
	wr := x.request(verbs.OpWriteImm, 8)
	wr.RKey++
	x.post(wr)
	x.expect("REM_ACCESS_ERR", "no region has the key")
	y.expect("LOC_ACCESS_ERR")
}

func TestLaterReplyStandsInForALostOne(t *testing.T) {
	for op, resent := range map[verbs.Opcode]int64{verbs.OpWrite: 0, verbs.OpRead: 2} {
		b := newTestbed(t, "ib-edr")
		x, y := b.pair()
		b.fabric.Observe = func(emu.Delivery) {
			b.fabric.Observe = nil
			cut := b.machine.CutPort(y.port, cutCause)
			b.at(5*us, func() { b.machine.Repair(cut) })
		}
		x.post(x.request(op, 8))
		b.at(10*us, func() { x.post(x.request(verbs.OpWrite, 8)) })
		x.expect("SUCCESS SUCCESS")
		if c := b.fabric.Counters(); c.Dropped == 0 || c.Timeouts != 0 || c.Resent != resent {
			t.Errorf("%v: %+v", op, c)
		}
	}
}

// unequalSpines has a long packet take the slow spine, and the short one behind it overtake on the fast one.
func unequalSpines(c *model.Cluster) {
	c.Topology = topology.Spec{
		Kind: "graph", Routing: "adaptive", Switches: []string{"left", "right", "fast", "slow"},
		Cables: []string{"left:2 fast:1 50Gb/s", "left:3 slow:1 50Gb/s", "right:2 fast:2", "right:3 slow:2 1Gb/s"},
		Hosts:  []topology.Host{{Name: "x", Ports: []string{"left:1"}}, {Name: "y", Ports: []string{"right:1"}}},
	}
}

func TestAdaptiveRoutingKeepsTheOrder(t *testing.T) {
	const sends = 60
	b := newTestbed(t, "ib-edr", unequalSpines)
	x, y := b.pair()
	for i := range sends {
		wr := x.request(verbs.OpSendImm, []int{4096, 4096, 8}[i%3])
		wr.Imm = uint32(i)
		y.receive(4096)
		x.post(wr)
	}
	b.run()
	got := y.poll()
	if len(got) != sends || !slices.IsSortedFunc(got, func(a, b verbs.WC) int { return int(a.Imm) - int(b.Imm) }) {
		t.Fatalf("got %v", got)
	}
	if c := b.fabric.Counters(); c.Resent != 0 || len(x.poll()) != sends {
		t.Errorf("%+v", c)
	}
}
