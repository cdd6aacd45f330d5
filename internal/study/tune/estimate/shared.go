package estimate

import (
	"math"
	"math/bits"
)

// publish puts data where all its readers find it.
func (w *walk) publish(member, i int32) {
	s := &w.steps[i]
	c := w.coreOf(member)
	l := w.local(c, w.coreOf(s.peer))
	w.move(c, float64(l.Line), l.SendPerByte, s.bytes)
	w.arrival[i] = c.now
}

// collect reads the inbox in the order of the steps. Readers queue for a flag's line,
// and the send's answer is when that is free.
func (w *walk) collect(member int32) {
	c, service := w.coreOf(member), float64(w.costs.LineService)
	for _, s := range w.inbox {
		l := w.local(c, w.coreOf(s.peer))
		c.await(w.arrival[s.other] + float64(l.Latency))
		if free := &w.answer[s.other]; *free-c.now <= service*float64(len(w.members)) {
			c.now = max(c.now, *free)
			*free = c.now + service
		}
		c.written += s.bytes
		w.move(c, float64(l.Line), l.ReceivePerByte, s.bytes)
	}
}

// pace is a member's time for each fragment, and where it stood as the stage began.
type pace struct {
	busy, period  float64
	began, worked float64
}

// stream walks a stage that runs once for each fragment. Only the first, the second and
// the last are walked; those between take as long as the second.
func (w *walk) stream(s *stage) {
	if s.fragments <= 1 {
		w.through(s)
		return
	}
	w.stage, w.streamed, w.paces = s, true, resized(w.paces, len(s.members))
	for member := range w.paces {
		c := w.coreOf(int32(member))
		w.paces[member] = pace{began: c.now, worked: c.busy}
	}
	// Other segments hold up the stage once, not each of its fragments.
	overlapping := w.overlapping
	w.overlapping = false
	w.timeFragment()
	w.settleCrowds()
	w.timeFragment()
	w.overlapping = overlapping
	between := s.fragments - 2
	if between >= 1 {
		between--
	}
	// A bank is reused only after a barrier.
	rounds := float64(bits.Len(uint(len(s.members) - 1)))
	recycling := 2 * rounds * float64(w.local(w.coreOf(0), w.coreOf(1)).Line) * s.tickets * math.Floor(s.fragments) / w.bank
	for member, p := range w.paces {
		c := w.coreOf(int32(member))
		c.now, c.busy = c.now+between*p.period+recycling, c.busy+between*p.busy+recycling
		if work := c.busy - p.worked; overlapping {
			c.now = max(c.now, c.calendar.book(max(p.began, c.now-s.fragments*p.period), work))
		}
	}
	if s.fragments >= 3 {
		w.through(s)
	}
	w.holdBack()
	for member := range s.members {
		w.crowds[w.coreOf(int32(member)).socket].steady = 0
	}
}

func (w *walk) timeFragment() {
	for member := range w.paces {
		c, p := w.coreOf(int32(member)), &w.paces[member]
		p.period, p.busy = -c.now, -c.busy
	}
	w.through(w.stage)
	for member := range w.paces {
		c, p := w.coreOf(int32(member)), &w.paces[member]
		p.period, p.busy = p.period+c.now, p.busy+c.busy
	}
}

// settleCrowds counts each member towards its socket by the share of the time that it works.
func (w *walk) settleCrowds() {
	var busiest float64
	for _, p := range w.paces {
		busiest = max(busiest, p.busy)
	}
	for member, p := range w.paces {
		w.crowds[w.coreOf(int32(member)).socket].steady += p.busy / max(busiest, 1)
	}
}

// holdBack keeps each member within the banks' reach of the slowest.
func (w *walk) holdBack() {
	ahead := (w.banks - 0.5) * w.bank / w.tickets
	if w.fragments*w.tickets <= w.banks*w.bank {
		return
	}
	var end, period float64
	for member, p := range w.paces {
		end, period = max(end, w.coreOf(int32(member)).now), max(period, p.busy)
	}
	for member := range w.paces {
		c := w.coreOf(int32(member))
		c.now = max(c.now, end-ahead*period)
	}
}
