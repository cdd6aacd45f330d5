package tune

import (
	"math"
	"slices"
	"strings"
)

// span does the arithmetic of radices for an algorithm among n ranks.
type span struct {
	n int
	// heap says that a radix counts a parent's children, not the values of a digit.
	heap bool
}

func spanOf(algorithm string, n int) span {
	return span{max(n, 2), strings.HasSuffix(algorithm, "kary")}
}

// rounds spells a list out, with one radix for each round that it needs.
func (s span) rounds(list []int) []int {
	var rounds []int
	for reach, width := 1, 1; reach < s.n; {
		k := min(list[min(len(rounds), len(list)-1)], s.n)
		rounds, width = append(rounds, k), width*k
		if s.heap {
			reach += width
		} else {
			reach = width
		}
	}
	return rounds
}

// finish returns the first rounds, and the least radix that then ends in one more.
func (s span) finish(first []int) []int {
	reach, width := 1, 1
	for _, k := range first {
		width = min(width*k, s.n)
		reach += width
	}
	left := s.n
	if s.heap {
		left -= reach
	}
	return append(slices.Clone(first), max(2, (left+width-1)/width))
}

// short returns a list without the rounds that it does not need, and without repeats at its end.
func (s span) short(list []int) []int {
	list = s.rounds(list)
	if last := len(list) - 1; !s.heap && slices.Min(list) != slices.Max(list) {
		list = s.finish(list[:last])
	}
	for len(list) > 1 && list[len(list)-1] == list[len(list)-2] {
		list = list[:len(list)-1]
	}
	return list
}

// geometricRange returns numbers from least to most: all while they are small, and then about a fifth apart.
func geometricRange(least, most int) []int {
	var geometricRange []int
	for k := least; k < most; k += max(1, k/5) {
		geometricRange = append(geometricRange, k)
	}
	return append(geometricRange, max(least, most))
}

// ladder returns single radices, ascending: the least of each depth, the powers of two, and if it is
// dense, others between.
func (s span) ladder(dense bool) []int {
	var ladder []int
	if dense {
		ladder = geometricRange(2, s.n)
	}
	for k, depth := 2, s.n+1; depth > 1; k++ {
		if d := len(s.rounds([]int{k})); d < depth || k&(k-1) == 0 {
			ladder, depth = append(ladder, k), d
		}
	}
	slices.Sort(ladder)
	return slices.Compact(ladder)
}

const mostLopsided = 128

// even returns the lists of a depth whose radices are most alike: those that just
// cover the ranks, and those whose product is exactly their number. Dense adds
// the lopsided ones of a small tree, whose root serves many while a few others fetch the rest.
func (s span) even(depth int, dense bool) [][]int {
	var lists [][]int
	if depth == 2 && dense && s.n <= mostLopsided {
		for _, first := range geometricRange(2, s.n-1) {
			list := s.finish([]int{first})
			for lists = append(lists, s.short(list)); s.heap && list[1] < min(s.n-first, first); {
				list = []int{first, 2 * list[1]}
				lists = append(lists, s.short(list))
			}
		}
	}
	for _, exact := range []bool{false, true} {
		var list []int
		for left := s.n; left > 1 && len(list) < depth; {
			k := max(2, int(math.Ceil(math.Pow(float64(left), 1/float64(depth-len(list)))-1e-9)))
			for exact && left%k != 0 {
				k++
			}
			list, left = append(list, k), (left+k-1)/k
		}
		slices.Sort(list)
		lists = append(lists, s.short(list))
		slices.Reverse(list)
		lists = append(lists, s.short(list), s.short(s.finish(list[:len(list)-1])))
	}
	return lists
}

// aligned returns lists that finish with runs of so many ranks before they go on between
// the runs, so that their rounds follow the nodes or switches.
func (s span) aligned(run int) (lists [][]int) {
	if s.heap || run < 2 || run >= s.n {
		return nil
	}
	for _, within := range factorings(run) {
		for _, between := range factorings((s.n + run - 1) / run) {
			lists = append(lists, s.short(slices.Concat(within, between)))
		}
	}
	return lists
}

// factorings returns n whole, as its two nearest factors, and as its primes.
func factorings(n int) [][]int {
	lists := [][]int{{n}}
	for k := int(math.Sqrt(float64(n))); k > 1; k-- {
		if n%k == 0 {
			lists = append(lists, []int{k, n / k})
			break
		}
	}
	var primes []int
	for k := 2; n > 1; {
		if n%k == 0 {
			primes, n = append(primes, k), n/k
		} else {
			k++
		}
	}
	return append(lists, primes)
}

// neighbours returns the lists one step from a list.
func (s span) neighbours(list []int) [][]int {
	var near [][]int
	add := func(list []int) {
		if slices.Min(list) >= 2 {
			near = append(near, s.short(list))
		}
	}
	rounds := s.rounds(list)
	last := len(rounds) - 1
	if len(list) == 1 {
		add([]int{list[0] - 1})
		add([]int{list[0] + 1})
	}
	for i, k := range rounds[:last] {
		for _, step := range []int{-1, 1, -k / 4, k / 3} {
			moved := slices.Clone(rounds)
			moved[i] += step
			if moved[i] >= 2 && step != 0 {
				add(s.finish(moved[:last]))
				if s.heap {
					add(moved)
				}
			}
		}
		swapped := slices.Clone(rounds)
		swapped[i], swapped[i+1] = swapped[i+1], swapped[i]
		add(swapped)
	}
	add(s.finish(rounds[:last]))
	// One round fewer, and one more.
	if last > 0 {
		add(s.finish(rounds[:last-1]))
	}
	fitted := s.finish(rounds[:last])
	for _, k := range []int{fitted[last] - 1, (fitted[last] + 1) / 2, 2} {
		if k >= 2 {
			add(s.finish(append(slices.Clone(rounds[:last]), k)))
		}
	}
	if s.heap {
		// A wider last round leaves the work to the children that are served first.
		for _, k := range []int{rounds[last] + 1, 2 * rounds[last], 3 * rounds[last]} {
			add(append(slices.Clone(rounds[:last]), k))
		}
	}
	return near
}
