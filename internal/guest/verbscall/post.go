package verbscall

import (
	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
)

func (c *session) postSend(q *wire.SendList, r *wire.Posted) error {
	const known = verbs.SendFence | verbs.SendSignaled | verbs.SendSolicited | verbs.SendInline
	_, qp, err := find[verbs.QP](c, q.QP)
	if err != nil {
		return err
	}
	c.sends = c.sends[:0]
	for _, request := range q.Requests {
		wr := request.SendWR
		wr.Flags &= known
		_, wr.AH, _ = find[verbs.AH](c, request.AH)
		if wr.Opcode == verbs.OpBindMW {
			_, wr.Bind.MW, _ = find[verbs.MW](c, request.MW)
			_, wr.Bind.MR, _ = find[verbs.MR](c, request.MR)
		}
		c.sends = append(c.sends, wr)
	}
	if q.Whole {
		if err := emu.ValidateSends(qp, c.sends); err != nil {
			return err
		}
	}
	r.Taken, err = qp.PostSend(c.sends)
	return err
}

// receiver is a queue pair or a shared receive queue.
type receiver interface {
	PostRecv([]verbs.RecvWR) (int, error)
	Close() error
}

func (c *session) postRecv(q *wire.RecvList, r *wire.Posted) error {
	_, queue, err := find[receiver](c, q.Queue)
	if err == nil {
		r.Taken, err = queue.PostRecv(q.Requests)
	}
	return err
}
