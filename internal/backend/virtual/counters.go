package virtual

import (
	verbsemu "github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model"
)

func (v *simulation) counts() bool {
	return v.Options.Counters && v.Cluster.LogGP == nil || v.Expect.Counts()
}

// reportCounters records every port and link, even the idle ones, which may be expected to be.
func (v *simulation) reportCounters() {
	if !v.counts() {
		return
	}
	m, c := v.world.Machine(), &result.Counters{Totals: map[string]int64{}}
	var sent, received, dropped int64
	for id := range model.LinkID(m.Links()) {
		l := linkSince(m, id, &model.LinkLoad{})
		dropped += l.Dropped
		c.Links = append(c.Links, l)
	}
	for id := range model.PortID(m.Ports()) {
		cable := m.PortCable(id)
		in, out := &c.Links[cable.Links[0]], &c.Links[cable.Links[1]]
		sent, received = sent+out.Bytes, received+in.Bytes
		c.Ports = append(c.Ports, result.Port{
			Name: cable.Peer, SentMessages: out.Messages, SentBytes: out.Bytes,
			ReceivedMessages: in.Messages, ReceivedBytes: in.Bytes, Dropped: in.Dropped + out.Dropped, CreditWait: out.CreditWait,
		})
	}
	c.Totals["fabric.sent_bytes"] = sent
	c.Totals["fabric.received_bytes"] = received
	c.Totals["fabric.dropped"] = dropped
	if v.emulation != nil {
		countVerbs(c.Totals, v.emulation.Verbs.Counters())
	}
	if v.emulation != nil && v.emulation.session != nil {
		for _, rank := range v.emulation.session.Ranks {
			for _, counter := range rank.Counters() {
				c.Totals[counter.Name] += int64(counter.Value)
			}
		}
	}
	v.run.Counters = c
}

// linkSince returns what a link has carried since it had an earlier load.
func linkSince(m *model.Machine, id model.LinkID, was *model.LinkLoad) result.Link {
	l, waitsFor := m.LoadSince(id, was)
	return result.Link{
		From: l.From, To: l.To, Messages: l.Messages, Bytes: l.Bytes, Dropped: l.Dropped,
		Busy: result.Time(l.Busy), Delay: result.Time(l.Delay), CreditWait: result.Time(l.CreditWait), WaitsFor: waitsFor,
	}
}

func countVerbs(totals map[string]int64, c verbsemu.Counters) {
	totals["verbs.sent_bytes"] = c.Sent
	totals["verbs.delivered_bytes"] = c.Delivered
	totals["verbs.dropped_bytes"] = c.Dropped
	totals["verbs.resent"] = c.Resent
	totals["verbs.timeouts"] = c.Timeouts
	totals["verbs.not_ready"] = c.NotReady
}
