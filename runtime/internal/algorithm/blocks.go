package algorithm

import "github.com/simrun/simrun/runtime/schedule"

// row is a buffer of all blocks, lying end to end in rank order.
type row struct {
	space  schedule.Space
	layout *schedule.Blocks
	each   int64
	n      int
}

func inRow(c *call) row  { return row{schedule.In, c.InBlocks, c.Bytes, c.Size} }
func outRow(c *call) row { return row{schedule.Out, c.OutBlocks, c.Bytes, c.Size} }

// start returns where a rank's block starts, or with n where the last one ends.
func (w row) start(rank int) int64 {
	switch {
	case w.layout == nil:
		return int64(rank) * w.each
	case rank == w.n:
		return w.layout.Offsets[rank-1] + w.layout.Sizes[rank-1]
	default:
		return w.layout.Offsets[rank]
	}
}

// span returns the blocks from rank lo up to hi.
func (w row) span(lo, hi int) region {
	off := w.start(lo)
	return region{Space: w.space, Off: off, Len: w.start(hi) - off}
}

func (w row) all() region { return w.span(0, w.n) }

// run returns the bytes in count blocks from a rank's on, going round.
func (w row) run(rank, count int) int64 {
	if rank+count <= w.n {
		return w.span(rank, rank+count).Len
	}
	return w.span(rank, w.n).Len + w.span(0, rank+count-w.n).Len
}

// rotate copies the row to the start of Scratch, beginning with a rank's block.
func (w row) rotate(first int, r *round) {
	head, tail := w.span(first, w.n), w.span(0, first)
	move(r, scratch(0, head.Len), head)
	move(r, scratch(head.Len, tail.Len), tail)
}

// unrotate is the reverse of rotate.
func (w row) unrotate(first int, r *round) {
	head, tail := w.span(first, w.n), w.span(0, first)
	move(r, head, scratch(0, head.Len))
	move(r, tail, scratch(head.Len, tail.Len))
}

// rotated returns the row as it lies when it begins with a rank's block and holds
// count blocks: in place if that is rank 0 and the caller has the row, else in Scratch.
func (w row) rotated(first, count int, held bool) region {
	if first == 0 && held {
		return w.all()
	}
	return scratch(0, w.run(first, count))
}

func scratchNeeded(g region) int64 {
	if g.Space != schedule.Scratch {
		return 0
	}
	return g.Off + g.Len
}

// pieces cuts Out into one piece per rank. The first few are an element longer.
type pieces struct{ each, longer, elem, total int64 }

// evenPieces differ by at most an element.
func evenPieces(c *call) pieces {
	n, ranks := elements(c), int64(c.Size)
	return pieces{each: n / ranks * c.Elem, longer: n % ranks, elem: c.Elem, total: c.Bytes}
}

// roundedUpPieces are equal until the buffer runs out, so the last may be empty.
func roundedUpPieces(c *call) pieces {
	ranks := int64(c.Size)
	return pieces{each: (elements(c) + ranks - 1) / ranks * c.Elem, total: c.Bytes}
}

func (p pieces) start(i int) int64 {
	return min(int64(i)*p.each+min(int64(i), p.longer)*p.elem, p.total)
}

// span returns the pieces from lo up to hi, or to the end if that comes first.
func (p pieces) span(lo, hi int) region {
	return region{Space: schedule.Out, Off: p.start(lo), Len: p.start(hi) - p.start(lo)}
}

func (p pieces) of(i int) region { return p.span(i, i+1) }
