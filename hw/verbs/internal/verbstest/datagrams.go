package verbstest

import (
	"bytes"

	"github.com/simrun/simrun/hw/verbs"
)

// datagram returns a signalled send of n bytes from A to B, with a GRH.
func (f *fixture) datagram(n int) verbs.SendWR {
	path := f.a.attr.AH
	path.Global = true
	wr := f.a.request(verbs.OpSend, n)
	wr.AH, wr.RemoteQPN, wr.RemoteQKey = keep(f, must(f.a.pd.CreateAH(path))), f.b.qp.Num(), qkey
	return wr
}

func datagramCases() []testCase {
	ud := shape{service: verbs.UD}
	return []testCase{
		{45, "datagram", func(f *fixture) {
			a, b := f.connect(ud)
			for _, size := range []int{100, a.link.ActiveMTU.Bytes()} {
				b.receive(1, verbs.GRHSize+size)
				a.post(f.datagram(size))
				f.settle("outcome", "A[SUCCESS] B[SUCCESS] RTS/RTS")
				c := b.completion(0)
				f.holds("completion", int(c.ByteLen) == verbs.GRHSize+size && c.Flags&verbs.WCWithGRH != 0 && c.SrcQP == a.qp.Num())
				f.holds("payload", bytes.Equal(b.memory[verbs.GRHSize:c.ByteLen], a.memory[:size]))
				header, from, to := b.memory[:verbs.GRHSize], a.gid.GID[:], b.gid.GID[:]
				if a.gid.Type == verbs.GIDTypeRoCEv2 && a.gid.GID.Addr().Is4() {
					f.holds("IPv4 header", header[20] == 0x45 && bytes.Equal(header[32:36], from[12:]) && bytes.Equal(header[36:], to[12:]))
				} else {
					f.holds("GRH", header[0]>>4 == 6 && bytes.Equal(header[8:24], from) && bytes.Equal(header[24:], to))
				}
			}
		}},
		{46, "datagram above the MTU", func(f *fixture) {
			a, b := f.connect(ud)
			b.receive(1, memorySize)
			a.post(f.datagram(a.link.ActiveMTU.Bytes() + 1))
			f.settle("outcome", "A[LOC_LEN_ERR] B[] SQE/RTS")
		}},
		{47, "no room for the GRH", func(f *fixture) {
			a, b := f.connect(ud)
			b.receive(2, 100)
			a.post(f.datagram(100))
			f.settle("outcome", "A[SUCCESS] B[] RTS/RTS")
			a.post(f.datagram(60))
			f.settle("one that fits", "A[SUCCESS] B[SUCCESS] RTS/RTS")
		}},
		{48, "datagram dropped", func(f *fixture) {
			a, b := f.connect(ud)
			a.post(f.datagram(8))
			f.settle("no receive", "A[SUCCESS] B[] RTS/RTS")
			b.receive(1, 100)
			wr := f.datagram(8)
			wr.RemoteQKey++
			a.post(wr)
			f.settle("wrong Q_Key", "A[SUCCESS] B[] RTS/RTS")
			now := must(b.context.QueryPort(b.port.Number)).orFail(f)
			f.see("violations counted", now.QKeyViolations-b.link.QKeyViolations, "1")
		}},
		{67, "write on a datagram pair", func(f *fixture) {
			a, _ := f.connect(ud)
			wr := f.datagram(8)
			wr.Opcode = verbs.OpWrite
			f.see("post", a.try(wr), "1 ok")
			f.settle("outcome", "A[LOC_QP_OP_ERR] B[] SQE/RTS")
		}},
		{49, "unknown lkey on a datagram", func(f *fixture) {
			a, _ := f.connect(ud)
			wr := f.datagram(8)
			wr.SGEs[0].LKey = junkKey
			a.post(wr)
			f.settle("outcome", "A[LOC_PROT_ERR] B[] SQE/RTS")
		}},
	}
}
