package pattern

import "math/bits"

// Exchange is a recursive exchange among any number of ranks. It has as many seats
// as the product of its rounds' radices. A surplus rank shares the seat of its left
// neighbour, so seats keep the order of ranks.
//
//	n=8, k=3: 4 sits with 3, 6 with 5; then {0,1,2} {3,5,7}; then {0,3} {1,5} {2,7}
type Exchange struct {
	Seats, Rounds int
	// Surplus counts the seats that two ranks share.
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
		x.Seats = 1 << (x.Rounds & 63)
		x.Surplus = n - x.Seats
		return
	}
	x.Seats = 1
	for ; 2*x.Seats <= n; x.Rounds++ {
		k := radixAt(radices, x.Rounds, n)
		if x.Seats*k > n {
			k = quotient(n, x.Seats)
			x.firstShared = x.Seats * (k - 1)
		}
		x.Seats *= k
	}
	x.Surplus = n - x.Seats
}

// Seat returns a rank's seat, and the rank that shares it or -1.
func (x *Exchange) Seat(rank int) (seat, mate int) {
	switch offset := rank - x.firstShared; {
	case offset < 0:
		return rank, -1
	case offset < 2*x.Surplus:
		return x.firstShared + offset>>1, x.firstShared + (offset ^ 1)
	default:
		return rank - x.Surplus, -1
	}
}

// First returns the lower rank in a seat. First(Seats) is the number of ranks.
func (x *Exchange) First(seat int) int { return seat + max(0, min(seat-x.firstShared, x.Surplus)) }

// Last returns the higher rank in a seat.
func (x *Exchange) Last(seat int) int { return x.First(seat+1) - 1 }

// Circle is the seats that meet in one round: those that differ only in one digit.
type Circle struct {
	// Size is the round's radix, and Own the caller's index.
	Size, Own int
	// Stride is the distance between members, and so the number of seats that each
	// has heard from before.
	Stride int

	first int
}

// Circle returns those whom a seat meets in a round.
func (x *Exchange) Circle(seat, round int) Circle {
	stride := product(x.radices, round, x.Seats)
	k := radixAt(x.radices, round, x.Seats)
	if stride*k > x.Seats {
		k = quotient(x.Seats, stride)
	}
	own := remainder(quotient(seat, stride), k)
	return Circle{Size: k, Own: own, Stride: stride, first: seat - own*stride}
}

// Member returns the seat of member i.
func (c Circle) Member(i int) int { return c.first + i*c.Stride }

// After returns the index of the member d places after the caller, going round.
func (c Circle) After(d int) int { return Wrap(c.Own+d, c.Size) }

// Stride returns the distance between a rank and its nearest partner in a round of a
// dissemination among n ranks, and the round's radix, lowered to what fits. The
// radix is below 2 once the rounds are over.
func Stride(n int, radices []int, round int) (stride, k int) {
	stride, k = product(radices, round, n), radixAt(radices, round, n)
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
