package algorithm

import (
	"github.com/simrun/simrun/runtime/internal/pattern"
)

// slicing is a rank's part in a reduce-scatter by any radices, and in the allgather that undoes it.
// The vector has one piece for each virtual rank. In each round, the members of a circle divide the
// pieces that they share, and each folds its part in rank order. So the first round joins consecutive
// ranks and moves the most data, and a virtual rank ends with the piece that its digits name in reverse.
//
//	6 ranks, radices 3 and 2: {0,1,2} {3,4,5} take thirds; {0,3} {1,4} {2,5} halve them; rank 1 has piece 2
//
// Empty parts are not sent.
type slicing struct {
	pattern.Exchange
	vrank, mate int

	// blocks is set if a piece is the blocks of a virtual rank. Otherwise the vector's elements are
	// dealt evenly into so many slices, and those evenly among the pieces.
	blocks row
	slices int
	// sums is where the sum of the vector's start would be, and landings where others' parts arrive.
	sums, landings region
}

func newSlicing(c *call) slicing {
	s := slicing{Exchange: *pattern.NewExchange(c.Size, c.Radix)}
	s.vrank, s.mate = s.VRank(c.Rank)
	return s
}

// sliceElements builds the sums in Out.
func sliceElements(c *call) slicing {
	s := newSlicing(c)
	s.slices = s.VRanks
	s.sums = c.Out()
	s.landings = scratch(0, 0)
	return s
}

func (s *slicing) surplus(c *call) bool { return s.mate >= 0 && s.mate < c.Rank }

// phases counts those of the reduce-scatter, in the first of which any surplus ranks report.
func (s *slicing) phases() int { return phaseOf(&s.Exchange, s.Rounds) }

// stretch is some bytes of the vector.
type stretch struct{ off, len int64 }

func (t stretch) of(vector region) region { return vector.Slice(t.off, t.len) }

func (s *slicing) start(c *call, piece int) int64 {
	if s.slices == 0 {
		return s.blocks.start(s.First(piece))
	}
	return sliceStart(c, s.firstSlice(piece), s.slices)
}

func (s *slicing) firstSlice(piece int) int { return (piece*s.slices + s.VRanks - 1) / s.VRanks }

// sliceStart returns where one of so many slices starts. They differ by at most an element.
func sliceStart(c *call, slice, slices int) int64 {
	n, i, count := elements(c), int64(slice), int64(slices)
	return (n/count*i + n%count*i/count) * c.Elem
}

func (s *slicing) pieces(c *call, first, count int) stretch {
	off := s.start(c, first)
	return stretch{off, s.start(c, first+count) - off}
}

func (s *slicing) whole(c *call) stretch { return s.pieces(c, 0, s.VRanks) }

// circle is the virtual ranks that meet in a round. Each takes width pieces, from the first on.
type circle struct {
	pattern.Peers
	first, width int
}

func (s *slicing) circle(step int) circle {
	o := circle{width: s.VRanks}
	for i := range step + 1 {
		o.first += o.Own * o.width
		o.Peers = s.Peers(s.vrank, i)
		o.width /= o.Size
	}
	return o
}

func (s *slicing) part(c *call, o *circle, member int) stretch {
	return s.pieces(c, o.first+member*o.width, o.width)
}

// held returns the vector that has the rank's sums before a round.
func (s *slicing) held(c *call, step int) region {
	if step == 0 && s.mate < 0 {
		return input(c)
	}
	return s.sums
}

func (s *slicing) scratch(c *call) int64 {
	if s.surplus(c) {
		return 0
	}
	var most int64
	if s.mate >= 0 {
		most = s.whole(c).len
	}
	for step := range s.Rounds {
		o := s.circle(step)
		most = max(most, int64(o.Size-1)*s.part(c, &o, o.Own).len)
	}
	return s.landings.Off + most
}

func sendSlice(r *round, to int, vector region, t stretch) {
	if t.len > 0 {
		r.SendSlice(to, t.of(vector), t.off)
	}
}

func recvSlice(r *round, from int, into region, t stretch) {
	if t.len > 0 {
		r.RecvSlice(from, into, t.off)
	}
}

// reduceScatter reports whether it holds the round. Its last fold is left in the round that follows,
// for the caller to add to.
func (s *slicing) reduceScatter(c *call, at *cursor, r *round) bool {
	whole := s.whole(c)
	if s.mate >= 0 && at.here() {
		if s.surplus(c) {
			sendSlice(r, s.mate, input(c), whole)
		} else {
			recvSlice(r, s.mate, whole.of(s.landings), whole)
		}
		return true
	}
	if s.surplus(c) {
		return false
	}
	step, meeting := at.within(s.Rounds)
	switch {
	case step > s.Rounds:
	case step > 0:
		o := s.circle(step - 1)
		own := s.part(c, &o, o.Own)
		foldCircle(o.Peers, own.of(s.sums), own.of(s.held(c, step-1)), s.landings.Slice(0, own.len), r)
	case s.mate >= 0:
		combine(r, whole.of(s.sums), whole.of(input(c)), whole.of(s.landings))
	}
	if !meeting {
		return false
	}
	r.Phase = phaseOf(&s.Exchange, step)
	o := s.circle(step)
	own := s.part(c, &o, o.Own)
	for d := 1; d < o.Size; d++ {
		member := o.After(-d)
		recvSlice(r, s.First(o.Member(member)), memberLanding(o.Peers, member, s.landings.Slice(0, own.len)), own)
	}
	for d := 1; d < o.Size; d++ {
		member := o.After(d)
		sendSlice(r, s.First(o.Member(member)), s.held(c, step), s.part(c, &o, member))
	}
	return true
}

// allgather gives round i of the way back, whose phases count from the given one.
func (s *slicing) allgather(c *call, phase, i int, r *round) bool {
	if i < s.Rounds && !s.surplus(c) {
		r.Phase = phase + i
		o := s.circle(s.Rounds - 1 - i)
		for d := 1; d < o.Size; d++ {
			member := o.After(-d)
			theirs := s.part(c, &o, member)
			recvSlice(r, s.First(o.Member(member)), theirs.of(s.sums), theirs)
		}
		own := s.part(c, &o, o.Own)
		for d := 1; d < o.Size; d++ {
			sendSlice(r, s.First(o.Member(o.After(d))), s.sums, own)
		}
		return true
	}
	r.Phase = phase + s.Rounds
	switch whole := s.whole(c); {
	case s.surplus(c) && i == 0:
		recvSlice(r, s.mate, s.sums, whole)
	case s.mate > c.Rank && i == s.Rounds:
		sendSlice(r, s.mate, s.sums, whole)
	default:
		return false
	}
	return true
}

// piece returns the one that the rank holds after the reduce-scatter.
func (s *slicing) piece() int {
	if s.Rounds == 0 {
		return 0
	}
	o := s.circle(s.Rounds - 1)
	return o.first + o.Own
}

// holder returns the rank that holds a piece then.
func (s *slicing) holder(piece int) int {
	vrank, width := 0, s.VRanks
	for step := range s.Rounds {
		peers := s.Peers(0, step)
		width /= peers.Size
		vrank += piece / width * peers.Stride
		piece %= width
	}
	return s.First(vrank)
}
