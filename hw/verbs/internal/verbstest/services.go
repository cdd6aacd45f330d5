package verbstest

import (
	"bytes"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/simrun/simrun/hw/verbs"
)

func serviceCases() []testCase {
	uc := shape{service: verbs.UC}
	return []testCase{
		{59, "unreliable connection", func(f *fixture) {
			a, b := f.connect(uc)
			b.receive(1, 3000)
			a.post(a.request(verbs.OpSend, 3000), atOffset(a.request(verbs.OpWrite, 3000), 4096))
			f.settle("outcome", "A[SUCCESS SUCCESS] B[SUCCESS] RTS/RTS")
			f.holds("data", bytes.Equal(b.memory[:3000], a.memory[:3000]) && bytes.Equal(b.memory[4096:7096], a.memory[:3000]))
			f.see("read", a.try(a.request(verbs.OpRead, 8)), "0 EINVAL")
		}},
		{60, "unreliable connection drops", func(f *fixture) {
			a, b := f.connect(uc)
			a.post(a.request(verbs.OpSend, 8))
			f.settle("no receive", "A[SUCCESS] B[] RTS/RTS")
			a.post(withKey(a.request(verbs.OpWrite, 8), junkKey))
			f.settle("wrong rkey", "A[SUCCESS] B[] RTS/RTS")
			f.holds("target untouched", zeroed(b.memory))
			f.deliver(0)
			b.destroy()
			a.post(a.request(verbs.OpSend, 8))
			f.settle("peer destroyed", "A[SUCCESS] B[] RTS/gone")
		}},
		{61, "multicast", multicast},
		{62, "XRC", xrc},
		{63, "datagram's service level", func(f *fixture) {
			a, b := f.connect(shape{service: verbs.UD})
			a.attr.AH.SL = 5
			b.receive(1, 100)
			a.post(f.datagram(8))
			f.settle("outcome", "A[SUCCESS] B[SUCCESS] RTS/RTS")
			f.holds("level", b.completion(0).SL == 5 || a.link.LinkLayer == verbs.LinkEthernet) // where it takes a VLAN
		}},
	}
}

func multicast(f *fixture) {
	const lid = 0xc001
	group := verbs.GID(netip.MustParseAddr("ff0e::1:2").As16())
	a, b := f.connect(shape{service: verbs.UD})
	if a.gid.GID.Addr().Is4() {
		group = netip.MustParseAddr("239.1.2.3").As16()
	}
	a.attr.AH.DGID, a.attr.AH.DLID = group, lid
	members := []verbs.QPEx{a.qp.(verbs.QPEx), b.qp.(verbs.QPEx)}
	f.see("no group", errno(members[0].AttachMcast(b.gid.GID, lid)), "EINVAL")
	for _, member := range members {
		f.ok(member.AttachMcast(group, lid))
	}
	f.see("destroy", errno(b.qp.Close()), "EBUSY")
	send := func() {
		must(a.tryReceive(a.span(8000, 200))).orFail(f)
		b.receive(1, 200)
		wr := unsignalled(f.datagram(100))
		wr.RemoteQPN = verbs.McastQPN
		a.post(wr)
	}
	send()
	f.settle("both attached", "A[SUCCESS] B[SUCCESS] RTS/RTS")
	f.holds("payload", bytes.Equal(b.memory[verbs.GRHSize:][:100], a.memory[:100]))
	f.ok(members[1].DetachMcast(group, lid))
	send()
	f.settle("B detached", "A[SUCCESS] B[] RTS/RTS")
	f.see("detached twice", errno(members[1].DetachMcast(group, lid)), "EINVAL")
	f.ok(members[0].DetachMcast(group, lid))
}

// xrc has one connection reach two contexts of B's port, and outlive the hold of the one that made it.
func xrc(f *fixture) {
	a, b := f.create(shape{})
	init := verbs.XRCDInit{File: filepath.Join(f.TempDir(), "domain"), Create: true}
	f.ok(os.WriteFile(init.File, nil, 0o600))
	opened, err := b.context.(verbs.ContextEx).OpenXRCD(init)
	f.holds("advertised if it works", (b.device.Caps&verbs.CapXRC != 0) == (err == nil))
	if !f.supports("domain", err) {
		return
	}
	c := f.newEnd(f.B, shape{}, 255, false)
	domains := map[*end]verbs.XRCD{b: keep(f, must(opened, nil)), c: keep(f, must(c.context.(verbs.ContextEx).OpenXRCD(init)))}
	for e, domain := range domains {
		e.srq = keep(f, must(domain.CreateSRQ(e.pd, e.cq, verbs.SRQAttr{MaxWR: depth, MaxSGE: 1})))
		e.receive(2, 100)
	}
	a.service = verbs.XRCSend
	a.qp, b.qp = keep(f, must(a.pd.CreateQP(a.init()))), keep(f, must(domains[b].CreateQP()))
	c.qp = keep(f, must(domains[c].OpenQP(b.qp.Num())))
	a.aim(b, shape{})
	b.aim(a, shape{})
	a.bringTo(verbs.QPRTS)
	b.bringTo(verbs.QPRTS)
	f.see("domain in use", errno(domains[b].Close()), "EBUSY")
	send := func(op verbs.Opcode, n int) {
		wr := a.request(op, n)
		wr.RemoteSRQN = f.b.srq.(verbs.XRCSRQ).Num()
		a.post(wr)
	}
	send(verbs.OpSend, 50)
	f.settle("to the maker", "A[SUCCESS] B[SUCCESS] RTS/RTS")
	f.holds("the maker's data", bytes.Equal(b.memory[:50], a.memory[:50]) && zeroed(c.memory))

	b.destroy()
	f.b = c
	send(verbs.OpSend, 50)
	send(verbs.OpWrite, 3000)
	f.settle("to the other", "A[SUCCESS SUCCESS] B[SUCCESS] RTS/RTS")
	f.holds("the other's data", bytes.Equal(c.memory[:3000], a.memory[:3000]) && zeroed(b.memory[50:]))

	f.ok(c.srq.Close())
	send(verbs.OpSend, 8)
	f.settle("no such queue", "A[REM_INV_REQ_ERR] B[!QP_REQ_ERR] ERR/ERR")
}
