package verbscall

import (
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
)

// batch is room for the work requests or completions of one packet.
type batch struct {
	sends       []verbs.SendWR
	receives    []verbs.RecvWR
	spans       []verbs.SGE
	completions [mostPolled]verbs.WC
}

const spanSize = 3 * wordSize

func newBatch() batch { return batch{spans: make([]verbs.SGE, 0, packetSize/spanSize)} }

func (b *batch) readSpans(r *request) []verbs.SGE {
	count, first := r.word(), len(b.spans)
	if count > uint64(len(r.rest)/spanSize) {
		r.rest, r.short = nil, true
		return nil
	}
	for range count {
		b.spans = append(b.spans, verbs.SGE{Addr: r.word(), Length: r.uint32(), LKey: r.uint32()})
	}
	return b.spans[first:]
}

func (c *session) postSend(r *request) error {
	const known = verbs.SendFence | verbs.SendSignaled | verbs.SendSolicited | verbs.SendInline
	_, qp, ok := find[verbs.QP](c, r)
	whole := r.bool()
	for c.sends, c.spans = c.sends[:0], c.spans[:0]; len(r.rest) > 0; {
		wr := verbs.SendWR{ID: r.word(), Opcode: verbs.Opcode(r.int()), Flags: verbs.SendFlags(r.word()) & known, Imm: r.uint32()}
		_, wr.AH, _ = find[verbs.AH](c, r)
		// A datagram's destination takes the place of a target in memory.
		wr.RemoteAddr, wr.RKey, wr.CompareAdd, wr.Swap = r.word(), r.uint32(), r.word(), r.word()
		if wr.RemoteQPN, wr.RemoteQKey = uint32(wr.RemoteAddr), wr.RKey; wr.Flags&verbs.SendInline != 0 {
			wr.Inline = r.bytes()
		} else {
			wr.SGEs = c.readSpans(r)
		}
		c.sends = append(c.sends, wr)
	}
	err := r.check(ok)
	if err == nil && whole {
		err = emu.Vet(qp, c.sends)
	}
	if err != nil {
		return err
	}
	taken, err := qp.PostSend(c.sends)
	c.reply.ints(taken)
	return err
}

// receiver is a queue pair or a shared receive queue.
type receiver interface {
	PostRecv([]verbs.RecvWR) (int, error)
	Close() error
}

func (c *session) postRecv(r *request) error {
	_, queue, ok := find[receiver](c, r)
	for c.receives, c.spans = c.receives[:0], c.spans[:0]; len(r.rest) > 0; {
		c.receives = append(c.receives, verbs.RecvWR{ID: r.word(), SGEs: c.readSpans(r)})
	}
	if err := r.check(ok); err != nil {
		return err
	}
	taken, err := queue.PostRecv(c.receives)
	c.reply.ints(taken)
	return err
}
