package coll

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/internal/engine"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// In a hierarchical alltoall or reduce-scatter, every rank starts with a row: one block for each rank.
// The rows are gathered or reduced up to the members of the top group, the leaders. These pack them by
// the leader that they are for, run the collective among themselves, and scatter what they get.

func throughLeaders(op schedule.Op) bool {
	return op == schedule.Alltoall || op == schedule.ReduceScatter
}

// The stages of a leader, between the way up and the way down.
const (
	packStage = iota
	topStage
	unpackStage
	leaderStages
)

// The temporary buffers of a rank that stands for others.
const (
	collectedSlot = iota
	resultsSlot
	packedSlot
)

// standsFor returns how many ranks a member brings to its group.
func standsFor(sub *subgroup.Group, member int) int64 {
	return int64(sub.Starts[member+1] - sub.Starts[member])
}

// row returns the size of all blocks together.
func (p *Plan) row() int64 { return p.request.Bytes * int64(p.group.size) }

// block returns what each rank adds to a gather, or takes from a scatter, at a level.
func (p *Plan) block() int64 {
	if p.request.Op == schedule.Alltoall {
		return p.row()
	}
	return p.request.Bytes
}

// planParcels lays out what the leaders of an alltoall send each other, unless it is all of one size.
func (p *Plan) planParcels(top *subgroup.Group) error {
	for member := range top.Members {
		ranks := standsFor(top, member)
		if p.row() > maxBuffer/ranks {
			return refuse("bytes", "%d bytes on %d ranks is out of range for a leader of %d", p.request.Bytes, p.group.size, ranks)
		}
		if ranks != standsFor(top, 0) {
			p.parcels = map[int64]*schedule.Blocks{}
		}
	}
	for member := 0; member < len(top.Members) && p.parcels != nil; member++ {
		if ranks := standsFor(top, member); p.parcels[ranks] == nil {
			p.parcels[ranks] = newBlocks(top.Starts, ranks*p.request.Bytes)
		}
	}
	return nil
}

// describeLeaders is describeLevel for a collective that goes through leaders.
func (o *Operation) describeLeaders(s *engine.Subcollective, t *task, memberships []membership) bool {
	last, below := memberships[len(memberships)-1], len(memberships)
	if last.Up == nil {
		below--
	}
	ranks, first := standsFor(last.Group, last.index), last.Starts[last.index]
	for ; int(t.stage) < 2*below+leaderStages; t.stage++ {
		switch stage := int(t.stage); {
		case stage < below:
			o.describeGroup(s, memberships[stage], up, o.plan.segment)
			o.placeRows(s, memberships[stage], stage, ranks, first)
			return true
		case stage >= below+leaderStages:
			step := 2*below + leaderStages - 1 - stage
			o.describeGroup(s, memberships[step], down, o.plan.segment)
			o.placeStretches(s, memberships[step], step, o.results(ranks), first)
			return true
		case last.Up == nil && o.describeTop(s, last, stage-below):
			return true
		}
	}
	return false
}

func (o *Operation) sized(slot int, size int64) host.Buffer {
	return o.temporary(slot, size).Slice(0, size)
}

// collected returns the rows of so many ranks, or their sum.
func (o *Operation) collected(ranks int64) host.Buffer {
	switch {
	case ranks == 1:
		return o.In
	case o.plan.request.Op == schedule.ReduceScatter:
		return o.sized(collectedSlot, o.plan.row())
	}
	return o.sized(collectedSlot, ranks*o.plan.row())
}

// results returns their outputs.
func (o *Operation) results(ranks int64) host.Buffer {
	if ranks == 1 {
		return o.Out
	}
	return o.sized(resultsSlot, ranks*o.plan.block())
}

// placeRows gives a step up its buffers.
func (o *Operation) placeRows(s *engine.Subcollective, at membership, step int, ranks int64, first int32) {
	switch {
	case s.Algorithm.Op == schedule.Gather:
		o.placeStretches(s, at, step, o.collected(ranks), first)
	case ranks == 1:
		s.Out = host.Buffer{}
	case step == 0:
		s.Out = o.collected(ranks)
	default:
		s.In, s.Out = o.collected(ranks), o.collected(ranks)
		s.Aliased, s.Call.InPlace = true, at.index == 0
	}
}

// describeTop describes one of a leader's own stages, and reports whether it has anything to do there.
func (o *Operation) describeTop(s *engine.Subcollective, at membership, stage int) bool {
	p, ranks := o.plan, standsFor(at.Group, at.index)
	alltoall := p.request.Op == schedule.Alltoall
	packs := !p.tree.inOrder || alltoall && ranks > 1
	sent, received := o.collected(ranks), o.results(ranks)
	switch {
	case packs && alltoall: // in two buffers that take turns
		sent, received = o.sized(resultsSlot, sent.Len()), o.sized(collectedSlot, sent.Len())
	case packs:
		sent = o.sized(packedSlot, sent.Len())
	}
	switch {
	case stage == topStage:
		o.describeGroup(s, at, up, p.segment)
		s.In, s.Out = sent, received
	case stage == packStage && packs:
		s.In = o.collected(ranks)
		s.Algorithm = &packing
		s.Members = nil
		s.Out = sent
	case stage == unpackStage && packs && alltoall:
		s.Out = o.results(ranks)
		s.Algorithm = &unpacking
		s.Members = nil
		s.In = received
	default:
		return false
	}
	return true
}

// These stand for [Plan.repack]. As rounds, they would take a step for each pair of ranks.
var packing, unpacking = schedule.Algorithm{Name: "packing"}, schedule.Algorithm{Name: "unpacking"}

// repack copies a leader's blocks between its ranks' rows and the leaders' parcels. A parcel has the
// blocks of one sender together, and both senders and receivers in depth-first order.
func (p *Plan) repack(h host.Host, s *engine.Subcollective) {
	if s.In.Len() == 0 {
		return
	}
	h.Charge(host.Copy, host.NoPeer, s.In.Len())
	if s.SizesOnly {
		return
	}
	from := s.In.Bytes()
	to := s.Out.Bytes()
	size := p.request.Bytes
	row := p.row()
	if s.Algorithm == &unpacking {
		for _, sender := range p.tree.Order {
			for at := int64(sender) * size; at < s.Out.Len(); at += row {
				from = from[copy(to[at:at+size], from):]
			}
		}
		return
	}
	top := p.tree.top()
	for leader := range top.Members {
		for start := int64(0); start < s.In.Len(); start += row {
			for _, receiver := range p.tree.Order[top.Starts[leader]:top.Starts[leader+1]] {
				to = to[copy(to, from[start+int64(receiver)*size:][:size]):]
			}
		}
	}
}

// Staging returns about how many bytes all ranks hold between the levels of an alltoall or a reduce-scatter.
func (p *Plan) Staging() (bytes float64) {
	if p.layers == nil || !throughLeaders(p.request.Op) {
		return 0
	}
	for _, sub := range p.tree.Groups() {
		rows := 1.0
		if p.request.Op == schedule.Alltoall {
			rows = float64(sub.Starts[len(sub.Members)] - sub.Starts[0])
		}
		if sub.Up != nil {
			bytes += 2 * rows * float64(p.row())
		}
	}
	return bytes
}
