package emu

import (
	"encoding/binary"
	"fmt"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// datagram is a packet that no longer depends on its sender.
type datagram struct {
	to            *port
	header        [verbs.GRHSize]byte
	payload       []byte
	wc            verbs.WC // as the receiver will see it
	opcode        verbs.Opcode
	destQPN, qkey uint32
	solicited     bool
	posted        sim.Time
}

// ownQKey, in a request's Q_Key, asks for that of the sending pair.
const ownQKey = 1 << 31

// sendDatagram sends the payload in hand. The request completes once the adapter has
// read it, whatever becomes of it then.
func (q *qp) sendDatagram(r *request, at sim.Time) {
	f, h := q.fabric, r.ah
	fl := q.newFlight(r)
	if fl.packet == nil {
		fl.packet = new(datagram)
	}
	d := fl.packet
	*d = datagram{
		to: h.to, payload: resize(&d.payload, int(r.length)), opcode: r.opcode, destQPN: r.destQPN, qkey: r.qkey,
		solicited: r.flags&verbs.SendSolicited != 0, posted: r.posted,
		wc: verbs.WC{Opcode: verbs.WCRecv, ByteLen: verbs.GRHSize + r.length, SrcQP: q.num},
	}
	f.to = append(f.to[:0], pieceOf(d.payload))
	fault := f.move()
	switch {
	case fault != nil:
		r.verdict, q.unsent = failed(verbs.LocProtErr, fault.cause()), r
		f.flights.Put(0, fl)
		return
	case h.to == nil:
		q.cause = h.broken
		f.flights.Put(0, fl)
	default:
		q.address(d, r)
		f.launch(fl, (*mail)(fl), q, model.Transfer{From: q.from.id, To: h.to.id, Bytes: int64(r.length), Stream: q.stream}, at)
	}
	if r.begun = true; r.flags&verbs.SendSignaled == 0 {
		r.verdict.kind = finished
		return
	}
	q.context.library.node.At(at+2*q.context.device.spec.Latency, (*departure)(q.newFlight(r)))
}

// address fills in what a datagram's headers tell its receiver.
func (q *qp) address(d *datagram, r *request) {
	if d.qkey&ownQKey != 0 {
		d.qkey = q.attr.QKey
	}
	if r.hasImm() {
		d.wc.Flags, d.wc.Imm = verbs.WCWithImm, r.imm
	}
	if !q.from.ethernet() {
		d.wc.SLID = q.fabric.plan.lid(q.from.id, q.from.spec)
	}
	if r.ah.attr.Global {
		d.wc.Flags |= verbs.WCWithGRH
		r.ah.writeHeader(&d.header, r.length)
	}
}

// writeHeader writes a GRH or, for RoCE v2 over IPv4, an IPv4 header in its second half.
func (h *ah) writeHeader(header *[verbs.GRHSize]byte, payload uint32) {
	const (
		transport = 12 + 8 + 4 // BTH, DETH, ICRC
		udpHeader = 8
		protoUDP  = 17
		protoIB   = 0x1b
	)
	a := &h.attr
	length, protocol := uint16(payload+3)&^3+transport, byte(protoIB)
	if h.source.Type == verbs.GIDTypeRoCEv2 {
		length, protocol = length+udpHeader, protoUDP
	}
	if protocol != protoUDP || !h.source.GID.Addr().Is4() {
		binary.BigEndian.PutUint32(header[:], 6<<28|uint32(a.TrafficClass)<<20|a.FlowLabel&0xfffff)
		binary.BigEndian.PutUint16(header[4:], length)
		header[6], header[7] = protocol, a.HopLimit
		copy(header[8:], h.source.GID[:])
		copy(header[24:], a.DGID[:])
		return
	}
	ip := header[20:]
	ip[0], ip[1], ip[6], ip[8], ip[9] = 0x45, a.TrafficClass, 0x40, a.HopLimit, protocol
	binary.BigEndian.PutUint16(ip[2:], length+uint16(len(ip)))
	copy(ip[12:], h.source.GID[12:])
	copy(ip[16:], a.DGID[12:])
	var sum uint32
	for i := 0; i < len(ip); i += 2 {
		sum += uint32(binary.BigEndian.Uint16(ip[i:]))
	}
	sum = sum&0xffff + sum>>16
	binary.BigEndian.PutUint16(ip[10:], ^uint16(sum+sum>>16))
}

// departure is the event at which a datagram's request completes.
type departure flight

func (d *departure) Fire(*sim.Partition) {
	if q, r := (*flight)(d).land(&d.sender.fabric.counters.Delivered); r != nil {
		r.verdict.kind = finished
		q.advance()
	}
}

// mail is a datagram on the wire.
type mail flight

func (m *mail) Drop(_ *sim.Partition, cause string) {
	q, _ := (*flight)(m).land(&m.sender.fabric.counters.Dropped)
	q.noteDiscard(cause)
}

func (m *mail) Deliver(*sim.Partition) {
	m.sender.noteDiscard(m.packet.deliver(m.sender))
	(*flight)(m).land(&m.sender.fabric.counters.Delivered)
}

// noteDiscard keeps why the pair's latest lost datagram was lost, unless it has worse to tell.
func (q *qp) noteDiscard(cause string) {
	if cause != "" && q.attr.State == verbs.QPRTS {
		q.cause = cause
	}
}

// deliver puts the datagram into a receive, or says why it is discarded.
func (d *datagram) deliver(sender *qp) string {
	q, why := d.to.listener(d.destQPN, true)
	if q == nil {
		return why
	}
	f := q.fabric
	used, ready := q.nextReceive(f.now())
	switch {
	case len(d.payload) > int(d.to.spec.MTU):
		return fmt.Sprintf("a datagram of %d bytes exceeds the MTU of %v", len(d.payload), d.to)
	case d.qkey != q.attr.QKey:
		d.to.qkeyViolations++
		return fmt.Sprintf("%v has the Q_Key %#x, not %#x", q, q.attr.QKey, d.qkey)
	case !ready:
		f.counters.NotReady++
		return fmt.Sprintf("%v has no receive posted", q)
	case lengthOf(used.spans) < uint64(d.wc.ByteLen):
		return fmt.Sprintf("the receive of %v has no room for %d bytes and a GRH", q, len(d.payload))
	}
	f.from = append(f.from[:0], pieceOf(d.header[:]), pieceOf(d.payload))
	o, status := q.takeSend(used, d.wc.ByteLen)
	d.wc.Status = status
	q.completeReceive(used, d.wc, d.solicited)
	if o.fatal {
		q.enterError(o.cause)
	} else {
		f.observe(sender, q, d.opcode, uint32(len(d.payload)), d.posted)
	}
	return o.cause
}
