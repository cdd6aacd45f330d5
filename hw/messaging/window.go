package messaging

import (
	"maps"
	"slices"

	"github.com/simrun/simrun/hw/host"
)

// A sender may have about window unmatched messages at each peer. One in every batch asks
// for a receipt, which stands for the whole batch.
const (
	window = 128
	batch  = 16
	// MaxLead bounds the [host.Paced] messages that a peer has not matched, with those before the first receipt.
	MaxLead = window + 3*batch
	// MaxWindows is how many full windows a receiver has buffers for. Where more ranks send
	// to it, they do so as [host.Incast], with one batch each.
	MaxWindows = 90
)

// Paced reports whether the eager messages of a mode count against a [Window].
func Paced(mode host.SendMode) bool { return mode&^host.Blocking >= host.Paced }

// A Receipt numbers a message whose receiver reports that it has matched it. 0 is none.
type Receipt uint32

// Window is a sender's account of the buffers that its eager [host.Paced] messages hold at
// its peers. It never delays a message, only the completion of a send of type T, so no order
// of matching can deadlock on it. The zero Window is ready for use.
type Window[T any] struct {
	// Accounts open after a rank's first batch, so a huge job of few iterations has none.
	opening  uint8
	accounts map[int]*account[T]
}

type account[T any] struct {
	sent    uint32
	awaited int // receipts
	held    []heldSend[T]
}

type heldSend[T any] struct {
	receipt Receipt
	send    T
}

// Count notes a message from one rank to another, and returns the receipt that it asks for.
// If there is one, Hold must follow once the message has gone.
func (w *Window[T]) Count(from, to int) Receipt {
	if w.opening < batch {
		w.opening++
		return 0
	}
	a := w.accounts[to]
	if a == nil {
		if w.accounts == nil {
			w.accounts = map[int]*account[T]{}
		}
		a = new(account[T])
		w.accounts[to] = a
	}
	a.sent++
	// Pairs ask out of step with each other, so that no round bears all the receipts,
	// and a lone collective none.
	phase := uint32(from+to) * 0x9e3779b9 / (1 << 32 / batch)
	if a.sent == 1 || (a.sent+phase)%batch != 0 {
		return 0
	}
	return Receipt(a.sent)
}

// Hold reports whether the peer's buffers are full. If so it keeps send until Release returns it.
func (w *Window[T]) Hold(to int, r Receipt, mode host.SendMode, send T) bool {
	a := w.accounts[to]
	a.awaited++
	if a.awaited <= window/batch && mode&^host.Blocking != host.Incast {
		return false
	}
	a.held = append(a.held, heldSend[T]{r, send})
	return true
}

// Release takes in a peer's receipt, and returns the send that completes by it, if any.
func (w *Window[T]) Release(from int, r Receipt) (send T, ok bool) {
	a := w.accounts[from]
	if a == nil {
		return send, false
	}
	a.awaited--
	if len(a.held) == 0 {
		return send, false
	}
	// A send that has been matched must complete, whatever becomes of older ones.
	i := max(slices.IndexFunc(a.held, func(h heldSend[T]) bool { return h.receipt == r }), 0)
	send = a.held[i].send
	a.held = slices.Delete(a.held, i, i+1)
	return send, true
}

// Full returns the peers for which a send is held, in order.
func (w *Window[T]) Full() []int {
	peers := slices.Sorted(maps.Keys(w.accounts))
	return slices.DeleteFunc(peers, func(peer int) bool { return len(w.accounts[peer].held) == 0 })
}
