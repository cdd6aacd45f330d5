package algorithm

import "github.com/simrun/simrun/runtime/internal/pattern"

func fewerElementsThanVRanks(c *call) (name, why string) {
	if elements(c) < int64(pattern.NewExchange(c.Size, pattern.Binary()).VRanks) {
		return "linear", "there are fewer elements than the largest power of two within the ranks"
	}
	return "", ""
}

// halving is the reduce-scatter that opens Rabenseifner's algorithms. Of two ranks in
// one virtual rank, the lower goes on.
type halving struct {
	pattern.Exchange
	vrank, mate int
	sum         region
}

func newHalving(c *call, sum region) halving {
	h := halving{Exchange: *pattern.NewExchange(c.Size, pattern.Binary()), sum: sum}
	h.vrank, h.mate = h.VRank(c.Rank)
	return h
}

func (h *halving) surplus(c *call) bool { return h.mate >= 0 && h.mate < c.Rank }

// split returns the part of sum that a virtual rank keeps in a step, and the part it gives away.
func (h *halving) split(c *call, vrank, step int) (keep, give region) {
	start, n := int64(0), elements(c)
	for s := 0; s <= step; s++ {
		lower := h.sum.Slice(start*c.Elem, n/2*c.Elem)
		upper := h.sum.Slice((start+n/2)*c.Elem, (n-n/2)*c.Elem)
		if vrank>>s&1 == 0 {
			keep, give, n = lower, upper, n/2
		} else {
			keep, give, start, n = upper, lower, start+n/2, n-n/2
		}
	}
	return keep, give
}

// landing is where another rank's share of a part of sum arrives.
func (h *halving) landing(part region) region { return scratch(part.Off-h.sum.Off, part.Len) }

// round reports whether the reduce-scatter holds the round. Its last fold is left in
// the round that follows, for the caller to add to.
func (h *halving) round(c *call, at *cursor, r *round) bool {
	if *at == 0 && h.sum != input(c) {
		move(r, h.sum, c.In())
	}
	if h.mate >= 0 {
		if i, ok := at.within(2); ok {
			h.mergeMates(c, i, r)
			return true
		}
		if h.surplus(c) {
			return false
		}
	}
	step, ok := at.within(h.Rounds)
	if step > 0 && step <= h.Rounds {
		keep, _ := h.split(c, h.vrank, step-1)
		combine(r, keep, h.landing(keep), keep)
	}
	if ok {
		keep, give := h.split(c, h.vrank, step)
		swap(r, h.First(h.vrank^1<<step), give, h.landing(keep))
	}
	return ok
}

// mergeMates has each of two mates reduce one half, and the lower collect both.
func (h *halving) mergeMates(c *call, i int, r *round) {
	keep, give := h.split(c, c.Rank%2, 0)
	if i == 0 {
		swap(r, h.mate, give, h.landing(keep))
		return
	}
	combine(r, keep, h.landing(keep), keep)
	if h.surplus(c) {
		r.Send(h.mate, keep)
	} else {
		r.Recv(h.mate, give)
	}
}

func rabenseifnerAllreduce(c *call, i int, r *round) bool {
	if c.Size == 1 {
		return alone(c, i, r)
	}
	h, at := newHalving(c, c.Out()), cursor(i)
	if h.round(c, &at, r) {
		return true
	}
	if !h.surplus(c) {
		if j, ok := at.within(h.Rounds); ok {
			step := h.Rounds - 1 - j
			keep, give := h.split(c, h.vrank, step)
			swap(r, h.First(h.vrank^1<<step), keep, give)
			return true
		}
	}
	switch {
	case h.mate < 0 || !at.here():
		return false
	case h.surplus(c):
		r.Recv(h.mate, c.Out())
	default:
		r.Send(h.mate, c.Out())
	}
	return true
}

func rabenseifnerReduce(c *call, i int, r *round) bool {
	if c.Size == 1 {
		return alone(c, i, r)
	}
	h, at := newHalving(c, c.Scratch(1)), cursor(i)
	if c.Rank == c.Root {
		h.sum = c.Out()
	}
	if h.round(c, &at, r) {
		return true
	}
	rootVRank, rootMate := h.VRank(c.Root)
	if rootMate >= 0 && rootMate < c.Root {
		// A root that delegated its part takes over the virtual rank of rank 0.
		rootVRank = 0
		if c.Rank == 0 || c.Rank == c.Root {
			h.vrank = 0
			if keep, _ := h.split(c, 0, h.Rounds-1); !at.here() {
				return c.Rank == c.Root && h.gather(c, rootVRank, int(at), r)
			} else if c.Rank == 0 {
				r.Send(c.Root, keep)
			} else {
				r.Recv(0, keep)
			}
			return true
		}
	}
	return !h.surplus(c) && h.gather(c, rootVRank, int(at), r)
}

// gather undoes the halving towards the root's virtual rank.
func (h *halving) gather(c *call, rootVRank, i int, r *round) bool {
	step := h.Rounds - 1 - i
	if step < 0 || h.vrank>>(step+1) != rootVRank>>(step+1) {
		return false
	}
	keep, give := h.split(c, h.vrank, step)
	switch partner := h.vrank ^ 1<<step; {
	case h.vrank>>step == rootVRank>>step:
		r.Recv(h.First(partner), give)
	case partner == rootVRank:
		r.Send(c.Root, keep)
	default:
		r.Send(h.First(partner), keep)
	}
	return true
}
