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
		if rounds, width = append(rounds, k), width*k; s.heap {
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

// ladder returns, ascending, the least single radix of each depth, and the powers of
// two that lie in the gaps between them.
func (s span) ladder() []int {
	ladder := []int{2}
	depth := len(s.rounds(ladder))
	for k := 3; depth > 1; k++ {
		if d := len(s.rounds([]int{k})); d < depth || k&(k-1) == 0 && k >= 2*ladder[len(ladder)-1] {
			ladder, depth = append(ladder, k), d
		}
	}
	return ladder
}

const mostLopsided = 128

// even returns the lists of a depth whose radices are most alike: those that just
// cover the ranks, and those whose product is exactly their number. A small
// tree may also be lopsided: its root serves many while a few others fetch the rest.
func (s span) even(depth int) [][]int {
	var lists [][]int
	if depth == 2 && s.n <= mostLopsided {
		for _, sixths := range []int{2, 3, 4} {
			lists = append(lists, s.short(s.finish([]int{max(2, s.n*sixths/6)})))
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
			if moved[i] += step; moved[i] >= 2 && step != 0 {
				add(s.finish(moved[:last]))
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
		add(append(slices.Clone(rounds[:last]), rounds[last]+1))
	}
	return near
}
