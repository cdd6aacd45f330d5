package direct

import (
	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// nak is the receiver's word that a later message has come without this one.
type nak struct {
	message model.Message
	gap     *attempt
}

// An ack or a NAK has this size, and this bit in the name of its stream.
const replySize, replyStream = 4, 1 << 62

func (s *stream) report(p *sim.Partition, gap *attempt) {
	n, back := &nak{gap: gap}, gap.back(replySize)
	s.receiver.host.Core.Node().Send(&n.message, n, &back, p.Now())
}

func (n *nak) Deliver(p *sim.Partition) {
	p.Alone(func(p *sim.Partition) { n.gap.goBack(p, false) })
}

// Drop leaves the loss to the timer.
func (*nak) Drop(*sim.Partition, string) {}

// reread is the request that a reader repeats when its stripe has not come. It may be lost in turn.
type reread attempt

func (a *attempt) askAgain(at sim.Time) {
	back := a.back(messaging.HeaderSize)
	a.stream.receiver.host.Core.Node().Send(&a.message, (*reread)(a), &back, at)
}

func (r *reread) Deliver(p *sim.Partition) {
	if !r.superseded {
		(*attempt)(r).launch(p.Now())
	}
}

func (r *reread) Drop(p *sim.Partition, cause string) { (*attempt)(r).Drop(p, cause) }

// back returns a transfer against the attempt's direction.
func (a *attempt) back(bytes int64) model.Transfer {
	tr := &a.transfer
	return model.Transfer{From: tr.To, To: tr.From, Bytes: bytes, MTU: tr.MTU, Stream: tr.Stream | replyStream}
}
