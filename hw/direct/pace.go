package direct

import "github.com/simrun/simrun/hw/host"

// A [host.Paced] message earns a credit when it is matched, and each waits for that of the
// one before. That keeps a sender from running ever further ahead of its receiver.

// markContext sets a paced message's entry apart from a rendezvous's in the sending queue.
const markContext = 1

// mark makes an eager message ask for a credit, and reports whether its send must wait
// for an earlier one's.
func (e *Endpoint) mark(env *envelope, id host.RequestID, to int) (waits bool) {
	label, mask := host.Tag{User: env.tag.User, Source: uint32(to), Context: markContext}, host.Exact()
	if e.sending.Find(label, mask) != nil {
		return false
	}
	mask.User = 0
	earlier := e.sending.Find(label, mask)
	if earlier != nil {
		earlier.Value.id, earlier.Value.size = id, awaited
	}
	if env.transfer == nil {
		env.transfer = e.keep(nil)
	}
	env.transfer.send = e.newEntry(label, host.Exact(), request{})
	e.sending.Push(env.transfer.send)
	return earlier != nil
}

// awaited is the size in the entry of a mark whose credit completes a send.
const awaited = 1

// holdsUp reports whether a request waits for an entry of the sending queue.
func holdsUp(send *entry) bool { return send.Tag.Context != markContext || send.Value.size == awaited }

// returnCredit tells the sender of a marked message that it has been matched.
func (e *Endpoint) returnCredit(t *transfer, from int) {
	e.host.Charge(host.Send, from, 0)
	e.post(e.newEnvelope(credit, from, 0, t), from, e.lane.router.Route(int(e.rank), from), 0)
}

func (e *Endpoint) takeCredit(t *transfer, from int) {
	e.host.Charge(host.Receive, from, 0)
	if mark := &t.send.Value; mark.size == awaited {
		mark.size = 0
		e.release(t)
		return
	}
	e.sending.Remove(t.send)
	e.lane.entries.Put(t.send)
	e.lane.transfers.Put(t)
}
