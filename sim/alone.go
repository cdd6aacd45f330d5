package sim

import "slices"

// Alone has h fire while no other event does, so that it may touch any entity: at once if
// there is one cell, and otherwise as the window in hand ends. It is for what is rare.
// There, h has no cell in hand, and must not call [Partition.At].
func (p *Partition) Alone(h HandlerFunc) {
	if p.kernel.serial || !p.running {
		h(p)
		return
	}
	p.deferred = append(p.deferred, event{instant{p.now, p.key}, h})
}

// fireDeferred fires what the events of a window have left to [Partition.Alone], in their order.
func (k *Kernel) fireDeferred(end Time) {
	var events []event
	for _, p := range k.partitions {
		if len(p.deferred) > 0 { // a store in every window would take the line from the lane's thread
			events = append(events, p.deferred...)
			p.deferred = nil
		}
	}
	if len(events) == 0 {
		return
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.compare(b.instant) })
	k.settle()
	k.setClocks(end)
	for _, e := range events {
		e.handler.Fire(k.partitions[0])
	}
}

// setClocks readies all partitions for an event between windows.
func (k *Kernel) setClocks(t Time) {
	for _, p := range k.partitions {
		p.now = max(p.latest, t)
		p.end = max(p.end, p.now)
	}
}
