// Package messaging holds the rules that every endpoint follows, whether it drives
// a device or only the model: which protocol a message takes, how it is cut up, and how far
// a sender may run ahead. Sharing them is what makes the backends send the same messages.
package messaging

import "github.com/simrun/simrun/hw/host"

// HeaderSize is the bytes before the payload of each message that an adapter sends.
const HeaderSize = 32

// A send of up to InlineSize bytes, which is the header and a cache line, holds no buffer. So
// MostUnsignalled of them in a row may go without a completion.
const (
	InlineSize      = HeaderSize + 64
	MostUnsignalled = 15
)

// Rendezvous reports whether a message waits for its receive, unless it is [Fragmented]. Any
// other is sent eagerly, as one packet.
func Rendezvous(size, eagerLimit int64, mode host.SendMode) bool {
	return size > eagerLimit || mode == host.Synchronous
}

// Fragmented reports whether a message that is above the eager limit goes eagerly all the same, in
// pieces of [PieceSize] that the receiver copies out while the sender copies the next ones in. That
// is how UCX treats blocking sends below a threshold.
func Fragmented(size, rendezvousThreshold int64, mode host.SendMode) bool {
	return mode&host.Blocking != 0 && LeastPiece < size && size < rendezvousThreshold
}

// LeastPiece is the size up to which no message is cut.
const LeastPiece = 1024

// PieceSize returns the largest payload of a packet where the eager limit is this. A large
// message that cannot be read from its sender's memory is copied in such pieces.
func PieceSize(eagerLimit int64) int64 { return max(eagerLimit, LeastPiece) }

// Stripe returns how much of a message the i-th of so many rails carries. Shares follow the
// rails' rates, so that all end together. At least one must be above 0.
func Stripe(size int64, i, rails int, rate func(rail int) int64) int64 {
	if rails == 1 {
		return size
	}
	var before, total int64
	for rail := range rails {
		if rail == i {
			before = total
		}
		total += rate(rail)
	}
	offset := func(rates int64) int64 { return size/total*rates + size%total*rates/total }
	return offset(before+rate(i)) - offset(before)
}

// RailLost words the warning that a rail has failed with a status, for a cause.
func RailLost(status, cause string) string {
	return "a rail failed, and its traffic took another: " + status + "; " + cause
}
