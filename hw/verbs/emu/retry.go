package emu

import (
	"fmt"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/sim"
)

// endlessRNR is the RNR retry count that never runs out.
const endlessRNR = 7

// rnrDelay decodes a min_rnr_timer: 10, 20, 30, 40, 60, 80, 120 µs and so on, with 0 as the last.
func rnrDelay(code uint8) sim.Time {
	const unit = 10 * sim.Microsecond
	switch code {
	case 0:
		code = 32
	case 1:
		return unit
	}
	return sim.Time(2+code%2) * unit << (code/2 - 1)
}

func (q *qp) renewRetries() { q.retries, q.rnrRetries = q.attr.RetryCount, q.attr.RNRRetry }

// awaitTimeout starts the acknowledgement timer, which hardware would have had running.
func (q *qp) awaitTimeout() {
	if q.deadline == noDeadline && q.attr.Timeout != 0 {
		q.startTimer(max(q.heard, q.notBefore, q.oldest.posted) + 4096*sim.Nanosecond<<q.attr.Timeout)
	}
}

func (q *qp) startTimer(t sim.Time) {
	q.deadline = max(t, q.node.now())
	q.node.At(q.deadline, (*timer)(q))
}

type timer qp

func (t *timer) Fire(p *sim.Partition) {
	q := (*qp)(t)
	switch {
	case p.Now() != q.deadline:
		return // it was cancelled
	case q.rnrWait != 0:
		q.rewind()
	default:
		q.node.counters.Timeouts++
		q.retry()
	}
	q.advance()
}

// retry spends one of the retries.
func (q *qp) retry() {
	if q.retries == 0 {
		q.fail(verbs.RetryExcErr, q.cause)
		return
	}
	q.retries--
	q.rewind()
}

// rewind goes back to the oldest request: all that follow it are sent again.
func (q *qp) rewind() {
	for r := q.oldest; r != nil; r = r.next {
		r.attempt = attempt{}
		if r == q.unsent {
			break
		}
	}
	q.epoch++
	q.unsent, q.fetching = q.oldest, 0
	q.deadline = noDeadline
	q.rnrWait = 0
	q.parked = false
	q.sawLoss = false
}

// awaitReceive follows the responder's word that it has no receive.
func (q *qp) awaitReceive() {
	if q.rnrRetries == 0 {
		q.fail(verbs.RNRRetryErr, noReceiveCause(q.attr.DestQPN, q.to))
		return
	}
	q.rewind()
	q.cause, q.retries = "", q.attr.RetryCount // the responder has answered
	now := q.node.now()
	q.rnrWait = rnrDelay(q.rnrTimer)
	q.rnrSince = now
	if q.rnrRetries != endlessRNR {
		q.rnrRetries--
		q.startTimer(now + q.rnrWait)
		return
	}
	// Attempts that are sure to fail are skipped, so that a hopeless wait ends as a stall.
	q.parked = true
	if q.readyAt != 0 {
		q.receiverReady(q.readyAt)
	}
}

// receiverReady follows the responder's word that, from t on, it has a receive or has stopped.
func (q *qp) receiverReady(t sim.Time) {
	if q.parked {
		q.readyAt = 0
		q.unpark(t)
	} else {
		q.readyAt = t
	}
}

// unpark makes the first attempt that would have been made from t on.
func (q *qp) unpark(t sim.Time) {
	if q.parked {
		q.parked = false
		waits := max((t-q.rnrSince+q.rnrWait-1)/q.rnrWait, 1)
		q.startTimer(q.rnrSince + waits*q.rnrWait)
	}
}

func noReceiveCause(qpn uint32, at *port) string {
	return fmt.Sprintf("QP %#x on %v has no receive posted", qpn, at)
}
