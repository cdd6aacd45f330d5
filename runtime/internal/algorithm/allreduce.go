package algorithm

import (
	"math/bits"

	"github.com/simrun/simrun/runtime/internal/pattern"
	"github.com/simrun/simrun/runtime/schedule"
)

func allreduces() []*schedule.Algorithm {
	knomial := treeAllreduce("knomial", "up one k-nomial tree and down another", pattern.Knomial)
	knomial.KeepsOrder = true
	return []*schedule.Algorithm{
		{
			Name: "linear", Summary: "everyone sends to rank 0, which answers each", KeepsOrder: true,
			Round: linearAllreduce, Scratch: func(c *call) int64 { return linearScratch(c, 0) },
			Phases: twoPhases, Messages: twiceTreeEdges,
		},
		{
			Name: "recursive_doubling", Summary: "pairs swap their sums at doubling distances", KeepsOrder: true,
			Round: doublingAllreduce, Scratch: oneBuffer, Phases: doublingPhases, Messages: doublingMessages,
		},
		{
			Name: "ring", Summary: "a reduce-scatter and an allgather, both round a ring",
			Round: ringAllreduce, Fallback: fewerElementsThanRanks("recursive_doubling"),
			Scratch:  func(c *call) int64 { return int64(min(2, c.Size-1)) * evenPieces(c).of(0).Len },
			Messages: func(c *call) int64 { return 2 * allPairs(c) },
		},
		{
			Name: "rabenseifner", Summary: "a recursive-halving reduce-scatter, then a recursive-doubling allgather",
			Round: rabenseifnerAllreduce, Scratch: oneBuffer, Fallback: fewerElementsThanVRanks, WithRadix: radixRabenseifner(),
			Messages: func(c *call) int64 { return 2 * doublingMessages(c) },
		},
		treeAllreduce("kary", "up one k-ary heap and down another", pattern.Heap),
		knomial,
		{
			Name: "exchange", Summary: "circles of k ranks share their sums, digit by digit",
			Round: exchangeAllreduce, Scratch: exchangeScratch, Radix: schedule.PerRound, KeepsOrder: true,
			Phases: radixExchangePhases, Messages: radixExchangeMessages,
		},
	}
}

func treeAllreduce(name, summary string, tree pattern.Tree) *schedule.Algorithm {
	return &schedule.Algorithm{
		Name: name, Summary: summary, Radix: schedule.PerRound, Fans: true, Phases: twoPhases, Messages: twiceTreeEdges,
		Round: func(c *call, i int, r *round) bool {
			if c.Size == 1 {
				return alone(c, i, r)
			}
			f, at := newFanIn(c, tree(c.Rank, c.Size, c.Radix), 0, true), cursor(i)
			if f.round(c, &at, r) {
				return true
			}
			node := tree(c.Rank, c.Size, radixOut(c))
			r.Phase = 1
			return fanOut(c, &node, 0, c.Out(), int(at), r)
		},
		Scratch: func(c *call) int64 {
			f := newFanIn(c, tree(c.Rank, c.Size, c.Radix), 0, true)
			return f.scratch(c)
		},
	}
}

func linearAllreduce(c *call, i int, r *round) bool {
	at := cursor(i)
	if linearReduce(c, 0, linearBatch(c), &at, r) {
		return true
	}
	r.Phase = 1
	return at.here() && linearBcast(c, 0, r)
}

// doublingAllreduce starts from a copy in Scratch. A fold lands in its right operand,
// so the sum changes buffers whenever the rank is the lower of its pair.
func doublingAllreduce(c *call, i int, r *round) bool {
	if c.Size == 1 {
		return alone(c, i, r)
	}
	x := pattern.NewExchange(c.Size, pattern.Binary())
	vrank, mate := x.VRank(c.Rank)
	sum, spare := c.Scratch(0), c.Out()
	if i == 0 {
		move(r, sum, c.In())
	}
	if mate > c.Rank {
		return delegate(x, mate, sum, c.Out(), i, r)
	}
	step := i
	if mate >= 0 {
		step--
	}
	if step < 0 {
		r.Recv(mate, spare)
		return true
	}
	if step > x.Rounds {
		return false
	}
	if bits.OnesCount(uint(^vrank&(1<<step-1)))%2 == 1 {
		sum, spare = spare, sum
	}
	if i > 0 {
		combine(r, sum, spare, sum)
	}
	r.Phase = phaseOf(x, step)
	if step < x.Rounds {
		swap(r, x.Last(vrank^1<<step), sum, spare)
		return true
	}
	if mate >= 0 {
		r.Send(mate, sum)
	}
	move(r, c.Out(), sum)
	return true
}

func exchangeScratch(c *call) int64 {
	x, widest := pattern.NewExchange(c.Size, c.Radix), 1
	for step := range min(x.Rounds, len(c.Radix)) {
		widest = max(widest, x.Peers(0, step).Size)
	}
	return int64(widest-1) * c.Bytes
}

func exchangeAllreduce(c *call, i int, r *round) bool {
	if c.Size == 1 {
		return alone(c, i, r)
	}
	x := pattern.NewExchange(c.Size, c.Radix)
	vrank, mate := x.VRank(c.Rank)
	if mate >= 0 && mate < c.Rank {
		return delegate(x, mate, c.In(), c.Out(), i, r)
	}
	step, own := i, c.Out()
	if mate >= 0 {
		step--
	}
	if i <= 1 {
		own = input(c)
	}
	switch {
	case step < 0:
		r.Recv(mate, c.Scratch(0))
		return true
	case step > x.Rounds:
		return false
	case step > 0:
		foldCircle(x.Peers(vrank, step-1), c.Out(), own, c.Scratch(0), r)
	case mate >= 0:
		combine(r, c.Out(), own, c.Scratch(0))
	}
	if i > 0 {
		own = c.Out()
	}
	r.Phase = phaseOf(x, step)
	if step < x.Rounds {
		peers := x.Peers(vrank, step)
		for d := 1; d < peers.Size; d++ {
			member := peers.After(-d)
			r.Recv(x.First(peers.Member(member)), memberLanding(peers, member, c.Scratch(0)))
		}
		sendRound(x, peers, own, 0, r)
	} else if mate >= 0 {
		r.Send(mate, own)
	}
	return true
}

// memberLanding returns where a member's sum arrives. The others' lie end to end, from the first on.
func memberLanding(peers pattern.Peers, member int, first region) region {
	if member > peers.Own {
		member--
	}
	return first.Slice(int64(member)*first.Len, first.Len)
}

// foldCircle folds the members' sums into result from left to right, as they all do.
func foldCircle(peers pattern.Peers, result, own, firstLanding region, r *round) {
	sum := firstLanding
	if peers.Own == 0 {
		sum = own
	}
	for member := 1; member < peers.Size; member++ {
		dst, operand := result, memberLanding(peers, member, firstLanding)
		if member < peers.Own {
			dst = sum
		} else if member == peers.Own {
			operand = own
		}
		combine(r, dst, sum, operand)
		sum = dst
	}
}

func ringAllreduce(c *call, i int, r *round) bool {
	lap := c.Size - 1
	if lap == 0 {
		return alone(c, i, r)
	}
	if i >= 2*lap {
		return false
	}
	s, first := evenPieces(c), pattern.Wrap(i, c.Size)
	out, in := s.of(ahead(c, -first)), s.of(ahead(c, -first-1))
	stride := s.of(0).Len
	if i == 0 {
		move(r, c.Out(), input(c))
	}
	if i < lap {
		in = scratch(int64(i%2)*stride, in.Len)
	}
	r.Recv(ahead(c, -1), in)
	if i > 0 && i <= lap {
		combine(r, out, scratch(int64((i-1)%2)*stride, out.Len), out)
	}
	r.Send(ahead(c, 1), out)
	return true
}
