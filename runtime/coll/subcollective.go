package coll

import (
	"github.com/simrun/simrun/runtime/internal/engine"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// describe puts the subcollective of a task's stage in the workspace, or reports that it has none left.
func (o *Operation) describe(t *task, segment int64, slot int) bool {
	p, c := o.plan, o.comm
	if p.layers == nil && t.stage > 0 {
		return false
	}
	s := &c.rank.engine.Workspace.Subcollective
	p.describe(s)
	o.sign(s, segment, slot)
	bytes := p.segment
	if p.segments > 1 {
		var offset int64
		offset, bytes = p.cut(segment)
		s.In, s.Out = engine.Window(o.In, offset, bytes), engine.Window(o.Out, offset, bytes)
	}
	if p.layers != nil {
		return o.describeLevel(s, t, bytes, slot)
	}
	choice := &p.flat[0]
	if segment == p.segments-1 {
		choice = &p.flat[1]
	}
	s.Algorithm, s.Members, s.Call = choice.algorithm, nil, choice.call
	s.Call.Rank, s.Call.InPlace = int(c.index), o.InPlace
	s.Call.InBlocks, s.Call.OutBlocks = o.InBlocks, o.OutBlocks
	return true
}

// describeWhole is describe for a flat collective in one piece. Ranks that take turns at a
// workspace are mostly in the same one, and find most of it there.
func (o *Operation) describeWhole(s *engine.Subcollective) {
	if choice := &o.plan.flat[1]; s.Template != &choice.call {
		o.plan.describe(s)
		s.Algorithm = choice.algorithm
		s.Members = nil
		s.Call = choice.call
		s.Template = &choice.call
	}
	o.sign(s, 0, 0)
	s.Call.Rank = int(o.comm.index)
	s.Call.InPlace = o.InPlace
	s.Call.InBlocks = o.InBlocks
	s.Call.OutBlocks = o.OutBlocks
}

// describe fills in what all stages of a plan have in common.
func (p *Plan) describe(s *engine.Subcollective) {
	s.Ranks = p.group.ranks
	s.Reducer = p.request.Reducer
	s.Piece = p.piece
	s.Ring = nil
	s.Template = nil
	s.Tag.Context = uint32(p.signature)<<engine.SignatureShift | p.group.Context() | 1
	s.SkipLaps = p.skipsLaps()
	s.Signature = p.signature
	s.SizesOnly = p.request.SizesOnly
	s.Mode = p.mode
}

// sign fills in what is the rank's own.
func (o *Operation) sign(s *engine.Subcollective, segment int64, slot int) {
	s.Request = o.request(slot)
	s.Tag.User = o.userTag(segment)
	s.Tag.Source = uint32(o.comm.rank.engine.ID)
	s.In = o.In
	s.Out = o.Out
	s.Aliased = o.InPlace
	s.Counted = o.Counted
}

// advance runs the subcollective in a rank's workspace, which most leave to the engine.
func (p *Plan) advance(r *engine.Rank, t *engine.Task) (done bool, err error) {
	switch s := &r.Workspace.Subcollective; {
	case p.layers == nil:
	case p.switches != nil && s.Algorithm.Name == InSwitch:
		return p.reduceInSwitches(s), nil
	case s.Algorithm == &packing || s.Algorithm == &unpacking:
		p.repack(r.Host, s)
		return true, nil
	}
	return r.Advance(t)
}

// membership is a rank's place in one of its groups.
type membership struct {
	*subgroup.Group

	index int
}

// maxMemberships is more than the groupers can give one rank.
const maxMemberships = 12

// memberships appends the groups of a rank from the lowest: it leads all but the last.
func (t *tree) memberships(rank int, memberships []membership) []membership {
	sub, index := t.Lowest(rank)
	return climb(sub, index, memberships)
}

// climb appends a group, and those above for as long as its member leads.
func climb(sub *subgroup.Group, index int, memberships []membership) []membership {
	for ; sub != nil; sub, index = sub.Up, sub.UpIndex {
		memberships = append(memberships, membership{sub, index})
		if index != 0 {
			break
		}
	}
	return memberships
}

// describeLevel is describe for a hierarchy. Stages 1 to n go up through the rank's n
// groups and the next n come down; the first and the last put blocks in order.
func (o *Operation) describeLevel(s *engine.Subcollective, t *task, bytes int64, slot int) bool {
	p := o.plan
	var room [maxMemberships]membership
	memberships := p.tree.memberships(int(o.comm.index), room[:0])
	op, slice := p.request.Op, 0
	switch {
	case op == schedule.Bcast || op == schedule.Reduce:
		p.towardsRoot(memberships)
	case throughLeaders(op) && len(memberships) > 0:
		return o.describeLeaders(s, t, memberships)
	case p.slicing != nil:
		memberships, slice = p.slicing.climb(memberships)
	}
	n := len(memberships)
	for ; int(t.stage) <= 2*n+1; t.stage++ {
		stage := int(t.stage)
		if stage == 0 || stage == 2*n+1 {
			if o.describeEnd(s, memberships, stage == 0, bytes) {
				return true
			}
			continue
		}
		direction, step := up, stage-1
		if stage > n {
			direction, step = down, 2*n-stage
		}
		at := memberships[step]
		switch {
		case p.at(at.Group)[direction].algorithm == nil:
			continue
		case p.slicing == nil || p.slicing.leaders[at.Group] == nil:
			o.describeGroup(s, at, direction, bytes)
		case !o.describeSlice(s, at, direction, slice, bytes):
			continue
		}
		if op.Blockwise() {
			o.placeBlocks(s, memberships, step)
		} else if direction == up {
			o.placeOperands(s, step, slot)
		}
		return true
	}
	return false
}

// describeGroup describes what one of the rank's groups runs on the way up or down, but for its buffers.
func (o *Operation) describeGroup(s *engine.Subcollective, at membership, direction int, bytes int64) {
	p := o.plan
	choice := p.at(at.Group)[direction]
	p.levelCall(&s.Call, choice.algorithm.Op, at.Group, at.index, bytes)
	p.applyFallbacks(&choice, &s.Call)
	s.Algorithm, s.Members = choice.algorithm, at.Members
	if s.Algorithm.Phases != nil && p.sharesMemory(at.Level) {
		if ring := o.comm.ring(p.tree, at, direction); p.fits(ring.RingLayout, s.Algorithm, &s.Call) {
			s.Ring = ring
		}
	}
}

// towardsRoot puts last the one group in which the root is reached through another member.
func (p *Plan) towardsRoot(memberships []membership) {
	for i, at := range memberships {
		if p.source(at.Group) != at.index {
			copy(memberships[i:], memberships[i+1:])
			memberships[len(memberships)-1] = at
			return
		}
	}
}

// levelCall describes a member's part when its group runs a kind of algorithm.
func (p *Plan) levelCall(call *schedule.Call, kind schedule.Op, sub *subgroup.Group, index int, bytes int64) {
	*call = schedule.Call{Rank: index, Size: len(sub.Members), Bytes: bytes, Elem: p.elem}
	switch op := p.request.Op; {
	case op == schedule.Bcast || op == schedule.Reduce:
		call.Root = p.source(sub)
	case !op.Blockwise():
	case !kind.Blockwise():
		call.Bytes = p.row()
	case kind == schedule.Alltoall:
		ranks := standsFor(sub, index)
		call.Bytes = bytes * ranks * ranks
		call.InBlocks = p.parcels[ranks]
		call.OutBlocks = p.parcels[ranks]
	default:
		call.Bytes = p.block() * standsFor(sub, index)
		if kind == schedule.Scatter || kind == schedule.ReduceScatter {
			call.InBlocks = p.blocksOf(sub)
		} else {
			call.OutBlocks = p.blocksOf(sub)
		}
	}
}

// fits reports whether a ring has room for a call, or for fragments of it. Slices of fragments would
// be too small to pay, so what does not fit is read from users' buffers or else goes as messages.
func (p *Plan) fits(c *engine.RingLayout, a *schedule.Algorithm, call *schedule.Call) bool {
	room := c.Banks.Capacity(int(c.Index))
	if a.Slices {
		return c.UserBuffers || a.Vector(call) <= c.SliceRoom()
	}
	return call.Bytes <= room || int64(c.Index) < c.Banks.PayloadRings && p.elem <= room
}

// placeOperands gives a reduction's step up its buffers: each folds what the last left.
func (o *Operation) placeOperands(s *engine.Subcollective, step, slot int) {
	p := o.plan
	leads := s.Call.Rank == s.Call.Root
	if p.request.Op == schedule.Reduce && int(o.comm.index) != p.request.Root && (leads || step > 0) {
		s.Out = o.temporary(slot, p.segment).Slice(0, s.Call.Bytes)
		s.Aliased = false
	}
	if step > 0 {
		s.In, s.Aliased = s.Out, true
	}
	s.Call.InPlace = s.Aliased && (leads || s.Algorithm.Op != schedule.Reduce)
}

// describeEnd describes what a rank does before or after its groups, if anything.
func (o *Operation) describeEnd(s *engine.Subcollective, memberships []membership, first bool, bytes int64) bool {
	p := o.plan
	op := p.request.Op
	s.Call = p.flatCall(int(o.comm.index), bytes)
	s.Members = nil
	switch {
	case len(memberships) == 0:
		s.Algorithm = &alone
		return first && op != schedule.Barrier && op != schedule.Bcast
	case !op.Blockwise() || first != (op == schedule.Scatter):
		return false
	}
	s.Algorithm = p.reorder.algorithm
	return o.placeReorder(s, memberships)
}

// alone is any collective on one rank.
var alone = schedule.Algorithm{
	Name: "alone",
	Round: func(c *schedule.Call, i int, r *schedule.Round) bool {
		r.Copy(c.Out(), c.In())
		return i == 0
	},
}
