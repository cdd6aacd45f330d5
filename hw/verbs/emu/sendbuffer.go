package emu

import (
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/simrun/simrun/hw/verbs"
)

// sendBufferWatch finds a send buffer that its owner changes too soon. It sums the buffer at the post,
// and again just before the owner could first learn that the message has arrived: when that
// request's completion or a later one is polled, or something arrives for the process.
type sendBufferWatch struct {
	sends []watchedSend
	// debt is the bytes summed, less a share of those posted. Beyond watchAllowance, requests
	// go unwatched until that share has caught up, so a long run pays little.
	debt    int64
	scratch []byte
}

type watchedSend struct {
	pair   *qp
	serial uint64
	opcode verbs.Opcode
	pieces []piece
	sum    uint32
}

const (
	watchAllowance = 8 << 20
	watchShare     = 64      // one byte in so many is watched after the allowance
	leastWatched   = 8 << 10 // what a short request counts as, for its system calls
	mostWatched    = 64      // requests at a time
)

// watch starts on a request that has just been posted.
func (q *qp) watch(r *request) {
	l := q.context.library
	if l.owner.Misuse == nil || r.inline() || r.fetches() || r.length == 0 {
		return
	}
	w, cost := &l.watch, int64(max(r.length, leastWatched))
	w.debt = max(w.debt-cost/watchShare, 0)
	if w.debt > watchAllowance || len(w.sends) == mostWatched {
		return
	}
	pieces, why := q.local(nil, r)
	if why != "" {
		return
	}
	if sum, ok := w.sum(pieces); ok {
		w.debt += cost
		w.sends = append(w.sends, watchedSend{pair: q, serial: r.serial, opcode: r.opcode, pieces: pieces, sum: sum})
	}
}

func (w *sendBufferWatch) sum(pieces []piece) (sum uint32, ok bool) {
	var c copier
	for _, p := range pieces {
		for p.size > 0 {
			part := p.cut(min(p.size, bounceSize))
			if c.movePiece(pieceOf(resize(&w.scratch, part.size)), part) != nil {
				return 0, false
			}
			sum = crc32.Update(sum, crc32.IEEETable, w.scratch)
		}
	}
	return sum, true
}

// checkPolled ends the watch on what a completion shows to be over. A receive may answer any request.
func (l *Library) checkPolled(e *cqe) {
	l.checkSendBuffers(func(s watchedSend) bool { return e.frees == 0 || s.pair == e.pair && s.serial <= e.frees })
}

// checkBeforeWrite ends the watch on what the adapter is about to overwrite and, if it writes
// for another process, on all requests: that may be the answer.
func (l *Library) checkBeforeWrite(writer *Library, targets []piece) {
	l.checkSendBuffers(func(s watchedSend) bool {
		return writer != l || slices.ContainsFunc(s.pieces, func(p piece) bool { return slices.ContainsFunc(targets, p.overlaps) })
	})
}

// overlaps compares the addresses by which two pieces of one process are registered.
func (p piece) overlaps(other piece) bool {
	if p.region == nil || other.region == nil {
		return false
	}
	a, b := p.region.addr+uint64(p.off), other.region.addr+uint64(other.off)
	return a < b+uint64(other.size) && b < a+uint64(p.size)
}

func (l *Library) checkSendBuffers(due func(watchedSend) bool) {
	if len(l.watch.sends) == 0 {
		return
	}
	l.watch.forget(func(s watchedSend) bool {
		if !due(s) {
			return false
		}
		if sum, ok := l.watch.sum(s.pieces); ok && sum != s.sum {
			l.owner.Misuse(fmt.Sprintf("the buffer of a request (%v on %v) changed between its post and its completion; an adapter may send the old bytes, the new, or a mixture", s.opcode, s.pair))
		}
		return true
	})
}

func (w *sendBufferWatch) forget(match func(watchedSend) bool) {
	w.sends = slices.DeleteFunc(w.sends, match)
}
