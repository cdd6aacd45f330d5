// Package schedule is the language that collective algorithms are written in.
// An algorithm is a pure function from a call and a round number to that round's
// steps, so it holds no state, and the same code runs on every engine and backend.
package schedule

// Op is a kind of collective.
type Op uint8

// The collectives. Where a rank's buffers hold blocks, In and Out are laid out as:
//
//	Allgather      one block    -> all blocks
//	Alltoall       all blocks   -> all blocks
//	Gather         one block    -> all blocks, at the root only
//	Scatter        all blocks, at the root only -> one block
//	ReduceScatter  all blocks   -> one block
//
// Bcast uses Out alone. Reduce has an Out at the root only.
const (
	Barrier Op = iota
	Bcast
	Reduce
	Allreduce
	Allgather
	Alltoall
	Gather
	Scatter
	ReduceScatter
	Scan
	Exscan
)

var opNames = [...]string{
	"barrier", "bcast", "reduce", "allreduce", "allgather", "alltoall",
	"gather", "scatter", "reduce_scatter", "scan", "exscan",
}

// Ops returns every collective.
func Ops() []Op {
	ops := make([]Op, len(opNames))
	for i := range ops {
		ops[i] = Op(i)
	}
	return ops
}

func (o Op) String() string { return opNames[o] }

// Rooted reports whether the collective has a root.
func (o Op) Rooted() bool { return o == Bcast || o == Reduce || o == Gather || o == Scatter }

// OneWay reports whether some rank may finish the collective before another has begun it.
func (o Op) OneWay() bool { return o.Rooted() || o == Scan || o == Exscan }

// Reduces reports whether the collective applies an operator.
func (o Op) Reduces() bool {
	return o == Reduce || o == Allreduce || o == ReduceScatter || o == Scan || o == Exscan
}

// Blockwise reports whether a call's size is one rank's block, not the whole buffer.
func (o Op) Blockwise() bool { return o >= Allgather && o <= ReduceScatter }

// Radices gives the radix of each round; the last one serves all later rounds.
type Radices []int

// At returns the radix of round i.
func (r Radices) At(i int) int { return r[min(i, len(r)-1)] }

// Blocks lays out unequal blocks in a buffer, in bytes.
type Blocks struct {
	Offsets, Sizes []int64 // one of each per rank
}

// Call is one rank's part in one collective. Ranks count within its group.
type Call struct {
	Rank, Size, Root int
	// Bytes is the whole buffer, or one block if the op is blockwise. With unequal
	// blocks it is this rank's own.
	Bytes int64
	// Elem is the size of an element, at least 1. No step may split one.
	Elem int64
	// Radix is never empty if the algorithm has a [RadixUse].
	Radix Radices
	// RadixOut is the radix of the way down, where an algorithm fans in and then out.
	RadixOut Radices
	// InBlocks and OutBlocks lay out a buffer of all blocks. Nil means equal blocks.
	InBlocks, OutBlocks *Blocks
	// InPlace says that In and Out are the same memory. Only reduce, allreduce,
	// scan and exscan are called so.
	InPlace bool
	// Ordered says that the operator does not commute.
	Ordered bool
}

// In returns the first Bytes of the input.
func (c *Call) In() Region { return Region{Space: In, Len: c.Bytes} }

// Out returns the first Bytes of the output.
func (c *Call) Out() Region { return Region{Space: Out, Len: c.Bytes} }

// Scratch returns the i-th stretch of Bytes in the scratch space.
func (c *Call) Scratch(i int) Region {
	return Region{Space: Scratch, Off: int64(i) * c.Bytes, Len: c.Bytes}
}

// InBlock returns rank's block of an input that holds all blocks.
func (c *Call) InBlock(rank int) Region { return c.block(In, c.InBlocks, rank) }

// OutBlock returns rank's block of an output that holds all blocks.
func (c *Call) OutBlock(rank int) Region { return c.block(Out, c.OutBlocks, rank) }

func (c *Call) block(s Space, b *Blocks, rank int) Region {
	if b == nil {
		return Region{Space: s, Off: int64(rank) * c.Bytes, Len: c.Bytes}
	}
	return Region{Space: s, Off: b.Offsets[rank], Len: b.Sizes[rank]}
}
