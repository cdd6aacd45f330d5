package verbstest

import (
	"bytes"

	"github.com/simrun/simrun/hw/verbs"
)

// datagram returns a signalled send of n bytes from A to B, with a GRH.
func (r *rig) datagram(n int) verbs.SendWR {
	path := r.a.attr.AH
	path.Global = true
	wr := r.a.request(verbs.OpSend, n)
	wr.AH, wr.RemoteQPN, wr.RemoteQKey = keep(r, must(r.a.pd.CreateAH(path))), r.b.qp.Num(), qkey
	return wr
}

func datagramCases() []testCase {
	ud := shape{service: verbs.UD}
	return []testCase{
		{45, "datagram", func(r *rig) {
			a, b := r.connect(ud)
			for _, size := range []int{100, a.link.ActiveMTU.Bytes()} {
				b.receive(1, verbs.GRHSize+size)
				a.post(r.datagram(size))
				r.settle("outcome", "A[SUCCESS] B[SUCCESS] RTS/RTS")
				c := b.completion(0)
				r.holds("completion", int(c.ByteLen) == verbs.GRHSize+size && c.Flags&verbs.WCWithGRH != 0 && c.SrcQP == a.qp.Num())
				r.holds("payload", bytes.Equal(b.memory[verbs.GRHSize:c.ByteLen], a.memory[:size]))
				header, from, to := b.memory[:verbs.GRHSize], a.gid.GID[:], b.gid.GID[:]
				if a.gid.Type == verbs.GIDTypeRoCEv2 && a.gid.GID.Addr().Is4() {
					r.holds("IPv4 header", header[20] == 0x45 && bytes.Equal(header[32:36], from[12:]) && bytes.Equal(header[36:], to[12:]))
				} else {
					r.holds("GRH", header[0]>>4 == 6 && bytes.Equal(header[8:24], from) && bytes.Equal(header[24:], to))
				}
			}
		}},
		{46, "datagram above the MTU", func(r *rig) {
			a, b := r.connect(ud)
			b.receive(1, memorySize)
			a.post(r.datagram(a.link.ActiveMTU.Bytes() + 1))
			r.settle("outcome", "A[LOC_LEN_ERR] B[] SQE/RTS")
		}},
		{47, "no room for the GRH", func(r *rig) {
			a, b := r.connect(ud)
			b.receive(2, 100)
			a.post(r.datagram(100))
			r.settle("outcome", "A[SUCCESS] B[] RTS/RTS")
			a.post(r.datagram(60))
			r.settle("one that fits", "A[SUCCESS] B[SUCCESS] RTS/RTS")
		}},
		{48, "datagram dropped", func(r *rig) {
			a, b := r.connect(ud)
			a.post(r.datagram(8))
			r.settle("no receive", "A[SUCCESS] B[] RTS/RTS")
			b.receive(1, 100)
			wr := r.datagram(8)
			wr.RemoteQKey++
			a.post(wr)
			r.settle("wrong Q_Key", "A[SUCCESS] B[] RTS/RTS")
			now := must(b.context.QueryPort(b.port.Number)).orFail(r)
			r.see("violations counted", now.QKeyViolations-b.link.QKeyViolations, "1")
		}},
		{49, "unknown lkey on a datagram", func(r *rig) {
			a, _ := r.connect(ud)
			wr := r.datagram(8)
			wr.SGEs[0].LKey = junkKey
			a.post(wr)
			r.settle("outcome", "A[LOC_PROT_ERR] B[] SQE/RTS")
		}},
	}
}
