package direct

import (
	"fmt"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// Patience is how a sender treats a lost message. It waits First before it sends it again,
// twice as long each further time, up to Longest, and fails after so many Retries.
type Patience struct {
	First, Longest sim.Time
	Retries        int
	// Status, if set, is what the device calls that failure.
	Status string
}

// PSM2Patience follows libpsm2's default time-outs. The real library never gives up; this
// does after about ten seconds, so that a run ends.
func PSM2Patience() Patience {
	return Patience{First: 160 * sim.Millisecond, Longest: 640 * sim.Millisecond, Retries: 16}
}

// VerbsPatience is that of a reliable connection with those attributes.
func VerbsPatience(timeout, retryCount int) Patience {
	wait := 4096 * sim.Nanosecond << timeout
	return Patience{First: wait, Longest: wait, Retries: retryCount, Status: "RETRY_EXC_ERR"}
}

// Resend makes the network survive losses and changes of route: each stream's messages
// still arrive once and in order. The machine must not be split.
func (n *Network) Resend(p Patience) {
	n.resender = &resender{Patience: p, streams: map[uint64]*stream{}}
}

type resender struct {
	Patience

	streams map[uint64]*stream
}

// stream is the parcels of a connection that are not yet delivered, oldest first.
type stream struct{ oldest, newest *parcel }

// parcel is an envelope that its sender can send again.
type parcel struct {
	message  model.Message
	transfer model.Transfer
	sender   *Endpoint
	envelope *envelope
	stream   *stream
	next     *parcel
	losses   int
	arrived  bool
}

func (r *resender) send(from *Endpoint, env *envelope, tr *model.Transfer, at sim.Time) {
	s := r.streams[tr.Stream]
	if s == nil {
		s = &stream{}
		r.streams[tr.Stream] = s
	}
	pc := &parcel{transfer: *tr, sender: from, envelope: env, stream: s}
	if s.oldest == nil {
		s.oldest = pc
	} else {
		s.newest.next = pc
	}
	s.newest = pc
	from.host.Core.Node().Send(&pc.message, pc, tr, at)
}

func (pc *parcel) Deliver(p *sim.Partition) {
	pc.arrived = true
	for s := pc.stream; s.oldest != nil && s.oldest.arrived; {
		env := s.oldest.envelope
		s.oldest = s.oldest.next
		env.Deliver(p)
	}
}

func (pc *parcel) Drop(p *sim.Partition, cause string) {
	h, patience := pc.sender.host, &pc.sender.lane.resender.Patience
	if pc.losses == patience.Retries {
		h.Fail(&lossError{From: h.Rank(), To: int(pc.envelope.to.rank), Host: h.Name(), Retries: pc.losses, Status: patience.Status, Cause: cause})
		return
	}
	wait := min(patience.First<<pc.losses, patience.Longest)
	pc.losses++
	h.Core.Node().Send(&pc.message, pc, &pc.transfer, p.Now()+wait)
}

// lossError ends a rank whose message was lost each time that it was sent.
type lossError struct {
	From, To      int
	Host          string
	Retries       int
	Status, Cause string
}

func (e *lossError) Error() string {
	return fmt.Sprintf("rank %d (%s) to rank %d: %s", e.From, e.Host, e.To, e.Reason())
}

// Reason is the part of the message that is the same for all ranks with one cause.
func (e *lossError) Reason() string {
	if e.Status != "" {
		return e.Status + "; " + e.Cause
	}
	return fmt.Sprintf("no acknowledgement after %d retries; %s", e.Retries, e.Cause)
}
