package tune

import (
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// eagerPiece is the largest that the usual eager limits all allow.
const eagerPiece = 8 << 10

// startsOf returns the settings from which a structure is explored.
func (s *search) startsOf(shape *structure, defaults *coll.Plan) []setting {
	if shape.starts != nil {
		return shape.starts
	}
	at := setting{structure: shape}
	for i := range shape.tiers {
		at.shapes = append(at.shapes, s.firstShape(&shape.tiers[i], defaults))
	}
	return mapped(s.firstSegments(), at.cut)
}

// firstSegments returns 0 and, if the message can be cut, a size that makes a short pipeline or spares blocks a rendezvous.
func (s *search) firstSegments() []int64 {
	sizes := s.segments()
	if s.op.Blockwise() && slices.Contains(sizes, eagerPiece) {
		return []int64{0, eagerPiece}
	}
	if len(sizes) < 2 || len(sizes) < 4 && !s.thorough || s.op.Blockwise() {
		return sizes[:1]
	}
	return []int64{0, sizes[min(len(sizes)/2, 4)]}
}

// firstShape guesses what a tier should run.
func (s *search) firstShape(t *tier, defaults *coll.Plan) coll.Shape {
	name := "knomial"
	if t.top && t.level > subgroup.Node {
		for part := range defaults.Parts {
			name = part.Algorithm.Name
		}
	}
	if !slices.ContainsFunc(t.options, func(o option) bool { return o.name == name }) {
		name = t.options[0].name
	}
	return s.guesses(t, t.option(coll.Shape{Algorithm: name}))[0]
}

// guesses returns the radices at which an algorithm is first judged.
func (s *search) guesses(t *tier, o option) []coll.Shape {
	shape := coll.Shape{Algorithm: o.name}
	if o.radix != schedule.PerRound && o.out {
		shape.RadixOut = []int{min(usualRadix, max(2, t.size))}
	}
	if o.radix == schedule.NoRadix {
		return []coll.Shape{shape}
	}
	narrow, wide := shape, shape
	narrow.Radix, wide.Radix = []int{2}, []int{min(usualRadix, max(2, t.size))}
	guesses := []coll.Shape{wide, narrow}
	if s.bytes >= latencyBound && !s.op.Blockwise() {
		guesses = guesses[1:]
	}
	if o.radix == schedule.PerRound && t.size <= mostLopsided {
		// In one round nothing is passed on, which is a hill of its own.
		guesses = append(guesses, coll.Shape{Algorithm: o.name, Radix: []int{max(2, t.size)}})
	}
	return guesses
}

// alignedGuesses returns the radices whose rounds follow the nodes or switches.
func alignedGuesses(t *tier, o option) (guesses []coll.Shape) {
	if o.radix != schedule.PerRound {
		return nil
	}
	for _, run := range t.runs {
		for _, list := range spanOf(o.name, t.size).aligned(run) {
			guesses = append(guesses, coll.Shape{Algorithm: o.name, Radix: list})
		}
	}
	if list := t.followingTheNode(o); list != nil {
		guesses = append(guesses, coll.Shape{Algorithm: o.name, Radix: list})
	}
	return guesses
}

// followingTheNode returns radices with a round for each level of a node, and then of the usual width. It returns nil if there are none.
func (t *tier) followingTheNode(o option) (list []int) {
	rounds := spanOf(o.name, t.size)
	if rounds.heap || len(t.fanOuts) == 0 {
		return nil
	}
	for _, k := range t.fanOuts {
		if k > mostAllPairs {
			list = append(list, factorings(k)[1]...)
		} else {
			list = append(list, k)
		}
	}
	list = append(list, usualRadix)
	return list[:min(len(list), len(rounds.rounds(list)))]
}

// usualRadix is seldom far from the best for short messages.
const usualRadix = 4

// fanOuts counts the first members of a group that share a cache, those runs that share a NUMA domain, and so on up to the node.
func (b *bench) fanOuts(size int, rank func(member int) int) (fanOuts []int) {
	first, below := b.layout.Place(rank(0)), 1
	for level := subgroup.Cache; level <= subgroup.Node; level++ {
		run := below
		for ; run < size; run++ {
			if at := b.layout.Place(rank(run)); at.Node != first.Node || at.Within(level) != first.Within(level) {
				break
			}
		}
		if run/below > 1 {
			fanOuts = append(fanOuts, run/below)
			below = run
		}
	}
	return fanOuts
}

// latencyBound is the size below which wide trees have a chance. It only orders the search.
const latencyBound = 16 << 10

// runsOf counts the members of a group that share the first one's node, and its switch. If
// they are dealt round the nodes, a run is one from each.
func (b *bench) runsOf(size int, rank func(member int) int) []int {
	first, node, leaf := b.layout.Place(rank(0)), 0, 0
	for member := range size {
		at := b.layout.Place(rank(member))
		if at.Node == first.Node {
			node++
		}
		if at.Switch == first.Switch {
			leaf++
		}
	}
	if size > 1 && b.layout.Place(rank(1)).Node != first.Node && node > 1 {
		return []int{size / node}
	}
	return []int{node, leaf}
}
