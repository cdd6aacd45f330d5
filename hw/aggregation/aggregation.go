// Package aggregation is the interface to switches that reduce data on its way, as SHARP's do.
package aggregation

import "github.com/simrun/simrun/hw/host"

// Switches reduce for all ranks of a job.
type Switches interface {
	// Refusal says why they cannot serve a call with so many bytes, or "".
	Refusal(bytes int64) string
	// Reduce hands in a member's part the first time that it is called, and reports whether the
	// result has come, for which the rank is woken. It borrows Out until then, and keeps nothing of c.
	Reduce(c *Call) (done bool)
}

// Call is one member's part in one reduction.
type Call struct {
	// Context names the group and the kind of call, and Sequence the call, alike on all members.
	Context, Sequence uint32
	// Members lists the group's ranks, which Ranks, unless it is nil, maps to the world's. Index is the caller's place.
	Members, Ranks []int32
	Index          int
	// Out is empty for a member that wants no result.
	In, Out host.Buffer
	// Fold sets dst to left combined with right. It commutes, and is nil if there is no data.
	Fold func(dst, left, right []byte)
}

// WorldRank returns the world rank of the i-th member.
func (c *Call) WorldRank(i int) int {
	if c.Ranks == nil {
		return int(c.Members[i])
	}
	return int(c.Ranks[c.Members[i]])
}
