package verbstest

import "github.com/simrun/simrun/hw/verbs"

const accessRefused = "A[REM_ACCESS_ERR] B[WR_FLUSH_ERR !QP_ACCESS_ERR] ERR/ERR"

// refused posts a request on fresh connections, with a receive waiting at B, and
// checks that B's memory is left alone.
func (r *rig) refused(observation string, wr verbs.SendWR, hardware string) {
	r.Helper()
	r.a.bringTo(verbs.QPRTS)
	r.b.bringTo(verbs.QPRTS)
	r.b.receive(1, 8)
	r.a.post(wr)
	r.settle(observation, hardware)
	r.holds(observation+": target untouched", zeroed(r.b.memory))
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
		{16, "receive too small", func(r *rig) {
			a, b := r.create(shape{})
			for _, message := range []struct {
				name string
				size int
			}{{"one packet", 100}, {"several packets", 3000}} {
				a.bringTo(verbs.QPRTS)
				b.bringTo(verbs.QPRTS)
				b.receive(2, message.size-1)
				a.post(a.request(verbs.OpSend, message.size))
				r.settle(message.name, "A[REM_INV_REQ_ERR] B[LOC_LEN_ERR WR_FLUSH_ERR] ERR/ERR")
				r.holds(message.name+": no overrun", zeroed(b.memory[message.size-1:]))
			}
		}},
		{17, "unknown lkey on a send", func(r *rig) {
			a, b := r.connect(shape{})
			b.receive(2, 8)
			bad := unsignalled(a.request(verbs.OpSend, 8))
			bad.SGEs[0].LKey = junkKey
			a.post(bad, a.request(verbs.OpSend, 8))
			r.settle("outcome", "A[LOC_PROT_ERR WR_FLUSH_ERR] B[] ERR/RTS")
		}},
		{18, "local protection", func(r *rig) {
			a, _ := r.create(shape{})
			send := a.request(verbs.OpSend, 8)
			send.SGEs = a.span(memorySize-7, 8)
			r.refused("send past the region", send, "A[LOC_PROT_ERR] B[] ERR/RTS")
			read := a.request(verbs.OpRead, 8)
			read.SGEs[0].LKey = a.register(a.memory, 0).LKey()
			r.refused("read into a read-only region", read, "A[LOC_PROT_ERR] B[] ERR/RTS")
			r.holds("region untouched", !zeroed(a.memory[:8]))
		}},
		{19, "unknown lkey on a receive", func(r *rig) {
			a, b := r.connect(shape{})
			sges := b.span(0, 8)
			sges[0].LKey = junkKey
			must(b.tryReceive(sges)).orFail(r)
			a.post(a.request(verbs.OpSend, 8))
			r.settle("outcome", "A[REM_OP_ERR] B[LOC_PROT_ERR] ERR/ERR")
		}},
		{20, "wrong rkey", func(r *rig) {
			a, b := r.create(shape{})
			r.refused("write", withKey(a.request(verbs.OpWrite, 8), junkKey), accessRefused)
			r.refused("read", withKey(a.request(verbs.OpRead, 8), junkKey), accessRefused)
			other := keep(r, must(keep(r, must(b.context.AllocPD())).RegMR(b.memory, verbs.AccessAll)))
			r.refused("another domain", withKey(a.request(verbs.OpWrite, 8), other.RKey()), accessRefused)
			for _, event := range b.events {
				r.holds("the event names the pair", event.QP == b.qp)
			}
		}},
		{21, "region without remote write", func(r *rig) {
			a, b := r.create(shape{})
			target := b.register(b.memory, verbs.AccessAll&^verbs.AccessRemoteWrite)
			r.refused("outcome", withKey(a.request(verbs.OpWrite, 8), target.RKey()), accessRefused)
		}},
		{22, "pair without remote write", func(r *rig) {
			a, _ := r.create(shape{tune: func(attr *verbs.QPAttr) { attr.Access &^= verbs.AccessRemoteWrite }})
			r.refused("outcome", a.request(verbs.OpWrite, 8), "A[REM_INV_REQ_ERR] B[WR_FLUSH_ERR !QP_REQ_ERR] ERR/ERR")
		}},
		{23, "past the remote region", func(r *rig) {
			a, _ := r.create(shape{})
			r.refused("write", atOffset(a.request(verbs.OpWrite, 4096), memorySize-4095), accessRefused)
			r.refused("read", atOffset(a.request(verbs.OpRead, 4096), memorySize-4095), accessRefused)
		}},
		{24, "deregistered target", func(r *rig) {
			a, b := r.create(shape{})
			target := must(b.pd.RegMR(b.memory, verbs.AccessAll)).orFail(r)
			wr := withKey(a.request(verbs.OpWrite, 8), target.RKey())
			r.ok(target.Close())
			b.register(b.memory, verbs.AccessAll) // must not revive the key
			r.refused("outcome", wr, accessRefused)
		}},
		{26, "malformed atomic", func(r *rig) {
			a, b := r.connect(shape{})
			wr := atOffset(a.request(verbs.OpFetchAdd, 8), 4)
			wr.CompareAdd = 1
			r.see("misaligned post", a.try(wr), "1 ok")
			r.settle("misaligned", "A[REM_INV_REQ_ERR] B[!QP_ACCESS_ERR] ERR/ERR")
			r.holds("target untouched", zeroed(b.memory))

			// Devices differ in how they refuse a result of the wrong size.
			a.bringTo(verbs.QPRTS)
			b.bringTo(verbs.QPRTS)
			refused := a.try(a.request(verbs.OpFetchAdd, 4)) != "1 ok"
			r.Pass(10 * quiet)
			r.holds("4-byte result refused", refused || a.state() == "ERR")
		}},
	}
}
