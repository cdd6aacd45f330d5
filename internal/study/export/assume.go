package export

import (
	"fmt"
	"slices"
)

// Assumption is a user's promise about a program, which allows rules that are wrong for others.
type Assumption string

const (
	// Commutative promises that every MPI_Op commutes, as MPI's own do.
	Commutative Assumption = "commutative"
	// SameTypes promises that all ranks of a call pass the same count and datatype, even where MPI ignores them.
	SameTypes Assumption = "same-types"
)

// Assumptions returns the names of all.
func Assumptions() []string { return []string{string(Commutative), string(SameTypes)} }

// hazard is a kind of legal call that a library gets wrong under some rule.
type hazard struct {
	harm   string
	unless Assumption
}

func (h *hazard) String() string {
	return fmt.Sprintf("%s; --assume %s allows it", h.harm, h.unless)
}

// fears reports whether there is a hazard that no assumption rules out.
func (t *Target) fears(h *hazard) bool { return h != nil && !slices.Contains(t.assumed, h.unless) }
