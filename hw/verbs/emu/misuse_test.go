package emu_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/sim"
)

// Calls in any order, with any arguments, never crash the emulation or leave it ticking,
// and touch no memory outside the regions.
func TestMisuseIsHarmless(t *testing.T) {
	const guard, size = 64, 6000
	rapid.Check(t, func(t *rapid.T) {
		b := newTestbed(t, "ib-edr")
		ends := []*process{b.process(0, 15), b.process(rapid.IntRange(0, 1).Draw(t, "node"), 15)}
		if rapid.IntRange(0, 4).Draw(t, "alone") == 0 {
			ends[1] = ends[0]
		}
		service := rapid.SampledFrom([]verbs.QPType{verbs.RC, verbs.RC, verbs.UC, verbs.UD}).Draw(t, "service")
		memory, queues, windows := map[*process][]byte{}, map[*process]verbs.SRQ{}, map[*process]verbs.MW{}
		for _, p := range ends {
			memory[p] = make([]byte, guard+size+guard)
			for i := range size {
				memory[p][guard+i] = 0xff
			}
			p.mr = made(p.pd.RegMR(memory[p][guard:][:size], verbs.AccessAll|verbs.AccessMWBind))
			windows[p] = made(p.pd.(verbs.PDEx).AllocMW(verbs.MWType(rapid.IntRange(1, 2).Draw(t, "window"))))
			shape := p.shape()
			shape.Type = service
			if rapid.Bool().Draw(t, "shared") {
				shape.SRQ = made(p.pd.CreateSRQ(verbs.SRQAttr{MaxWR: 4}))
			}
			p.qp = made(p.pd.CreateQP(shape))
			queues[p] = shape.SRQ
		}
		ends[0].peer, ends[1].peer = ends[1], ends[0]
		attrs, handles := map[*process]verbs.QPAttr{}, map[*process]verbs.AH{}
		for _, p := range ends {
			path := verbs.AHAttr{Port: 1, DLID: made(p.peer.context.QueryPort(1)).LID}
			handles[p] = made(p.pd.CreateAH(path))
			attrs[p] = verbs.QPAttr{
				Port: 1, Access: verbs.AccessAll, PathMTU: verbs.MTU1024, DestQPN: p.peer.qp.Num(), AH: path,
				MaxRdAtomic: 2, MaxDestRdAtomic: 2, MinRNRTimer: 1, Timeout: 1, RetryCount: 1,
				RNRRetry: rapid.SampledFrom([]uint8{1, 7}).Draw(t, "RNR retries"),
			}
		}
		start := func(p *process) {
			masks := []verbs.QPMask{verbs.MaskState, verbs.MaskRCInit, verbs.MaskRCRTR, verbs.MaskRCRTS}
			if service == verbs.UD {
				masks = []verbs.QPMask{verbs.MaskState, verbs.MaskUDInit, verbs.MaskUDRTR, verbs.MaskUDRTS}
			}
			if service == verbs.UC {
				masks[2], masks[3] = verbs.MaskUCRTR, verbs.MaskUCRTS
			}
			for state, mask := range masks {
				attr := attrs[p]
				attr.State = verbs.QPState(state)
				_ = p.qp.Modify(attr, mask)
			}
		}
		start(ends[0])
		start(ends[1])

		span := func(p *process) verbs.SGE {
			return verbs.Span(p.mr, rapid.SampledFrom([]int{0, 0, 0, 0, 0, 8, 8, -8, size - 4}).Draw(t, "offset"),
				rapid.SampledFrom([]int{8, 8, 8, 8, 0, 100, 100, 4000, size, 1 << 31}).Draw(t, "length"))
		}
		for range 60 {
			p := ends[rapid.IntRange(0, 1).Draw(t, "end")]
			switch call := rapid.IntRange(0, 99).Draw(t, "call"); {
			case call < 35:
				_, _ = p.qp.PostSend([]verbs.SendWR{{
					Opcode: verbs.Opcode(rapid.IntRange(-1, 10).Draw(t, "opcode")), Flags: verbs.SendFlags(rapid.IntRange(0, 15).Draw(t, "flags")),
					SGEs: []verbs.SGE{span(p)}, Inline: []byte{1}, RemoteAddr: span(p.peer).Addr, CompareAdd: 1,
					RKey: rapid.SampledFrom([]uint32{p.peer.mr.RKey(), p.peer.mr.RKey(), windows[p].RKey(), windows[p.peer].RKey()}).Draw(t, "key"),
					Bind: verbs.Bind{MW: windows[p], MR: p.mr, Addr: span(p).Addr, Length: uint64(span(p).Length), Access: verbs.AccessAll},
					AH:   handles[p], RemoteQPN: p.peer.qp.Num(),
				}})
			case call < 50:
				wrs := []verbs.RecvWR{{SGEs: []verbs.SGE{span(p)}}}
				_, _ = p.qp.PostRecv(wrs)
				if queues[p] != nil {
					_, _ = queues[p].PostRecv(wrs)
				}
			case call < 70:
				b.pass(sim.Time(rapid.IntRange(1, 3000).Draw(t, "ns")) * sim.Nanosecond)
			case call < 77:
				p.poll()
			case call < 85:
				attr := attrs[p]
				attr.State = verbs.QPState(rapid.IntRange(3, 7).Draw(t, "state"))
				attr.AH.DLID = 99
				_ = p.qp.Modify(attr, verbs.MaskState)
				_ = p.qp.Modify(attr, rapid.SampledFrom([]verbs.QPMask{0, verbs.MaskAH, verbs.MaskPort, verbs.MaskRCRTS}).Draw(t, "mask"))
			case call < 93:
				start(p)
				start(p.peer)
			case call < 97:
				p.cut(b.now(), b.now()+us)
			default:
				_ = rapid.SampledFrom([]func() error{p.mr.Close, p.qp.Close, p.cq.Close, p.pd.Close, p.context.Close, handles[p].Close, windows[p].Close}).Draw(t, "close")()
			}
		}
		b.run()
		b.fabric.Close()
		for _, p := range ends {
			if m := memory[p]; [guard]byte(m) != [guard]byte{} || [guard]byte(m[guard+size:]) != [guard]byte{} || p.library.Locked() != 0 {
				t.Fatalf("memory outside the region changed, or %d bytes are still locked", p.library.Locked())
			}
		}
		if c := b.fabric.Counters(); c.Sent != c.Delivered+c.Dropped {
			t.Fatalf("%+v", c)
		}
	})
}
