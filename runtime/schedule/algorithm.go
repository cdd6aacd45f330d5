package schedule

import "cmp"

// RadixUse says what an algorithm makes of [Call.Radix].
type RadixUse uint8

const (
	// NoRadix marks an algorithm of fixed shape.
	NoRadix RadixUse = iota
	// Chains takes one number of chains, at least 1.
	Chains
	// PerRound takes a radix of at least 2 for each round, or each depth of a tree.
	PerRound
)

// MaxPhaseBytes is the largest call for which an algorithm must keep the promise of
// [Algorithm.Phases]. Above it, a reduction takes its operands a few at a time.
const MaxPhaseBytes = 64 << 10

// Algorithm is one way to run a collective. Only Op, Name and Round are required.
// Its functions are pure, allocate nothing and may run on many threads at once.
type Algorithm struct {
	Op   Op
	Name string
	// Summary describes the shape in one line.
	Summary string

	// Round adds the steps of round i, which may be none, and returns false
	// instead if the rank's part is over. It may be asked for a round again.
	Round func(c *Call, i int, r *Round) bool
	// Scratch returns the size of the rank's scratch space.
	Scratch func(c *Call) int64
	// Fallback names the algorithm to run instead when this one cannot serve the
	// call, and says why; else it returns "". Every rank must get the same answer.
	Fallback func(c *Call) (name, why string)
	// Messages estimates how many messages all ranks send together.
	Messages func(c *Call) int64

	// Phases lets the algorithm run on shared memory, where a rank publishes one
	// buffer per phase. It returns their number, the same on every rank. A send and
	// its receive have the same [Round.Phase], and phases never fall from round to
	// round. In each phase a rank has at most one round that receives, and at most
	// one that sends, whose sends all name the same region, of Bytes or empty.
	Phases func(c *Call) int
	// Slices lets the sends of a phase name different stretches of one buffer, by [Round.SendSlice].
	// They must all be ready at the first. Others may still read them when the round is over, so
	// one may be written again only once its reader has sent something in a later phase.
	Slices bool

	Radix RadixUse
	// Fans has an algorithm with [PerRound] take the parameters' fan-in radices as [Call.Radix], and
	// their fan-out radices as [Call.RadixOut]. A bcast or a scatter gets the fan-out radices as both.
	Fans bool
	// WithRadix runs in place of an algorithm of fixed shape when that is given radices. It has the same name.
	WithRadix *Algorithm
	// KeepsOrder says that reductions fold in rank order, so the operator need not commute.
	KeepsOrder bool
	// Nonblocking says that MPI libraries start even a round's only send with a call that
	// does not block, as they do down a tree. Some protocols differ by that.
	Nonblocking bool
	// UnequalBlocks says that the algorithm follows [Call.InBlocks] and
	// [Call.OutBlocks], given that only the ranks that hold all blocks have them.
	UnequalBlocks bool
	// AdjacentBlocks says that it follows unequal blocks that lie end to end in rank
	// order, if every rank is given their layout.
	AdjacentBlocks bool
}

// Vector returns the size of what a call's slices are cut from: all blocks, if the op is blockwise.
func (a *Algorithm) Vector(c *Call) int64 {
	blocks := cmp.Or(c.InBlocks, c.OutBlocks)
	switch {
	case !a.Op.Blockwise():
		return c.Bytes
	case blocks == nil:
		return c.Bytes * int64(c.Size)
	}
	return blocks.Offsets[c.Size-1] + blocks.Sizes[c.Size-1]
}
