package emu

import (
	"errors"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
)

// ErrGone is for a [Memory] whose process is dying. A peer's request then goes unanswered,
// as it will once the process's library has been killed.
var ErrGone = errors.New("its process has ended")

// Pending reports whether the queue, channel or context of a notice still has something
// to take. A queue that has overrun always has: its error.
func (n Notice) Pending() bool {
	if q, ok := n.CQ.(*cq); ok {
		return q.entries.len() > 0 || q.overrun
	}
	if h, ok := n.Channel.(*channel); ok {
		return h.events.len() > 0
	}
	c, ok := n.Context.(*context)
	return ok && c.events.len() > 0
}

// ValidateSends returns an error unless PostSend on an emulated pair would take all the requests.
func ValidateSends(pair verbs.QP, wrs []verbs.SendWR) error {
	const op = "ibv_wr_complete"
	q, ok := pair.(*qp)
	if !ok || q.closed() {
		return errClosed(op)
	}
	for i := range wrs {
		if errno, cause := q.validate(&wrs[i]); errno != 0 {
			return &verbs.Error{Op: op, Errno: errno, Cause: cause}
		}
	}
	if free := uint64(q.granted.MaxSendWR) - (q.serial - q.freed); uint64(len(wrs)) > free {
		return refuse(op, syscall.ENOMEM, "%d requests, and the send queue has room for %d", len(wrs), free)
	}
	return nil
}
