package engine

import (
	"fmt"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/schedule"
)

// Signature is a digest of what all ranks must agree on in a collective. It rides
// on every message and flag, so that most disagreements are caught as they meet.
type Signature uint16

const (
	signatureBits = 15
	// SignatureShift is where a signature stands in a tag's context.
	SignatureShift = 32 - signatureBits

	opMask, rootMask = 0xf, 0xf0
)

// Sign returns the signature of a call.
func Sign(op schedule.Op, root int, bytes int64) Signature {
	const golden = 0x9e3779b97f4a7c15
	return Signature(op) | Signature(root%15)<<4 | Signature(uint64(bytes)*golden>>57)<<8
}

// Disagreement says that a peer is in another collective than this rank.
type Disagreement struct {
	Peer int
	// How completes "the peer called ...".
	How string
}

func (d *Disagreement) Error() string { return fmt.Sprintf("rank %d called %s", d.Peer, d.How) }

// anySignature returns the mask of a receive, which must take a message that disagrees in order to name it.
func anySignature() host.Tag {
	mask := host.Exact()
	mask.Context = 1<<SignatureShift - 1
	return mask
}

// signatureIn returns the one in a tag's context.
func signatureIn(context uint32) Signature { return Signature(context >> SignatureShift) }

// check compares a message that has been received with what the rank's own call expects.
func (s Signature) check(c *host.Completion) error {
	if theirs := signatureIn(c.Tag.Context); theirs != s {
		return s.differ(theirs, int(c.Tag.Source))
	}
	if c.Size != c.Room {
		return &Disagreement{Peer: int(c.Tag.Source), How: fmt.Sprintf("it with another size, and sent %d bytes where %d were due", c.Size, c.Room)}
	}
	return nil
}

func (s Signature) differ(theirs Signature, peer int) error {
	switch diff := s ^ theirs; {
	case diff&opMask != 0 && int(theirs&opMask) < len(schedule.Ops()):
		return &Disagreement{Peer: peer, How: schedule.Op(theirs & opMask).String()}
	case diff&rootMask != 0:
		return &Disagreement{Peer: peer, How: "it with another root"}
	}
	return &Disagreement{Peer: peer, How: "it with another size"}
}
