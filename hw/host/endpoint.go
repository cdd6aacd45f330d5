package host

// Tag is the 96 bits that a message is matched by.
type Tag struct {
	User    uint32
	Source  uint32 // the sender's world rank
	Context uint32
}

// Exact returns the mask that compares every bit of a Tag.
func Exact() Tag { return Tag{User: ^uint32(0), Source: ^uint32(0), Context: ^uint32(0)} }

// Matches reports whether t and other agree in every bit that is set in mask.
func (t Tag) Matches(other, mask Tag) bool {
	return (t.User^other.User)&mask.User|(t.Source^other.Source)&mask.Source|(t.Context^other.Context)&mask.Context == 0
}

// RequestID is the caller's name for a send or receive. Several may share one.
type RequestID uint64

// SendMode says when a send completes.
type SendMode uint8

const (
	// Standard completes when the buffer may be reused.
	Standard SendMode = iota
	// Synchronous completes only once a receive has matched the message.
	Synchronous
	// Paced is Standard, but may wait until the peer has matched earlier Paced messages,
	// which hold its buffers. It bounds how far a sender runs ahead.
	Paced
	// Incast is Paced, to a peer that shares its buffers among very many senders.
	Incast

	// Blocking may be added to any mode but Synchronous. It says that the caller sends nothing
	// else until this is complete, so that the core is free to copy a longer message.
	Blocking SendMode = 1 << 7
)

// Envelope describes a message.
type Envelope struct {
	Tag  Tag
	Size int64 // as sent
}

// Completion ends a request. For a send, only ID is set.
type Completion struct {
	ID RequestID
	Envelope
	// Room is the size of the receive's buffer. A larger message was truncated.
	Room int64
}

// Wait is something that a rank is waiting for, as a stall reports it.
type Wait struct {
	Peer int    // a world rank, or NoPeer for any
	What string // such as "a message", to be followed by "from" and the peer
}

// SpinReceiver is an [Endpoint] with a short way to receive a message that is due at any moment.
type SpinReceiver interface {
	// SpinRecv is Recv and Poll in one, for a tag and mask that name a source. It looks for about
	// a microsecond and fills in all of c but the ID. If it reports false, it has done nothing.
	SpinRecv(tag, mask Tag, buf Buffer, c *Completion) bool
	// Idle reports whether the endpoint holds no request and no message.
	Idle() bool
}

// Endpoint is tagged point-to-point messaging among the ranks of a job, which it
// addresses by world rank. No method blocks. An error is fatal to the endpoint.
type Endpoint interface {
	// Send borrows buf until the request completes. If it returns true, it has
	// completed already and Poll will not report it. Sends to one peer match in
	// order. What cannot go out yet is queued, never refused.
	Send(id RequestID, to int, tag Tag, buf Buffer, mode SendMode) (done bool, err error)
	// Recv takes the oldest message that matches tag under mask, and borrows buf
	// until Poll reports id. Of two receives that match, the earlier wins.
	Recv(id RequestID, tag, mask Tag, buf Buffer) error
	// Probe describes the message that Recv would take, among those Poll has taken in.
	Probe(tag, mask Tag) (Envelope, bool)
	// Cancel withdraws a receive that has not matched; Poll never reports it.
	Cancel(id RequestID) bool
	// Poll moves messages along and stores one completion in c. It returns false only
	// when nothing more can be done until the rank is next woken.
	Poll(c *Completion) (ok bool, err error)
	// Waits lists what the unfinished requests wait for.
	Waits() []Wait
}
