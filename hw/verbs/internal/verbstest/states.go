package verbstest

import (
	"fmt"

	"github.com/simrun/simrun/hw/verbs"
)

func stateCases() []testCase {
	return []testCase{
		{1, "transitions", transitions},
		{2, "required attribute missing", func(f *fixture) {
			a, _ := f.create(shape{})
			for to := verbs.QPInitialized; to <= verbs.QPRTS; to++ {
				for bit, mask := verbs.MaskState, a.maskFor(to); bit <= mask; bit <<= 1 {
					if mask&bit != 0 {
						f.see(fmt.Sprintf("%v without %#x", to, bit), errno(a.modify(to, mask&^bit))+" "+a.state(), "EINVAL "+(to-1).String())
					}
				}
				a.step(to)
			}
		}},
		{3, "bad attribute", func(f *fixture) {
			a, _ := f.create(shape{})
			f.see("Q_Key on RC", errno(a.modify(verbs.QPInitialized, verbs.MaskRCInit|verbs.MaskQKey)), "EINVAL")
			a.attr.Port = a.device.Ports + 1
			f.see("no such port", errno(a.modify(verbs.QPInitialized, verbs.MaskRCInit))+" "+a.state(), "EINVAL RESET")
			a.attr.Port = a.port.Number
			a.step(verbs.QPInitialized)
			a.attr.AH.Global = false
			want := "ok RTR"
			if a.link.LinkLayer == verbs.LinkEthernet {
				want = "EINVAL INIT"
			}
			f.see("no GRH", errno(a.modify(verbs.QPRTR, verbs.MaskRCRTR))+" "+a.state(), want)
		}},
		{4, "send before RTS", func(f *fixture) {
			a, b := f.create(shape{})
			b.bringTo(verbs.QPRTS)
			b.receive(4, 8)
			for state := verbs.QPReset; state <= verbs.QPRTR; state++ {
				f.see("post in "+state.String(), a.try(a.request(verbs.OpSend, 8)), "0 EINVAL")
				a.step(state + 1)
			}
			a.post(a.request(verbs.OpSend, 8))
			f.settle("next send", "A[SUCCESS] B[SUCCESS] RTS/RTS")
		}},
		{5, "receive in RESET", func(f *fixture) {
			a, b := f.create(shape{tune: rnrRetry(0)})
			f.see("post", posted(b.tryReceive(b.span(0, 8))), "0 EINVAL")
			for state := verbs.QPInitialized; state <= verbs.QPRTS; state++ {
				a.step(state)
				b.step(state)
			}
			a.post(a.request(verbs.OpSend, 8))
			f.settle("not kept", "A[RNR_RETRY_EXC_ERR] B[] ERR/RTS")
		}},
		{32, "flush", func(f *fixture) {
			a, _ := f.connect(shape{})
			a.receive(2, 8)
			a.post(a.request(verbs.OpSend, 8), unsignalled(a.request(verbs.OpSend, 8)), a.request(verbs.OpSend, 8))
			f.settle("waiting", "A[] B[] RTS/RTS")
			a.step(verbs.QPError)
			f.settle("outcome", "A[WR_FLUSH_ERR WR_FLUSH_ERR WR_FLUSH_ERR WR_FLUSH_ERR WR_FLUSH_ERR] B[] ERR/RTS")
			f.see("sends", a.ids(1, firstReceive-1), "[1 2 3]")
			f.see("receives", a.ids(firstReceive, 2*firstReceive), "[1001 1002]")
		}},
		{33, "send in ERR", func(f *fixture) {
			a, _ := f.connect(shape{})
			a.step(verbs.QPError)
			a.post(a.request(verbs.OpSend, 8))
			f.settle("outcome", "A[WR_FLUSH_ERR] B[] ERR/RTS")
		}},
		{34, "receive in ERR", func(f *fixture) {
			a, _ := f.connect(shape{})
			a.step(verbs.QPError)
			f.Pass(quiet)
			a.receive(1, 8)
			f.settle("outcome", "A[WR_FLUSH_ERR] B[] ERR/RTS")
		}},
		{35, "reset or destroy with work queued", func(f *fixture) {
			a, b := f.connect(shape{})
			b.receive(1, 8)
			a.receive(1, 8)
			a.post(a.request(verbs.OpSend, 8), a.request(verbs.OpSend, 8))
			f.Pass(10 * quiet)
			a.step(verbs.QPReset)
			b.destroy()
			f.settle("outcome", "A[] B[] RESET/gone")
		}},
		{50, "destroy in use", func(f *fixture) {
			a, b := f.connect(shape{})
			f.see("CQ", errno(a.cq.Close()), "EBUSY")
			f.see("PD", errno(a.pd.Close()), "EBUSY")
			f.see("channel", errno(a.channel.Close()), "EBUSY")
			other := keep(f, must(a.context.AllocPD()))
			keep(f, must(other.RegMR(a.memory, 0)))
			f.see("PD with only a region", errno(other.Close()), "EBUSY")
			b.receive(1, 8)
			a.post(a.request(verbs.OpSend, 8))
			f.settle("afterwards", "A[SUCCESS] B[SUCCESS] RTS/RTS")
		}},
	}
}

func transitions(f *fixture) {
	a, _ := f.create(shape{})
	for _, row := range []struct {
		from     verbs.QPState
		accepted string
	}{
		{verbs.QPReset, "[RESET INIT]"},
		{verbs.QPInitialized, "[RESET INIT RTR ERR]"},
		{verbs.QPRTR, "[RESET RTS ERR]"},
		{verbs.QPRTS, "[RESET RTS SQD ERR]"},
		{verbs.QPSQD, "[RESET RTS SQD ERR]"},
		{verbs.QPError, "[RESET ERR]"},
	} {
		var accepted []verbs.QPState
		for to := verbs.QPReset; to <= verbs.QPError; to++ {
			a.bringTo(row.from)
			mask := a.maskFor(to)
			if to == verbs.QPRTS && row.from >= verbs.QPRTS {
				mask = verbs.MaskState
			}
			want := "EINVAL " + row.from.String()
			err := a.modify(to, mask)
			if err == nil {
				accepted = append(accepted, to)
				want = "ok " + to.String()
			}
			f.see(fmt.Sprint(row.from, " to ", to), errno(err)+" "+a.state(), want)
		}
		f.see("from "+row.from.String(), accepted, row.accepted)
	}
}
