package verbstest

import (
	"cmp"

	"github.com/simrun/simrun/hw/verbs"
)

const (
	memorySize = 16 << 10
	depth      = 8
	qkey       = 0x11223344
	junkKey    = 0x7fbad0
	// firstReceive is the id of an end's first receive; its sends count from 1.
	firstReceive = 1001
)

// shape is how a case's ends differ from the usual.
type shape struct {
	service   verbs.QPType // RC if unset
	cqEntries int          // of A
	signalAll bool
	shared    bool // B receives through an SRQ
	// tune changes the attributes of both pairs before they are connected.
	tune func(*verbs.QPAttr)
}

// end is one side of a case. A's memory holds a pattern, and B's zeros.
type end struct {
	f       *fixture
	port    Port
	context verbs.Context
	device  verbs.DeviceAttr
	link    verbs.PortAttr
	gid     verbs.GIDEntry
	pd      verbs.PD
	channel verbs.Channel
	cq      verbs.CQ
	srq     verbs.SRQ
	qp      verbs.QP
	mr      verbs.MR
	memory  []byte
	service verbs.QPType
	attr    verbs.QPAttr

	sends, receives uint64
	completions     []verbs.WC
	events          []verbs.AsyncEvent
	broken          bool
}

// create makes both ends, in RESET.
func (f *fixture) create(s shape) (a, b *end) {
	f.a, f.b = f.newEnd(f.A, s, cmp.Or(s.cqEntries, 255), false), f.newEnd(f.B, s, 255, s.shared)
	for i := range f.a.memory {
		f.a.memory[i] = byte(1 + i%251)
	}
	f.a.aim(f.b, s)
	f.b.aim(f.a, s)
	return f.a, f.b
}

// connect makes both ends, in RTS.
func (f *fixture) connect(s shape) (a, b *end) {
	a, b = f.create(s)
	a.bringTo(verbs.QPRTS)
	b.bringTo(verbs.QPRTS)
	return a, b
}

func (f *fixture) newEnd(port Port, s shape, entries int, shared bool) *end {
	e := &end{f: f, port: port, service: cmp.Or(s.service, verbs.RC), memory: make([]byte, memorySize)}
	e.context = keep(f, must(port.Library.Open(port.Device)))
	e.device = must(e.context.QueryDevice()).orFail(f)
	e.link = must(e.context.QueryPort(port.Number)).orFail(f)
	e.gid = must(e.context.QueryGID(port.Number, port.GIDIndex)).orFail(f)
	e.pd = keep(f, must(e.context.AllocPD()))
	e.channel = keep(f, must(e.context.CreateChannel()))
	e.cq = keep(f, must(e.context.CreateCQ(entries, e.channel, 0)))
	e.mr = e.register(e.memory, verbs.AccessAll)
	if shared {
		e.srq = keep(f, must(e.pd.CreateSRQ(verbs.SRQAttr{MaxWR: depth, MaxSGE: 1})))
	}
	init := e.init()
	init.SignalAll = s.signalAll
	e.qp = keep(f, must(e.pd.CreateQP(init)))
	return e
}

func (e *end) init() verbs.QPInit {
	return verbs.QPInit{
		Type: e.service, SendCQ: e.cq, RecvCQ: e.cq, SRQ: e.srq,
		Cap: verbs.QPCap{MaxSendWR: depth, MaxRecvWR: depth, MaxSendSGE: 2, MaxRecvSGE: 2, MaxInlineData: 64},
	}
}

func (e *end) register(buf []byte, access verbs.Access) verbs.MR {
	return keep(e.f, must(e.pd.RegMR(buf, access)))
}

func (e *end) aim(peer *end, s shape) {
	e.attr = verbs.QPAttr{
		Port: e.port.Number, Access: verbs.AccessAll, QKey: qkey,
		PathMTU: verbs.MTU1024, DestQPN: peer.qp.Num(), RQPSN: 77, SQPSN: 77,
		MaxRdAtomic: 4, MaxDestRdAtomic: 4, MinRNRTimer: 12, Timeout: 14, RetryCount: 6, RNRRetry: 7,
		AH: verbs.AHAttr{
			Port: e.port.Number, DLID: peer.link.LID, Global: e.link.LinkLayer == verbs.LinkEthernet,
			DGID: peer.gid.GID, SGIDIndex: e.port.GIDIndex, HopLimit: 64,
		},
	}
	if s.tune != nil {
		s.tune(&e.attr)
	}
}

// maskFor returns what the usual step into a state requires.
func (e *end) maskFor(to verbs.QPState) verbs.QPMask {
	masks := [verbs.QPError + 1]verbs.QPMask{verbs.QPInitialized: verbs.MaskRCInit, verbs.QPRTR: verbs.MaskRCRTR, verbs.QPRTS: verbs.MaskRCRTS}
	switch e.service {
	case verbs.UD:
		masks = [...]verbs.QPMask{verbs.QPInitialized: verbs.MaskUDInit, verbs.QPRTS: verbs.MaskUDRTS, verbs.QPError: 0}
	case verbs.UC:
		masks[verbs.QPRTR], masks[verbs.QPRTS] = verbs.MaskUCRTR, verbs.MaskUCRTS
	default:
	}
	return masks[to] | verbs.MaskState
}

func (e *end) modify(to verbs.QPState, mask verbs.QPMask) error {
	attr := e.attr
	attr.State = to
	return e.qp.Modify(attr, mask)
}

func (e *end) step(to verbs.QPState) {
	e.f.Helper()
	e.f.ok(e.modify(to, e.maskFor(to)))
}

// bringTo takes the pair through RESET to a state.
func (e *end) bringTo(to verbs.QPState) {
	for state := verbs.QPReset; state <= min(to, verbs.QPRTS); state++ {
		e.step(state)
	}
	if to > verbs.QPRTS {
		e.step(to)
	}
}

func (e *end) destroy() {
	e.f.ok(e.qp.Close())
	e.qp = nil
}

func (e *end) span(off, n int) []verbs.SGE { return []verbs.SGE{verbs.Span(e.mr, off, n)} }

// request returns a signalled request on the first n bytes of both ends' memory.
func (e *end) request(op verbs.Opcode, n int) verbs.SendWR {
	peer := e.f.b
	if e == peer {
		peer = e.f.a
	}
	e.sends++
	return verbs.SendWR{
		ID: e.sends, Opcode: op, Flags: verbs.SendSignaled, SGEs: e.span(0, n),
		RemoteAddr: peer.mr.Addr(), RKey: peer.mr.RKey(),
	}
}

func unsignalled(wr verbs.SendWR) verbs.SendWR {
	wr.Flags &^= verbs.SendSignaled
	return wr
}

func (e *end) try(wrs ...verbs.SendWR) string { return posted(e.qp.PostSend(wrs)) }

func (e *end) post(wrs ...verbs.SendWR) {
	e.f.Helper()
	must(e.qp.PostSend(wrs)).orFail(e.f)
}

func (e *end) tryReceive(sges []verbs.SGE) (int, error) {
	wrs := []verbs.RecvWR{{ID: firstReceive + e.receives, SGEs: sges}}
	e.receives++
	if e.srq != nil {
		return e.srq.PostRecv(wrs)
	}
	return e.qp.PostRecv(wrs)
}

// receive posts count receives on the first n bytes of memory.
func (e *end) receive(count, n int) {
	e.f.Helper()
	for range count {
		must(e.tryReceive(e.span(0, n))).orFail(e.f)
	}
}
