package estimate

import (
	"cmp"
	"slices"

	"github.com/simrun/simrun/hw/direct"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/schedule"
)

// An adapter streams all of a message beyond this.
const firstFragment = 8 << 10

func (w *walk) eager(from, to *core, send *step) bool {
	limit := w.localLimit
	if remote(from, to) {
		limit = w.remoteLimit
	}
	return send.bytes <= limit && send.kind != schedule.SyncSendStep
}

func spill(p *model.PathCosts, bytes int64) float64 {
	if bytes > int64(p.Short) {
		return float64(p.Spill)
	}
	return 0
}

// send posts a message, or the announcement of a rendezvous.
func (w *walk) send(member, i int32) {
	s := &w.steps[i]
	from, to, bytes := w.coreOf(member), w.coreOf(s.peer), s.bytes
	if !w.eager(from, to, s) {
		bytes, from.offered, w.pulled = 0, from.written, true
		if w.progress[member].lent++; !remote(from, to) {
			w.progress[member].readers++
		}
	}
	if w.logGP != nil {
		w.arrival[i] = w.sendLogGP(from, s.bytes)
		return
	}
	switch at := w.post(from, to, bytes); {
	case !remote(from, to):
		w.arrival[i] = at
	case bytes < s.bytes:
		w.arrival[i] = at + w.fabric.latency(from.node, to.node)
	default:
		w.transfers = append(w.transfers, transfer{from: from.node, to: to.node, bytes: float64(bytes), at: at, send: i, ends: [2]int32{member, s.peer}})
	}
}

// post charges the sender of so many eager bytes. It returns when its adapter has
// them or, within a node, when they arrive.
func (w *walk) post(from, to *core, bytes int64) float64 {
	p, network := w.path(from, to), &w.costs.Network
	fixed := float64(p.Send) + spill(p, bytes)
	if bytes > int64(p.Inline) {
		fixed += float64(p.Descriptor)
	}
	if !remote(from, to) {
		if last := to.lastWriter; last != nil && last != from.processor {
			fixed += float64(w.local(from, &core{processor: last}).Handover)
		}
		to.lastWriter = from.processor
		w.move(from, fixed, p.SendPerByte, bytes)
		return from.now + float64(w.local(from, to).Latency)
	}
	if w.sdma && bytes > direct.PIOLimit {
		w.spend(from, float64(p.Send+w.costs.SDMA))
	} else {
		w.move(from, fixed, p.SendPerByte, bytes)
	}
	ready := w.ring(from)
	if bytes > int64(p.Inline) {
		ready += float64(network.DMA + network.DMAPerByte.Of(min(bytes, firstFragment)))
	}
	from.launched = max(from.launched, ready)
	return from.launched
}

// ring hands the adapter a request, and returns when it knows.
func (w *walk) ring(c *core) float64 {
	if w.spend(c, float64(w.costs.Doorbell)); c.far {
		return c.now + float64(w.costs.Network.FarSend)
	}
	return c.now
}

// deliver takes a wave's eager messages over the network.
func (w *walk) deliver() {
	w.fabric.cross(w.transfers)
	for _, t := range w.transfers {
		w.arrival[t.send] = t.at
	}
	w.transfers = w.transfers[:0]
}

// receive takes in the inbox in the order of arrival.
func (w *walk) receive(member int32) {
	c := w.coreOf(member)
	slices.SortStableFunc(w.inbox, func(a, b *step) int { return cmp.Compare(w.arrival[a.other], w.arrival[b.other]) })
	polled, idle := c.polled, c.idle
	c.idle = 0
	for _, s := range w.inbox {
		from, at := w.coreOf(s.peer), w.arrival[s.other]
		eager, bytes := w.eager(from, c, &w.steps[s.other]), s.bytes
		if w.logGP != nil {
			if matched := w.receiveLogGP(c, at, bytes); !eager {
				w.answered(s, matched)
			}
			continue
		}
		if !eager {
			bytes = 0
		}
		c.await(at)
		before := c.busy
		w.takeIn(c, from, bytes)
		if at < polled {
			// It came during an earlier wait, so it was taken in then, and has to be copied once more.
			hidden := min(c.busy-before, polled-at, idle)
			c.now, idle = c.now-hidden, idle-hidden
			w.process(c, w.costs.Copy, bytes)
		}
		if !eager {
			w.pull(member, s)
		}
	}
}

func (w *walk) takeIn(c, from *core, bytes int64) {
	p := w.path(c, from)
	fixed := float64(p.Receive) + spill(p, bytes)
	if c.far && remote(c, from) {
		fixed += float64(w.costs.Network.FarReceive)
	}
	c.written += bytes
	w.move(c, fixed, p.ReceivePerByte, bytes)
}

// pull starts a rendezvous at its receiver.
func (w *walk) pull(member int32, s *step) {
	c, from := w.coreOf(member), w.coreOf(s.peer)
	if s.bytes == 0 {
		w.finish(c, s)
		return
	}
	w.spend(c, float64(w.path(c, from).Rendezvous))
	if remote(c, from) {
		asked := w.ring(c) + w.fabric.latency(c.node, from.node)
		w.transfers = append(w.transfers, transfer{from: from.node, to: c.node, bytes: float64(s.bytes) / w.rails, at: asked, send: s.other, ends: [2]int32{s.peer, member}})
		return
	}
	l := w.local(c, from)
	perByte := max(l.SendPerByte, l.ReceivePerByte) // both ends copy, in step
	if c.singleCopy {
		others := float64(w.progress[s.peer].readers-1) / float64(len(w.inbox))
		fresh := min(float64(from.offered)/float64(s.bytes), 1)
		perByte = l.Fetch + model.PerByte(others)*l.Contention + model.PerByte(fresh)*l.ReceivePerByte
	}
	c.written += s.bytes
	w.move(c, 0, perByte, s.bytes)
	w.finish(c, s)
}

// finishReads takes the data of a wave's rendezvous over the network.
func (w *walk) finishReads() {
	w.fabric.cross(w.transfers)
	for _, t := range w.fabric.inOrder(w.transfers) {
		reader := w.coreOf(t.ends[1])
		reader.await(t.at)
		reader.written += w.steps[t.send].bytes
		w.finish(reader, &step{peer: t.ends[0], other: t.send})
	}
	w.transfers = w.transfers[:0]
}

// finish tells the sender of a rendezvous that its data has been read.
func (w *walk) finish(c *core, s *step) {
	from := w.coreOf(s.peer)
	at := w.post(c, from, 0)
	if remote(c, from) {
		at += w.fabric.latency(c.node, from.node)
	}
	w.answered(s, at)
}

// reclaim has a member hear that all it lent has been read.
func (w *walk) reclaim(member int32) {
	c, r := w.coreOf(member), &w.rounds[w.progress[member].round]
	w.answers = w.answers[:0]
	for i := r.from; i < r.to; i++ {
		if w.answer[i] > 0 {
			w.answers = append(w.answers, i)
		}
	}
	slices.SortStableFunc(w.answers, func(a, b int32) int { return cmp.Compare(w.answer[a], w.answer[b]) })
	for _, i := range w.answers {
		if c.await(w.answer[i]); w.logGP == nil {
			w.takeIn(c, w.coreOf(w.steps[i].peer), 0)
		}
	}
}
