package ib

import (
	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/hw/verbs"
)

// A shared receive queue that runs empty makes senders try again, and its low-water event
// comes too late for a burst, which arrives faster than a core takes it in. So the queue
// also grows ahead of need, by so many buffers for each peer.
const (
	buffersPerPeer = 2
	// buffersPerSender is more than arrive while a core takes one packet in.
	buffersPerSender = 16
)

// expectMore makes room for what may follow a paced packet: a whole window, if it is not the
// first in a row.
func (l *Link) expectMore(c *connection, a *adapter) {
	want := buffersPerSender
	if c.owed > 0 {
		want = messaging.MaxLead
	}
	want = min(want, l.address.Window)
	if want > c.reserved {
		l.reserve(a, want-c.reserved)
		c.reserved = want
	}
}

// reserve expects n more buffers of an adapter's shared queue to be filled at once.
func (l *Link) reserve(a *adapter, n int) {
	a.reserved += n
	if a.reserved > a.shared && a.lowWater > 0 {
		l.grow(a, max(a.reserved, a.shared+a.shared/4))
	}
}

// watchLowWater doubles the shared queue's buffers at its limit event. Asking for events
// is a system call, so it does that once in as many packets as it takes to cause one.
func (l *Link) watchLowWater(a *adapter) {
	a.unwatched++
	if a.lowWater == 0 || a.unwatched <= a.shared-a.lowWater {
		return
	}
	a.unwatched = 0
	l.takeEvents(a)
}

func (l *Link) takeEvents(a *adapter) {
	for event, ok := a.context.NextEvent(); ok; event, ok = a.context.NextEvent() {
		switch event.Type {
		case verbs.EventSRQLimitReached:
			l.grow(a, 2*a.shared)
		case verbs.EventDeviceFatal:
			a.removed = true
		}
	}
}

func (l *Link) grow(a *adapter, want int) {
	if err := a.growSRQ(want, l.Settings.SRQLimit); err != nil {
		l.Warn(a.Name + ": the shared receive queue cannot grow, so senders may have to retry: " + err.Error())
	}
}

// growSRQ brings the shared queue up to want buffers, as far as it and the completion
// queue have room, and arms its limit if it could grow further.
func (a *adapter) growSRQ(want, limit int) error {
	n := min(want-a.shared, a.SRQMax-a.shared, a.recvRoom)
	a.lowWater = 0
	if err := a.postBuffers(&a.packets, n, receivedPacket, a.srq); err != nil {
		return err
	}
	a.shared += n
	if a.shared == a.SRQMax || a.recvRoom == 0 || limit == 0 {
		return nil
	}
	a.lowWater = min(limit, a.shared)
	return a.srq.SetLimit(a.lowWater)
}
