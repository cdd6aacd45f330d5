//go:build linux

package mpicall

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/coll"
)

// largestMessage is above what MPI's counts allow for the common types.
const largestMessage = 64 << 30

// transfer is a send or a receive, with a buffer of ours for the endpoint to work on.
type transfer struct {
	// Of a send, only Request and the pattern's From and Tag are set: its destination and tag.
	wire.Incoming

	sending, open bool
	buffer        []byte
	arrived       wire.Envelope
}

// transfers are a rank's. Each one's index is its name at the endpoint.
type transfers struct {
	slots           []transfer
	free, completed []int
	news            []wire.Completion
}

func (ts *transfers) add(t transfer) host.RequestID {
	slot := len(ts.slots)
	if n := len(ts.free); n > 0 {
		slot, ts.free = ts.free[n-1], ts.free[:n-1]
	} else {
		ts.slots = append(ts.slots, transfer{})
	}
	t.open = true
	ts.slots[slot] = t
	return requestID(slot)
}

func requestID(slot int) host.RequestID { return host.RequestID(slot) | coll.Foreign }

func (r *rank) remove(slot int) {
	r.server.buffers.put(r.slots[slot].buffer)
	r.slots[slot] = transfer{}
	r.free = append(r.free, slot)
}

func tagOf(tag uint64, source int) host.Tag {
	return host.Tag{User: uint32(tag), Context: uint32(tag >> 32), Source: uint32(source)}
}

func selector(p *wire.Pattern) (tag, mask host.Tag) {
	if p.From == wire.AnyRank {
		return tagOf(p.Tag&p.Mask, 0), tagOf(p.Mask, 0)
	}
	return tagOf(p.Tag&p.Mask, p.From), tagOf(p.Mask, -1)
}

func (r *rank) isSource(from int) bool { return from >= wire.AnyRank && from < len(r.server.ranks) }

func (r *rank) send(q *wire.Outgoing, _ *wire.None) error {
	if q.To < 0 || !r.isSource(q.To) || q.Size < 0 || q.Size > largestMessage {
		return wire.ErrMalformed
	}
	r.endRound()
	buffer := r.server.buffers.get(q.Size)
	if len(q.Inline) == len(buffer) {
		copy(buffer, q.Inline)
	} else if err := r.peer.Memory.Read(buffer, q.Address); err != nil && !errors.Is(err, unix.ESRCH) {
		return fmt.Errorf("cannot read the %d bytes that it sends to rank %d: %w", q.Size, q.To, err)
	}
	mode := host.Standard
	if q.Synchronous {
		mode = host.Synchronous
	}
	r.Count(q.To, q.Size)
	r.server.immediates.add(q.To, wire.Envelope{From: r.id, Tag: q.Tag, Size: q.Size, Immediate: q.Immediate})
	id := r.add(transfer{sending: true, buffer: buffer, Incoming: wire.Incoming{Request: q.Request, Pattern: wire.Pattern{From: q.To, Tag: q.Tag}}})
	done, err := r.Endpoint().Send(id, q.To, tagOf(q.Tag, r.id), host.Bytes(buffer), mode)
	if done {
		r.complete(&host.Completion{ID: id})
	}
	return err
}

func (r *rank) receive(q *wire.Incoming, _ *wire.None) error {
	if !r.isSource(q.Pattern.From) || q.Size < 0 || q.Size > largestMessage {
		return wire.ErrMalformed
	}
	r.endRound()
	buffer := r.server.buffers.get(q.Size)
	tag, mask := selector(&q.Pattern)
	return r.Endpoint().Recv(r.add(transfer{Incoming: *q, buffer: buffer}), tag, mask, host.Bytes(buffer))
}

func (r *rank) cancel(q *wire.Request, reply *wire.Cancelled) error {
	for slot := range r.slots {
		if r.slots[slot].ID == q.ID && r.withdraw(slot) {
			reply.Done = true
		}
	}
	return nil
}

func (r *rank) withdraw(slot int) bool {
	t := &r.slots[slot]
	if !t.open || t.sending || !r.Endpoint().Cancel(requestID(slot)) {
		return false
	}
	r.remove(slot)
	return true
}

// abandonTransfers keeps what an ending process has left open from any that follows it.
func (r *rank) abandonTransfers() {
	r.retire(len(r.completed))
	for slot := range r.slots {
		if !r.withdraw(slot) {
			r.slots[slot].ID = 0
		}
	}
}

func (r *rank) probe(p *wire.Pattern) (wire.Envelope, bool) {
	found, ok := r.Endpoint().Probe(selector(p))
	return r.server.immediates.peek(r.id, found), ok
}

func (r *rank) poll() error {
	for {
		var c host.Completion
		moved, err := r.Step(&c)
		if !moved || err != nil {
			return err
		}
		r.complete(&c)
	}
}

func (r *rank) complete(c *host.Completion) {
	slot := int(c.ID &^ coll.Foreign)
	t := &r.slots[slot]
	t.open = false
	if !t.sending {
		t.arrived = r.server.immediates.take(r.id, c.Envelope)
	}
	if t.ID == 0 {
		r.remove(slot)
	} else {
		r.completed = append(r.completed, slot)
	}
}

// deliver adds as many completions to the news as fit in so many bytes, and returns their
// number. It stores the payloads that do not travel with them.
func (r *rank) deliver(news *wire.News, room int) (int, error) {
	room -= wire.Size[wire.News]()
	r.news = r.news[:0]
	for _, slot := range r.completed {
		t := &r.slots[slot]
		c := wire.Completion{Request: t.Request, Envelope: t.arrived}
		payload := t.buffer[:min(t.arrived.Size, int64(len(t.buffer)))]
		if len(payload) <= wire.InlineLimit {
			c.Inline, payload = payload, nil
		}
		room -= completionSize + len(c.Inline) + wire.WordSize
		if room < 0 {
			news.More = true
			break
		}
		if err := r.peer.Memory.Write(payload, t.Address); err != nil && !errors.Is(err, unix.ESRCH) {
			return 0, fmt.Errorf("cannot store the %d bytes that it receives from rank %d: %w", len(payload), t.arrived.From, err)
		}
		r.news = append(r.news, c)
	}
	news.Completions = r.news
	return len(r.news), nil
}

var completionSize = wire.Size[wire.Completion]()

// retire forgets the oldest completions.
func (r *rank) retire(count int) {
	for _, slot := range r.completed[:count] {
		r.remove(slot)
	}
	r.completed = r.completed[:copy(r.completed, r.completed[count:])]
}
