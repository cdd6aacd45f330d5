package verbstest

import "github.com/simrun/simrun/hw/verbs"

const accessRefused = "A[REM_ACCESS_ERR] B[WR_FLUSH_ERR !QP_ACCESS_ERR] ERR/ERR"

// refused posts a request on fresh connections, with a receive waiting at B, and
// checks that B's memory is left alone.
func (f *fixture) refused(observation string, wr verbs.SendWR, hardware string) {
	f.Helper()
	f.a.bringTo(verbs.QPRTS)
	f.b.bringTo(verbs.QPRTS)
	f.b.receive(1, 8)
	f.a.post(wr)
	f.settle(observation, hardware)
	f.holds(observation+": target untouched", zeroed(f.b.memory))
}

func withKey(wr verbs.SendWR, rkey uint32) verbs.SendWR {
	wr.RKey = rkey
	return wr
}

func atOffset(wr verbs.SendWR, off int) verbs.SendWR {
	wr.RemoteAddr += uint64(off)
	return wr
}

func faultCases() []testCase {
	return []testCase{
		{16, "receive too small", func(f *fixture) {
			a, b := f.create(shape{})
			for _, message := range []struct {
				name string
				size int
			}{{"one packet", 100}, {"several packets", 3000}} {
				a.bringTo(verbs.QPRTS)
				b.bringTo(verbs.QPRTS)
				b.receive(2, message.size-1)
				a.post(a.request(verbs.OpSend, message.size))
				f.settle(message.name, "A[REM_INV_REQ_ERR] B[LOC_LEN_ERR WR_FLUSH_ERR] ERR/ERR")
				f.holds(message.name+": no overrun", zeroed(b.memory[message.size-1:]))
			}
		}},
		{17, "unknown lkey on a send", func(f *fixture) {
			a, b := f.connect(shape{})
			b.receive(2, 8)
			bad := unsignalled(a.request(verbs.OpSend, 8))
			bad.SGEs[0].LKey = junkKey
			a.post(bad, a.request(verbs.OpSend, 8))
			f.settle("outcome", "A[LOC_PROT_ERR WR_FLUSH_ERR] B[] ERR/RTS")
		}},
		{18, "local protection", func(f *fixture) {
			a, _ := f.create(shape{})
			send := a.request(verbs.OpSend, 8)
			send.SGEs = a.span(memorySize-7, 8)
			f.refused("send past the region", send, "A[LOC_PROT_ERR] B[] ERR/RTS")
			read := a.request(verbs.OpRead, 8)
			read.SGEs[0].LKey = a.register(a.memory, 0).LKey()
			f.refused("read into a read-only region", read, "A[LOC_PROT_ERR] B[] ERR/RTS")
			f.holds("region untouched", !zeroed(a.memory[:8]))
		}},
		{19, "unknown lkey on a receive", func(f *fixture) {
			a, b := f.connect(shape{})
			sges := b.span(0, 8)
			sges[0].LKey = junkKey
			must(b.tryReceive(sges)).orFail(f)
			a.post(a.request(verbs.OpSend, 8))
			f.settle("outcome", "A[REM_OP_ERR] B[LOC_PROT_ERR] ERR/ERR")
		}},
		{20, "wrong rkey", func(f *fixture) {
			a, b := f.create(shape{})
			f.refused("write", withKey(a.request(verbs.OpWrite, 8), junkKey), accessRefused)
			f.refused("read", withKey(a.request(verbs.OpRead, 8), junkKey), accessRefused)
			other := keep(f, must(keep(f, must(b.context.AllocPD())).RegMR(b.memory, verbs.AccessAll)))
			f.refused("another domain", withKey(a.request(verbs.OpWrite, 8), other.RKey()), accessRefused)
			for _, event := range b.events {
				f.holds("the event names the pair", event.QP == b.qp)
			}
		}},
		{21, "region without remote write", func(f *fixture) {
			a, b := f.create(shape{})
			target := b.register(b.memory, verbs.AccessAll&^verbs.AccessRemoteWrite)
			f.refused("outcome", withKey(a.request(verbs.OpWrite, 8), target.RKey()), accessRefused)
		}},
		{22, "pair without remote write", func(f *fixture) {
			a, _ := f.create(shape{tune: func(attr *verbs.QPAttr) { attr.Access &^= verbs.AccessRemoteWrite }})
			f.refused("outcome", a.request(verbs.OpWrite, 8), "A[REM_INV_REQ_ERR] B[WR_FLUSH_ERR !QP_REQ_ERR] ERR/ERR")
		}},
		{23, "past the remote region", func(f *fixture) {
			a, _ := f.create(shape{})
			f.refused("write", atOffset(a.request(verbs.OpWrite, 4096), memorySize-4095), accessRefused)
			f.refused("read", atOffset(a.request(verbs.OpRead, 4096), memorySize-4095), accessRefused)
		}},
		{24, "deregistered target", func(f *fixture) {
			a, b := f.create(shape{})
			target := must(b.pd.RegMR(b.memory, verbs.AccessAll)).orFail(f)
			wr := withKey(a.request(verbs.OpWrite, 8), target.RKey())
			f.ok(target.Close())
			b.register(b.memory, verbs.AccessAll) // must not revive the key
			f.refused("outcome", wr, accessRefused)
		}},
		{26, "malformed atomic", func(f *fixture) {
			a, b := f.connect(shape{})
			wr := atOffset(a.request(verbs.OpFetchAdd, 8), 4)
			wr.CompareAdd = 1
			f.see("misaligned post", a.try(wr), "1 ok")
			f.settle("misaligned", "A[REM_INV_REQ_ERR] B[!QP_ACCESS_ERR] ERR/ERR")
			f.holds("target untouched", zeroed(b.memory))

			// Devices differ in how they refuse a result of the wrong size.
			a.bringTo(verbs.QPRTS)
			b.bringTo(verbs.QPRTS)
			refused := a.try(a.request(verbs.OpFetchAdd, 4)) != "1 ok"
			f.Pass(10 * quiet)
			f.holds("4-byte result refused", refused || a.state() == "ERR")
		}},
	}
}
