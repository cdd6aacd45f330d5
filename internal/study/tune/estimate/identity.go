package estimate

import (
	"fmt"
	"hash/fnv"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// digest is a running hash.
type digest uint64

func (d *digest) add(values ...int64) {
	for _, v := range values {
		*d = (*d ^ digest(v) + 1) * 0x9e3779b97f4a7c15
		*d ^= *d >> 29
	}
}

func (d *digest) addRound(r *schedule.Round, piece int64, shared bool) {
	if d.add(-2); shared {
		d.add(int64(r.Phase))
	}
	for i := range r.Steps {
		s := &r.Steps[i]
		if d.add(int64(s.Kind), int64(s.Peer), s.Data.Len); s.Kind <= schedule.RecvStep && piece > 0 && piece < s.Data.Len {
			d.add(piece)
		}
	}
}

// nameOf stands for the steps of a part that is too large to outline.
func nameOf(part *coll.Part, piece int64) digest {
	name, c := fnv.New64a(), &part.Call
	fmt.Fprint(name, part.Algorithm.Op, part.Algorithm.Name, c.Size, c.Root, c.Bytes, c.Radix, c.RadixOut, piece)
	return digest(name.Sum64())
}

// Identity is equal for plans whose ranks take the same steps, whatever their algorithms are called.
func (s *Sketch) Identity() uint64 {
	var d digest
	d.add(s.segment)
	for i := range s.stages {
		stage := &s.stages[i]
		d.add(int64(stage.digest), int64(stage.tickets), int64(len(stage.members)))
		for _, rank := range stage.members {
			d.add(int64(rank))
		}
	}
	return uint64(d)
}
