package pattern

import "math/bits"

// Exchange is a recursive exchange among any number of ranks. It has as many virtual ranks
// as the product of its rounds' radices. A surplus rank shares that of its left neighbour,
// its mate, so virtual ranks keep the order of the real ones.
//
//	n=8, k=3: 4 joins 3, and 6 joins 5; then {0,1,2} {3,5,7}; then {0,3} {1,5} {2,7}
type Exchange struct {
	VRanks, Rounds int
	// Surplus counts the virtual ranks that two ranks share.
	Surplus int

	firstShared int
	radices     []int
}

// NewExchange lays out an exchange among n ranks. The last round's radix is lowered
// to what fits.
func NewExchange(n int, radices []int) *Exchange {
	x := &Exchange{radices: radices} // on the caller's stack, as this is inlined
	x.layOut(n, radices)
	return x
}

func (x *Exchange) layOut(n int, radices []int) {
	if len(radices) == 1 && radices[0] == 2 {
		x.Rounds = bits.Len(uint(n)) - 1
		x.VRanks = 1 << (x.Rounds & 63)
		x.Surplus = n - x.VRanks
		return
	}
	x.VRanks = 1
	for ; 2*x.VRanks <= n; x.Rounds++ {
		k := radixAt(radices, x.Rounds, n)
		if x.VRanks*k > n {
			k = quotient(n, x.VRanks)
			x.firstShared = x.VRanks * (k - 1)
		}
		x.VRanks *= k
	}
	x.Surplus = n - x.VRanks
}

// VRank returns a rank's virtual rank, and the rank that shares it or -1.
func (x *Exchange) VRank(rank int) (vrank, mate int) {
	switch offset := rank - x.firstShared; {
	case offset < 0:
		return rank, -1
	case offset < 2*x.Surplus:
		return x.firstShared + offset>>1, x.firstShared + (offset ^ 1)
	default:
		return rank - x.Surplus, -1
	}
}

// First returns the lower rank in a virtual rank. First(VRanks) is the number of ranks.
func (x *Exchange) First(vrank int) int { return vrank + max(0, min(vrank-x.firstShared, x.Surplus)) }

// Last returns the higher rank in a virtual rank.
func (x *Exchange) Last(vrank int) int { return x.First(vrank+1) - 1 }

// Peers is the virtual ranks that meet in one round: those that differ only in one digit.
type Peers struct {
	// Size is the round's radix, and Own the caller's index.
	Size, Own int
	// Stride is the distance between members, and so the number of virtual ranks that each
	// has heard from before.
	Stride int

	first int
}

// Peers returns those whom a virtual rank meets in a round.
func (x *Exchange) Peers(vrank, round int) Peers {
	stride := product(x.radices, round, x.VRanks)
	k := radixAt(x.radices, round, x.VRanks)
	if stride*k > x.VRanks {
		k = quotient(x.VRanks, stride)
	}
	own := remainder(quotient(vrank, stride), k)
	return Peers{Size: k, Own: own, Stride: stride, first: vrank - own*stride}
}

// Member returns the virtual rank of member i.
func (c Peers) Member(i int) int { return c.first + i*c.Stride }

// After returns the index of the member d places after the caller, going round.
func (c Peers) After(d int) int { return Wrap(c.Own+d, c.Size) }

// Stride returns the distance between a rank and its nearest partner in a round of a
// dissemination among n ranks, and the round's radix, lowered to what fits. The
// radix is below 2 once the rounds are over.
func Stride(n int, radices []int, round int) (stride, k int) {
	stride = product(radices, round, n)
	k = radixAt(radices, round, n)
	if stride*(k-1) >= n {
		k = quotient(n-1, stride) + 1
	}
	return stride, k
}

// Depth returns the number of rounds of a dissemination among n ranks.
func Depth(n int, radices []int) int {
	rounds := 0
	for reach := 1; reach < n; rounds++ {
		reach *= radixAt(radices, rounds, n)
	}
	return rounds
}

// product multiplies the radices of the first rounds, stopping once it reaches n.
func product(radices []int, rounds, n int) int {
	if len(radices) == 1 && radices[0] == 2 {
		return 1 << min(rounds, bits.Len(uint(n-1)))
	}
	p := 1
	for i := 0; i < rounds && p < n; i++ {
		p *= radixAt(radices, i, n)
	}
	return p
}

// Wrap returns i modulo n, for i from -n up to 2n.
func Wrap(i, n int) int {
	switch {
	case i < 0:
		return i + n
	case i >= n:
		return i - n
	default:
		return i
	}
}
