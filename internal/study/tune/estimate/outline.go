package estimate

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// outline is the steps of all members of a group, with each receive tied to its send.
// Groups that are alike share one.
type outline struct {
	steps  []step
	rounds []round
	// first is each member's first round, and then the number of rounds.
	first []int32
	// returns says that some member receives after it has sent.
	returns bool
	digest  digest
	// rough, unless 0, is the time of a part that is too large to have its steps listed.
	rough float64
}

type round struct {
	from, to int32 // steps
	member   int32
	receives int32
}

type step struct {
	bytes int64
	peer  int32
	// other is a receive's send, or the round in which a send is received.
	other int32
	kind  schedule.Kind
}

func (s *step) sends() bool { return s.kind <= schedule.SyncSendStep }

// outlineKey is what an outline depends on.
type outlineKey struct {
	algorithm                *schedule.Algorithm
	size, root               int
	bytes, piece             int64
	radices, blocks, aliased string
	shared                   bool
}

// These bound the steps of one outline, and of all that are kept for other plans.
const mostListed, mostKept = 1 << 21, 1 << 19

// outlineOf returns the outline of a part, for one fragment if it runs in shared memory. Aliased
// is 1 for each member whose input is its output, and may be nil.
func (e *Estimator) outlineOf(part *coll.Part, aliased []byte, piece int64) *outline {
	call := part.Call
	if part.Shared {
		call.Bytes, piece = min(call.Bytes, e.fragment), 0
	}
	key := outlineKey{algorithm: part.Algorithm, size: call.Size, root: call.Root, bytes: call.Bytes, piece: piece, shared: part.Shared, aliased: string(aliased)}
	key.radices = string(appendList(appendList(make([]byte, 0, 32), call.Radix), call.RadixOut))
	if blocks := cmp.Or(call.InBlocks, call.OutBlocks); blocks != nil {
		key.blocks = string(appendList(nil, blocks.Sizes))
	}
	o := e.outlines[key]
	if o == nil {
		if count := part.Algorithm.Messages; count == nil || 2*count(&call) <= mostListed {
			o = e.newOutline(part.Algorithm, call, aliased, piece, part.Shared)
		}
		if o == nil {
			o = e.roughOutline(part, piece)
		}
		if e.kept += len(o.steps); e.kept > mostKept {
			e.kept = len(o.steps)
			clear(e.outlines)
		}
		e.outlines[key] = o
	}
	return o
}

// appendList adds a list to a key.
func appendList[T int | int64](key []byte, list []T) []byte {
	key = binary.AppendUvarint(key, uint64(len(list)))
	for _, n := range list {
		key = binary.AppendUvarint(key, uint64(n))
	}
	return key
}

// newOutline returns nil if there are too many steps.
func (e *Estimator) newOutline(a *schedule.Algorithm, call schedule.Call, aliased []byte, piece int64, shared bool) *outline {
	o := &outline{steps: e.draft.steps[:0], rounds: e.draft.rounds[:0], first: make([]int32, 0, call.Size+1)}
	defer func() { e.walked += len(o.steps) }()
	var given schedule.Round
	blocks := cmp.Or(call.InBlocks, call.OutBlocks)
	for call.Rank = range call.Size {
		if o.first = append(o.first, int32(len(o.rounds))); blocks != nil {
			call.Bytes = blocks.Sizes[call.Rank]
		}
		alias := aliased != nil && aliased[call.Rank] != 0
		call.InPlace = alias && a.Op.Reduces() && (call.Rank == call.Root || a.Op != schedule.Reduce)
		if o.digest.add(-1); a.Scratch != nil && a.Scratch(&call) >= int64(e.costs.FreshFrom) && e.costs.Fresh > 0 {
			o.digest.add(a.Scratch(&call))
		}
		for i := 0; ; i++ {
			if given.Reset(); !a.Round(&call, i, &given) {
				break
			}
			given.Steps = slices.DeleteFunc(given.Steps, func(s schedule.Step) bool { return idle(&s, alias) })
			if len(given.Steps) > 0 {
				o.digest.addRound(&given, piece, shared)
				o.addRound(call.Rank, given.Steps, piece)
			}
			if len(o.steps) > mostListed {
				return nil
			}
		}
	}
	o.first = append(o.first, int32(len(o.rounds)))
	e.draft, o.steps, o.rounds = *o, slices.Clone(o.steps), slices.Clone(o.rounds)
	o.match(shared)
	return o
}

func (o *outline) addRound(member int, steps []schedule.Step, piece int64) {
	r := round{from: int32(len(o.steps)), member: int32(member)}
	for i := range steps {
		given := &steps[i]
		s := step{kind: given.Kind, peer: int32(given.Peer), bytes: given.Data.Len, other: -1}
		for ; piece > 0 && s.bytes > piece && s.kind <= schedule.RecvStep && len(o.steps) <= mostListed; s.bytes -= piece {
			cut := s
			cut.bytes = piece
			o.steps = append(o.steps, cut)
		}
		o.steps = append(o.steps, s)
	}
	r.to = int32(len(o.steps))
	o.rounds = append(o.rounds, r)
}

// idle reports whether a step is a copy or reduction that has nothing to do.
func idle(s *schedule.Step, aliased bool) bool {
	ontoItself := aliased && s.Kind == schedule.CopyStep && s.Data.Off == s.Left.Off && max(s.Data.Space, s.Left.Space) != schedule.Scratch
	return ontoItself || s.Kind >= schedule.CopyStep && s.Data.Len == 0
}
