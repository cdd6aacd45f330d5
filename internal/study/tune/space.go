package tune

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// Segments are powers of two from these sizes. Where ranks have blocks, a segment only
// cuts each message up, which can spare it a rendezvous and nothing else.
const (
	leastSegment             = 512
	leastPiece, largestPiece = 4 << 10, 64 << 10
	mostSegments             = 1024
)

// structure is a way to group the ranks: flat, or a hierarchy.
type structure struct {
	flat  bool
	tiers []tier // from the bottom
	// starts, if any, are where its search begins, in place of a guess.
	starts []setting
}

// tier is the groups of one level, or all ranks of a flat algorithm.
type tier struct {
	grouper string
	level   subgroup.Level
	size    int // of its largest group
	top     bool
	// messages says that it uses no shared buffers, though it is within a node.
	messages bool
	// runs are how many of its first members share a node, and a switch.
	runs []int
	// fanOuts are how many of those share each level of a node, in members of the level below.
	fanOuts []int
	options []option
}

// option is an algorithm that a tier may run, and the radices that it takes there.
type option struct {
	name  string
	radix schedule.RadixUse
	// out says that the way down has a radix of its own.
	out bool
	// slices says that below the top it gives each member a slice to lead.
	slices bool
	// allPairs says that in one round every member would send to every other.
	allPairs bool
}

// option returns that of a shape. An algorithm that is another once it is given radices has two, the plain one first.
func (t *tier) option(shape coll.Shape) option {
	found := option{name: shape.Algorithm}
	for _, o := range t.options {
		if o.name != shape.Algorithm {
			continue
		}
		found = o
		if len(shape.Radix) == 0 {
			break
		}
	}
	return found
}

// allows reports whether the step leaves room for an algorithm.
func (b *bench) allows(name string) bool { return b.named == "" || b.named == name }

// structures returns the flat structure, and each hierarchy that groups the ranks differently.
func (b *bench) structures() []*structure {
	var all []*structure
	if flat := b.flatStructure(); len(flat.tiers[0].options) > 0 {
		all = append(all, flat)
	}
	if !coll.HasHierarchy(b.op) || !b.allows(coll.Hierarchical) {
		return all
	}
	if b.target != nil {
		return append(all, b.targetStructures()...)
	}
	seen := map[string]bool{}
	for _, groupers := range b.grouperLists() {
		h, err := subgroup.Build(groupers, b.layout, subgroup.DefaultP2PPriority)
		if err != nil || len(h.Groups()) == 0 {
			continue
		}
		var key []byte
		for _, g := range h.Groups() {
			key = fmt.Append(key, g.Level <= subgroup.Node, g.Members)
		}
		if s := b.hierarchy(groupers, h); !seen[string(key)] && len(s.tiers[0].options) > 0 {
			seen[string(key)], all = true, append(all, s)
		}
	}
	return all
}

// grouperLists returns the scenario's own, then the network above each choice of the machine's levels. Of
// lists that group the ranks alike, the first names the structure.
func (b *bench) grouperLists() [][]subgroup.Grouper {
	socket, node := subgroup.Grouper{Level: subgroup.Socket}, subgroup.Grouper{Level: subgroup.Node}
	locals := [][]subgroup.Grouper{{socket, node}, {node}, {socket}, nil}
	for _, inner := range b.innerGroupers() {
		for _, outer := range locals {
			locals = append(locals, slices.Concat([]subgroup.Grouper{inner}, outer))
		}
	}
	lists := [][]subgroup.Grouper{b.settings.Groupers()}
	network := subgroup.Grouper{Level: subgroup.Network}
	for _, local := range locals {
		for _, remote := range [][]subgroup.Grouper{{network}, {{Level: subgroup.Switch}, network}} {
			lists = append(lists, slices.Concat(local, remote))
		}
	}
	return lists
}

// leastGrouped is the fewest ranks with nothing between them that are worth cutting into runs.
const leastGrouped = 32

// innerGroupers returns the levels within a socket that the job has, from the widest. If many ranks share
// the nearest, the last cuts them into about as many runs as each has ranks.
func (b *bench) innerGroupers() (groupers []subgroup.Grouper) {
	var numa, cache bool
	var most int
	together := map[subgroup.Place]int{}
	for rank := range b.layout.Size() {
		at := b.layout.Place(rank)
		together[at]++
		numa, cache, most = numa || at.NUMA > 0, cache || at.Cache > 0, max(most, together[at])
	}
	if numa {
		groupers = append(groupers, subgroup.Grouper{Level: subgroup.NUMA})
	}
	if cache {
		groupers = append(groupers, subgroup.Grouper{Level: subgroup.Cache})
	}
	if most >= leastGrouped {
		groupers = append(groupers, subgroup.Grouper{Level: subgroup.Run, Size: 1 << (bits.Len(uint(most)) / 2)})
	}
	return groupers
}

func itself(rank int) int { return rank }

func (b *bench) flatStructure() *structure {
	t := tier{level: subgroup.Network, size: b.layout.Size(), top: true}
	t.runs, t.fanOuts = b.runsOf(t.size, itself), b.fanOuts(t.size, itself)
	for _, a := range b.settings.Algorithms(b.op) {
		if b.allows(a.Name) {
			t.options = append(t.options, b.options(a, b.roundTrip() && (a.Name == "kary" || a.Name == "knomial"))...)
		}
	}
	t.options = append(t.options, b.ownOptions()...)
	return &structure{flat: true, tiers: []tier{t}}
}

func (b *bench) hierarchy(groupers []subgroup.Grouper, h *subgroup.Hierarchy) *structure {
	s := &structure{}
	for _, g := range h.Groups() {
		if n := len(s.tiers); n == 0 || s.tiers[n-1].level != g.Level {
			i := slices.IndexFunc(groupers, func(by subgroup.Grouper) bool { return by.Level == g.Level })
			s.tiers = append(s.tiers, tier{grouper: groupers[i].String(), level: g.Level})
		}
		t := &s.tiers[len(s.tiers)-1]
		t.size, t.top = max(t.size, len(g.Members)), g.Up == nil
		if t.top {
			t.runs = b.runsOf(len(g.Members), func(i int) int { return int(g.Members[i]) })
		}
	}
	if s.tiers[0].local() {
		first := h.Groups()[0].Members
		s.tiers[0].fanOuts = b.fanOuts(len(first), func(i int) int { return int(first[i]) })
	}
	// One group that sends messages is a flat algorithm, unless it joins a reduce and a bcast.
	likeFlat := len(h.Groups()) == 1 && s.tiers[0].level > subgroup.Node && b.named == ""
	for i := range s.tiers {
		t := &s.tiers[i]
		for _, name := range b.settings.LevelAlgorithms(b.op) {
			a := b.settings.LevelAlgorithm(b.op, name)
			if likeFlat && (!b.roundTrip() || slices.ContainsFunc(b.settings.Algorithms(b.op), func(flat *schedule.Algorithm) bool { return flat.Name == name })) {
				continue
			}
			tree := a.Op != b.op
			t.options = append(t.options, b.options(a, b.roundTrip() && (tree && a.Radix == schedule.PerRound || !tree && !t.top))...)
		}
		if t.top && t.level == subgroup.Network && b.hasSwitchesThatReduce() {
			t.options = append(t.options, option{name: coll.InSwitch})
		}
	}
	return s
}

// hasSwitchesThatReduce needs the scenario's word for it, as many sites leave the feature off.
func (b *bench) hasSwitchesThatReduce() bool {
	return b.target == nil && b.scenario.Has("cluster.switch.aggregation") && b.settings.LevelAlgorithm(b.op, coll.InSwitch) != nil
}

// options returns those of an algorithm, which has a radix for the way down if out is set.
func (b *bench) options(a *schedule.Algorithm, out bool) []option {
	if len(b.step.Radix) > 0 {
		return []option{{name: a.Name}}
	}
	const few = 16
	oneRound := schedule.Call{Size: few, Bytes: max(b.bytes, few), Elem: 1, Radix: []int{few}, RadixOut: []int{few}}
	allPairs := a.Radix == schedule.PerRound && a.Messages != nil && a.Messages(&oneRound) >= few*few/2
	options := []option{{name: a.Name, radix: a.Radix, out: out, slices: a.Slices, allPairs: allPairs}}
	if a.WithRadix != nil && b.target == nil {
		options = append(options, b.options(a.WithRadix, false)...)
	}
	return options
}

func (b *bench) roundTrip() bool { return b.op == schedule.Barrier || b.op == schedule.Allreduce }

// segments returns the sizes to try, from the whole message (0) down.
func (b *bench) segments() []int64 {
	sizes := []int64{0}
	least, below := max(leastSegment, b.bytes/mostSegments), b.bytes
	if b.op.Blockwise() {
		least = leastPiece
		below = min(b.bytes*int64(b.layout.Size())/2, 2*largestPiece)
	}
	for size := int64(1 << 40); size >= least && b.step.Segment == 0; size /= 2 {
		if size < below {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

// namedBy returns the algorithm that a step insists on, or "".
func namedBy(step *scenario.Step) string {
	if step.Algorithm == scenario.Auto {
		return ""
	}
	return step.Algorithm
}
