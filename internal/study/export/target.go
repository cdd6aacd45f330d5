package export

import (
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// Target is a library, and what may be assumed of the programs that will run on it.
type Target struct {
	name    string
	assumed []Assumption
	natives []native
	// own is the algorithm that stands for the library's own choice, if simrun knows that.
	own string
	// ownLevels are the ops that it runs on two levels by itself, in a way that simrun lacks.
	ownLevels []schedule.Op
	// mostChains is the limit on the radix of chain.
	mostChains int
	// hazard, if set, returns the legal calls that the library gets wrong under a choice.
	hazard func(op schedule.Op, algorithm string, segment int64) *hazard
	// oneSize are the ops for which the library ignores a call's size, and sizeHazards
	// those for which the ranks of a legal call can disagree on it.
	oneSize     []schedule.Op
	sizeHazards map[schedule.Op]*hazard
	// wholeOps says that a choice takes the place of its own at all sizes, so it gets no rule that is meant for some.
	wholeOps bool
	// perBlock are the blockwise ops whose size it takes to be that of one block, and not of all.
	perBlock  []schedule.Op
	twoLevels twoLevels
	write     func(e *exporter) ([]File, error)
}

// native is one of a library's algorithms, under the name of simrun's of the same shape.
type native struct {
	op        schedule.Op
	algorithm string
	// id is the library's word for it.
	id string
	// radix says that it takes one. If jobWide names a variable, that holds it for all calls.
	radix   bool
	jobWide string
	// widest, unless 0, is its greatest radix.
	widest int
	// leadersOnly says that it runs only among ranks on different nodes.
	leadersOnly bool
	// fixed is the radix that gives the library's algorithm the shape of one that has none.
	fixed int
	// powers says that the shapes are alike only on a power of the radix.
	powers   bool
	segments bool
	// fewest, if set, returns the elements below which the library falls back to another algorithm.
	fewest func(ranks int) int
	// nearly, if set, says how the messages of a choice differ from simrun's, or returns "".
	// The difference is small enough that a search loses more by leaving the algorithm out.
	nearly func(c *choice) string
}

// usualElement is the size of a double. A rule sees only bytes, and a fallback only elements.
const usualElement = 8

// least returns the size from which the library really runs the algorithm on so many ranks.
func (n *native) least(ranks int) int64 {
	if n.fewest == nil || ranks == 0 {
		return 0
	}
	return usualElement * int64(n.fewest(ranks))
}

func oneForEachRank(ranks int) int { return ranks }

func powerOfTwo(ranks int) int { return greatestPower(2, ranks) }

func greatestPower(radix, within int) int {
	power := 1
	for power*radix <= within {
		power *= radix
	}
	return power
}

func targets() []*Target { return []*Target{openMPI4(), openMPI5(), mpich(), ucc(), mvapich2()} }

// Names returns the names of the targets.
func Names() (names []string) {
	for _, t := range targets() {
		names = append(names, t.name)
	}
	return names
}

// Named returns the target with one of the [Names].
func Named(name string, assumed ...Assumption) *Target {
	t := targets()[slices.Index(Names(), name)]
	t.assumed = assumed
	return t
}

// Name returns the target's name.
func (t *Target) Name() string { return t.name }

func (t *Target) find(op schedule.Op, algorithm string) *native {
	if i := slices.IndexFunc(t.natives, func(n native) bool { return n.op == op && n.algorithm == algorithm }); i >= 0 {
		return &t.natives[i]
	}
	return nil
}

// Runs reports whether the library can safely follow a rule as it stands, in a call of a size.
func (t *Target) Runs(r coll.Rule, bytes int64) bool {
	c := t.translate(r)
	return len(c.reasons) == 0 && !slices.ContainsFunc(append(c.parts, c), func(c *choice) bool { return bytes < c.native.least(c.Ranks) })
}

// Takes reports whether the library takes any choice for an op.
func (t *Target) Takes(op schedule.Op) bool {
	return slices.ContainsFunc(t.natives, func(n native) bool { return n.op == op })
}

// Own returns the algorithm that runs what the library does with no rules, or "" if simrun has none.
func (t *Target) Own() string { return t.own }

// CanWeigh reports whether simrun can tell if a rule beats what the library does with no rules.
func (t *Target) CanWeigh(r coll.Rule) bool {
	return r.Algorithm == t.own || !slices.Contains(t.ownLevels, r.Op) || r.Nodes == 1 || r.Nodes == r.Ranks
}

// BySize reports whether an op's rules may have bounds of size. If not, one serves each layout.
func (t *Target) BySize(op schedule.Op) bool {
	return !slices.Contains(t.oneSize, op) && !t.fears(t.sizeHazards[op])
}
