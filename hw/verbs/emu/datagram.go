package emu

import (
	"encoding/binary"
	"fmt"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/sim"
)

// ownQKey, in a request's Q_Key, asks for that of the sending pair.
const ownQKey = 1 << 31

// emitDatagram sends the payload in hand, behind the room for a GRH. The request completes
// once the adapter has read it, whatever becomes of it then.
func (q *qp) emitDatagram(r *request, at sim.Time) verdict {
	n, h := q.node, r.ah
	pk := q.newPacket(r, h.to, r.destQPN)
	data := resize(&pk.data, verbs.GRHSize+int(r.length))
	n.to = append(n.to[:0], pieceOf(data[verbs.GRHSize:]))
	if fault := n.move(); fault != nil {
		n.discard(pk)
		return failed(verbs.LocProtErr, fault.cause())
	}
	q.address(pk, h)
	switch {
	case r.destQPN == verbs.McastQPN && h.attr.Global:
		q.multicast(pk, h)
	case h.to == nil:
		q.cause = h.broken
		n.discard(pk)
	default:
		n.send(pk, at)
	}
	r.begun = true
	if !r.signalled() {
		return succeeded()
	}
	n.At(at+2*q.context.device.spec.Latency, (*departure)(q.newPacket(r, nil, 0)))
	return verdict{}
}

// address fills in what a datagram's headers tell its receiver.
func (q *qp) address(pk *packet, h *ah) {
	if pk.qkey&ownQKey != 0 {
		pk.qkey = q.attr.QKey
	}
	wc, grh := &pk.received, (*[verbs.GRHSize]byte)(pk.data)
	*wc = verbs.WC{Opcode: verbs.WCRecv, ByteLen: verbs.GRHSize + pk.length, SrcQP: q.num}
	if pk.hasImm() {
		wc.Flags, wc.Imm = verbs.WCWithImm, pk.imm
	}
	if !q.from.ethernet() {
		wc.SLID = q.node.fabric.plan.lid(q.from.id, q.from.spec)
		wc.SL = h.attr.SL & 0xf
	} else if h.source.Type == verbs.GIDTypeRoCEv2 {
		// ConnectX gives the kind of header there, and UCX goes by it.
		const overIPv6, overIPv4 = 1, 2
		wc.SL = overIPv6
		if h.source.GID.Addr().Is4() {
			wc.SL = overIPv4
		}
	}
	clear(grh[:])
	if h.attr.Global {
		wc.Flags |= verbs.WCWithGRH
		h.writeHeader(grh, pk.length)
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
	ip[0] = 0x45 // version 4, and five words of header
	ip[1] = a.TrafficClass
	ip[6] = 0x40 // do not fragment
	ip[8] = a.HopLimit
	ip[9] = protocol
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
type departure packet

func (d *departure) Fire(*sim.Partition) {
	q := d.sender
	if r := q.outstanding(&d.ticket); r != nil {
		r.verdict = succeeded()
		q.advance()
	}
	q.node.discard((*packet)(d))
}

// noteDiscard keeps why the pair's latest lost message was lost, unless it has worse to tell.
func (q *qp) noteDiscard(cause string) {
	if cause != "" && q.attr.State == verbs.QPRTS {
		q.cause = cause
	}
}

func (q *qp) takeDatagram(pk *packet) {
	if why := q.receiveDatagram(pk); why != "" {
		q.node.report(pk, lostTo(why), q.node.now())
	} else {
		q.node.discard(pk)
	}
}

// receiveDatagram puts a datagram into a receive, or says why it is discarded.
func (q *qp) receiveDatagram(pk *packet) string {
	used, posted := q.nextReceive()
	wc := pk.received
	switch {
	case int(pk.length) > int(q.from.spec.MTU):
		return fmt.Sprintf("a datagram of %d bytes exceeds the MTU of %v", pk.length, q.from)
	case pk.qkey != q.attr.QKey:
		q.from.qkeyViolations++
		return fmt.Sprintf("%v has the Q_Key %#x, not %#x", q, q.attr.QKey, pk.qkey)
	case !posted:
		q.node.counters.NotReady++
		return fmt.Sprintf("%v has no receive posted", q)
	case lengthOf(used.spans) < uint64(wc.ByteLen):
		return fmt.Sprintf("the receive of %v has no room for %d bytes and a GRH", q, pk.length)
	}
	var o outcome
	o, wc.Status = q.takeSend(pk, used, wc.ByteLen)
	q.completeReceive(used, wc, pk.solicited())
	if o.fatal {
		q.enterError(o.cause)
	} else {
		q.observe(pk)
	}
	return o.cause
}
