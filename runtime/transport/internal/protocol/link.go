// Package protocol is eager and rendezvous messaging with tag matching, over links
// that only carry small packets in order and copy between users' buffers.
//
// A small message is one Eager packet, and a middling one may be Fragments. A large one is an Offer, after which the
// receiver pulls the data and says Finished. Where memory cannot be lent or pulled,
// the receiver says Proceed instead, and the sender copies the data in Pieces.
package protocol

import (
	"encoding/binary"
	"fmt"
	"iter"

	"github.com/simrun/simrun/hw/host"
)

// Kind is what a packet is for.
type Kind uint8

// The kinds of packet.
const (
	Eager Kind = iota
	// Offer announces a large message. Its payload is a Window, or empty.
	Offer
	// Proceed asks for Pieces. Its payload is the receiver's number for the transfer.
	Proceed
	Piece
	Finished
	// Paced is Eager, sent as [host.Paced]. Unless its Transfer is 0, a Receipt with that
	// number answers it once a receive has taken it.
	Paced
	Receipt
	// Fragment is part of an eager message, whose Size and Tag it has. No other packet comes between
	// the parts. Its Transfer is as in Paced.
	Fragment

	// Pulled and Writable never travel: a link makes them up, with no payload. Pulled
	// ends a Pull, and Writable says that a peer that was not Ready may be now.
	Pulled
	Writable
)

// Header is the part of a packet that the protocol reads.
type Header struct {
	// Size is the message's, in an Offer, and how much of it is wanted, in a Proceed.
	Size int64
	Tag  host.Tag
	// Transfer is the sender's number for a rendezvous; in a Piece or Pulled, the receiver's.
	Transfer uint32
	Kind     Kind
}

// HeaderSize is the length of an encoded Header.
const HeaderSize = 25

// Encode writes the header to the start of b.
func (h *Header) Encode(b []byte) { encode(b, h.Kind, h.Size, h.Tag, h.Transfer) }

// EncodeEager is Encode for an eager message of that size.
func EncodeEager(b []byte, tag host.Tag, size int) { encode(b, Eager, int64(size), tag, 0) }

func encode(b []byte, kind Kind, size int64, tag host.Tag, transfer uint32) {
	b[HeaderSize-1] = byte(kind)
	le := binary.LittleEndian
	le.PutUint64(b, uint64(size))
	le.PutUint32(b[8:], tag.User)
	le.PutUint32(b[12:], tag.Source)
	le.PutUint32(b[16:], tag.Context)
	le.PutUint32(b[20:], transfer)
}

// Decode is the inverse of Encode.
func (h *Header) Decode(b []byte) {
	h.Kind = Kind(b[HeaderSize-1])
	h.Tag, _ = DecodeEager(b)
	h.Size = int64(binary.LittleEndian.Uint64(b))
	h.Transfer = binary.LittleEndian.Uint32(b[20:])
}

// DecodeEager returns the tag of an encoded header, and whether it is that of an eager message.
func DecodeEager(b []byte) (tag host.Tag, eager bool) {
	le := binary.LittleEndian
	eager = Kind(b[HeaderSize-1]) == Eager
	return host.Tag{User: le.Uint32(b[8:]), Source: le.Uint32(b[12:]), Context: le.Uint32(b[16:])}, eager
}

// Packet is what has come in from a peer.
type Packet struct {
	Header
	Peer   int
	Length int64 // of the payload
}

// Window lets a peer pull from a buffer. What it holds is up to the link.
type Window struct {
	Addr uint64
	Keys [4]uint32
}

const windowSize = 24

func (w *Window) encode(b *[windowSize]byte) {
	binary.LittleEndian.PutUint64(b[:], w.Addr)
	for i, key := range w.Keys {
		binary.LittleEndian.PutUint32(b[8+4*i:], key)
	}
}

func (w *Window) decode(b *[windowSize]byte) {
	w.Addr = binary.LittleEndian.Uint64(b[:])
	for i := range w.Keys {
		w.Keys[i] = binary.LittleEndian.Uint32(b[8+4*i:])
	}
}

// Loan is a link's own name for a buffer that it has lent.
type Loan uint64

// Pulling is how far a Pull got.
type Pulling uint8

// The results of a Pull.
const (
	// Refused leaves the data to be sent in pieces.
	Refused Pulling = iota
	// Begun promises a Pulled packet.
	Begun
	Done
)

// Link carries packets to some peers, reliably and in order. No method blocks, and an
// error is fatal.
type Link interface {
	// EagerLimit returns the largest eager message.
	EagerLimit() int64
	// RendezvousThreshold returns the size below which a larger message may go in fragments.
	RendezvousThreshold() int64
	// Ready reports whether a packet with so much payload can be posted. If not, Next
	// gives a Writable packet later.
	Ready(peer int, payload int64) (bool, error)
	// Post sends a packet for which Ready has just said yes. It keeps no argument.
	Post(peer int, h *Header, payload []byte) error
	// Next describes the next packet. Unless the link made it up, Take must follow
	// before any other call.
	Next(p *Packet) (bool, error)
	// Take copies as much of the payload as fits, and gives the sender its credit back.
	Take(dst []byte) error

	// Lend opens buf to the link's peers until Recall, if it can.
	Lend(buf []byte) (w Window, l Loan, ok bool)
	Recall(l Loan) error
	// Pull fills dst from a peer's window.
	Pull(peer int, transfer uint32, dst []byte, w *Window) (Pulling, error)

	// Accounts yields the credits of each peer that packets were exchanged with.
	Accounts() iter.Seq[Account]
}

// Express is a link's short way for the smallest eager messages. Its methods charge the host,
// and do nothing where they report false, as they do for a peer that the link does not serve.
type Express interface {
	// TrySend is Ready and Post.
	TrySend(peer int, tag host.Tag, payload []byte) bool
	// SpinRecv is Next and Take, if the source's next packet matches.
	SpinRecv(tag, mask host.Tag, buf host.Buffer, c *host.Completion) bool
}

// Account is one rank's side of the flow control with a peer. When nothing is on its
// way, what one side holds and the other owes add up to the window.
type Account struct {
	Peer int
	// Window is how many packets the peer lets this rank send ahead, and Held how many of those are left.
	Window, Held int
	// Owed is the credits that this rank has yet to give back to the peer.
	Owed           int
	Sent, Received uint64
}

// Error is a failure of the path between two ranks.
type Error struct {
	Rank int
	Host string
	Port string // as in "mlx5_0:1"
	Peer int    // or host.NoPeer
	// Problem is what happened, as in "RETRY_EXC_ERR". Cause is why, if that is known.
	Problem, Cause string
}

func (e *Error) Error() string {
	text := fmt.Sprintf("rank %d (%s, %s)", e.Rank, e.Host, e.Port)
	if e.Peer != host.NoPeer {
		text += fmt.Sprintf(" to rank %d", e.Peer)
	}
	return text + ": " + e.Reason()
}

// Reason is the part of the message that is the same for all ranks with one cause.
func (e *Error) Reason() string {
	if e.Cause == "" {
		return e.Problem
	}
	return e.Problem + "; " + e.Cause
}
