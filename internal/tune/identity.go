package tune

import (
	"fmt"
	"hash/fnv"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// digest is a running hash.
type digest struct{ sum uint64 }

func (d *digest) add(values ...int64) {
	for _, v := range values {
		d.sum = (d.sum ^ uint64(v) + 1) * 0x9e3779b97f4a7c15
		d.sum ^= d.sum >> 29
	}
}

func (d *digest) addGroup(g *subgroup.Group) {
	if d.add(int64(len(g.Members))); g.Level <= subgroup.Node {
		d.add(-1)
	}
	for _, rank := range g.Members {
		d.add(int64(rank))
	}
}

// partKey is what a part's steps depend on.
type partKey struct {
	algorithm  *schedule.Algorithm
	size, root int
	bytes      int64
	radices    string
	shared     bool
}

// identify returns a value that is equal for plans whose ranks take the same steps,
// whatever their algorithms are called.
func (b *bench) identify(plan *coll.Plan, segment int64) uint64 {
	var d digest
	if segment < b.bytes || b.op.Blockwise() {
		d.add(segment)
	} else {
		d.add(0)
	}
	for part := range plan.Parts {
		if part.Group != nil {
			d.addGroup(part.Group)
		}
		c := &part.Call
		key := partKey{part.Algorithm, c.Size, c.Root, c.Bytes, fmt.Sprint(c.Radix, c.RadixOut), part.Shared}
		if _, known := b.parts[key]; !known {
			b.parts[key] = stepsOf(part, key)
		}
		d.add(b.parts[key])
	}
	return d.sum
}

// mostSpelt is the most messages of a part that is known by its steps. A larger one is known by its name.
const mostSpelt = 1 << 13

func stepsOf(part *coll.Part, key partKey) int64 {
	a, call := part.Algorithm, part.Call
	unequal := call.InBlocks != nil || call.OutBlocks != nil
	if unequal || a.Messages == nil || a.Messages(&call) > mostSpelt {
		name := fnv.New64a()
		fmt.Fprint(name, a.Op, a.Name, key.size, key.root, key.bytes, key.radices, key.shared)
		return int64(name.Sum64())
	}
	var d digest
	if part.Shared {
		d.add(int64(a.Phases(&call)))
	}
	var round schedule.Round
	for call.Rank = range call.Size {
		if d.add(-1); a.Scratch != nil && call.Bytes > 0 {
			d.add(a.Scratch(&call))
		}
		for i := 0; a.Round(&call, i, &round); i++ {
			for _, s := range round.Steps {
				if d.add(int64(i), int64(s.Kind), int64(s.Peer), s.Data.Len); s.Data.Len > 0 {
					d.add(int64(s.Data.Space), s.Data.Off)
				}
				if part.Shared {
					d.add(int64(round.Phase))
				}
			}
			round.Reset()
		}
		round.Reset()
	}
	return int64(d.sum)
}
