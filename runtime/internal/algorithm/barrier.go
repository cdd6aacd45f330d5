package algorithm

import (
	"github.com/simrun/simrun/runtime/internal/pattern"
	"github.com/simrun/simrun/runtime/schedule"
)

func barriers() []*schedule.Algorithm {
	return []*schedule.Algorithm{
		treeBarrier("linear", "all report to rank 0, which releases each", pattern.Flat, schedule.NoRadix),
		{
			Name: "double_ring", Summary: "a token goes round twice",
			Round: doubleRing, Messages: func(c *call) int64 { return 2 * int64(c.Size) * min(1, treeEdges(c)) },
		},
		{
			Name: "recursive_doubling", Summary: "pairs at doubling distances; surplus ranks report first",
			Round: doublingBarrier, Phases: doublingPhases, Messages: doublingMessages,
		},
		{
			Name: "bruck", Summary: "round i signals the rank 2^i ahead",
			Round:    func(c *call, i int, r *round) bool { return disseminate(c, pattern.Binary(), i, r) },
			Phases:   func(c *call) int { return max(1, pattern.Depth(c.Size, pattern.Binary())) },
			Messages: bruckMessages,
		},
		treeBarrier("tree", "up and down a binomial tree", pattern.LowBinomial, schedule.NoRadix),
		treeBarrier("kary", "up one k-ary heap and down another", pattern.Heap, schedule.PerRound),
		treeBarrier("knomial", "up one k-nomial tree and down another", pattern.Knomial, schedule.PerRound),
		{
			Name: "dissemination", Summary: "round i signals k-1 ranks, k^i apart", Radix: schedule.PerRound,
			Round:    func(c *call, i int, r *round) bool { return disseminate(c, c.Radix, i, r) },
			Phases:   func(c *call) int { return max(1, pattern.Depth(c.Size, c.Radix)) },
			Messages: radixBruckMessages,
		},
		{
			Name: "exchange", Summary: "circles of k ranks meet, digit by digit", Radix: schedule.PerRound,
			Round: exchangeBarrier, Phases: radixExchangePhases, Messages: radixExchangeMessages,
		},
	}
}

func treeBarrier(name, summary string, tree pattern.Tree, radix schedule.RadixUse) *schedule.Algorithm {
	return &schedule.Algorithm{
		Name: name, Summary: summary, Radix: radix, Fans: radix == schedule.PerRound, Phases: twoPhases, Messages: twiceTreeEdges,
		Round: func(c *call, i int, r *round) bool {
			node, at := tree(c.Rank, c.Size, c.Radix), cursor(i)
			if signalUp(&node, &at, r) {
				return true
			}
			node = tree(c.Rank, c.Size, radixOut(c))
			r.Phase = 1
			return fanOut(c, &node, 0, region{}, int(at), r)
		},
	}
}

func doubleRing(c *call, i int, r *round) bool {
	switch sends := (i%2 == 0) == (c.Rank == 0); {
	case i >= 4 || c.Size == 1:
		return false
	case !sends:
		r.Recv(ahead(c, -1), region{})
	case i < 2:
		r.Send(ahead(c, 1), region{})
	default:
		r.SyncSend(ahead(c, 1), region{})
	}
	return true
}

func disseminate(c *call, radices []int, i int, r *round) bool {
	stride, k := pattern.Stride(c.Size, radices, i)
	r.Phase = i
	for j := 1; j < k; j++ {
		r.Recv(ahead(c, -j*stride), region{})
	}
	for j := 1; j < k; j++ {
		r.Send(ahead(c, j*stride), region{})
	}
	return k > 1
}

// phaseOf numbers the phases of an exchange. Surplus ranks, if there are any, report
// in phase 0 and are released in the phase of round x.Rounds.
func phaseOf(x *pattern.Exchange, round int) int { return round + min(x.Surplus, 1) }

func exchangePhases(n int, radices []int) int {
	x := pattern.NewExchange(n, radices)
	return max(1, x.Rounds+2*min(x.Surplus, 1))
}

func doublingPhases(c *call) int      { return exchangePhases(c.Size, pattern.Binary()) }
func radixExchangePhases(c *call) int { return exchangePhases(c.Size, c.Radix) }

// delegate is the whole part of a surplus rank: it hands its data to its mate, and is
// given the result.
func delegate(x *pattern.Exchange, mate int, give, take region, i int, r *round) bool {
	switch i {
	case 0:
		r.Send(mate, give)
	case 1:
		r.Phase = phaseOf(x, x.Rounds)
		r.Recv(mate, take)
	}
	return i < 2
}

func doublingBarrier(c *call, i int, r *round) bool {
	x, at := pattern.NewExchange(c.Size, pattern.Binary()), cursor(i)
	if c.Rank >= x.VRanks {
		return delegate(x, c.Rank-x.VRanks, region{}, region{}, i, r)
	}
	proxy := c.Rank < x.Surplus
	if proxy && at.here() {
		r.Recv(c.Rank+x.VRanks, region{})
		return true
	}
	step, meeting := at.within(x.Rounds)
	r.Phase = phaseOf(x, step)
	switch {
	case meeting:
		swap(r, c.Rank^1<<step, region{}, region{})
	case proxy && at.here():
		r.SyncSend(c.Rank+x.VRanks, region{})
	default:
		return false
	}
	return true
}

func exchangeBarrier(c *call, i int, r *round) bool {
	x, at := pattern.NewExchange(c.Size, c.Radix), cursor(i)
	vrank, mate := x.VRank(c.Rank)
	if mate == c.Rank-1 && mate >= 0 {
		return delegate(x, mate, region{}, region{}, i, r)
	}
	if mate >= 0 && at.here() {
		r.Recv(mate, region{})
		return true
	}
	step, meeting := at.within(x.Rounds)
	r.Phase = phaseOf(x, step)
	switch {
	case meeting:
		peers := x.Peers(vrank, step)
		for d := 1; d < peers.Size; d++ {
			r.Recv(x.First(peers.Member(peers.After(-d))), region{})
		}
		sendRound(x, peers, region{}, 0, r)
	case mate >= 0 && at.here():
		r.Send(mate, region{})
	default:
		return false
	}
	return true
}

// sendRound sends to the rest of a set of peers. Each member starts with its own
// neighbour, so that none is everybody's first.
func sendRound(x *pattern.Exchange, peers pattern.Peers, data region, at int64, r *round) {
	for d := 1; d < peers.Size; d++ {
		r.SendSlice(x.First(peers.Member(peers.After(d))), data, at)
	}
}
