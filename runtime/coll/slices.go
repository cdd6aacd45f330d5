package coll

import (
	"fmt"
	"slices"

	"github.com/simrun/simrun/runtime/internal/algorithm"
	"github.com/simrun/simrun/runtime/internal/engine"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// slicing is an allreduce with a leader for each slice. The groups of one level run rabenseifner's
// reduce-scatter on the way up, and its allgather on the way down. In between, the levels above run once
// for each slice, with the rank that holds it in place of each group's first member.
type slicing struct {
	level subgroup.Level
	radix schedule.Radices
	count algorithm.Slices
	above [levels]bool
	// leaders has the members of each group above: those for the first slice, then the next.
	leaders map[*subgroup.Group][]int32
}

// cuts reports whether a level's plan is to be run in two halves. Only the lowest such level is.
func (p *Plan) cuts(level subgroup.Level) bool {
	a := p.byLevel[level][up].algorithm
	return p.request.Op == schedule.Allreduce && a.Name == rabenseifner && a.Slices && level < subgroup.Network && p.slicing == nil
}

// planSlices gives a level its halves. There are as many slices as its smallest group can hold.
func (p *Plan) planSlices(level subgroup.Level) {
	s := &slicing{level: level, radix: p.byLevel[level][up].radix, count: algorithm.Slices(p.group.size)}
	ledBy := map[int32]*subgroup.Group{}
	outside := int32(p.group.size)
	groups := p.tree.Groups()
	for i, sub := range p.tree.Groups() {
		if sub.Level == level {
			s.count = min(s.count, algorithm.MostSlices(len(sub.Members), s.radix))
			outside -= sub.Starts[len(sub.Members)] - sub.Starts[0]
			groups = p.tree.Groups()[i+1:]
			ledBy[sub.Members[0]] = sub
		}
	}
	if outside > 0 {
		s.count = 1
		p.notes = append(p.notes, fmt.Sprintf("a hierarchical allreduce ran with one slice, as some rank is alone at the %s level", level))
	}
	scatter, gather := s.count.Halves()
	p.byLevel[level] = levelPlan{up: {scatter, s.radix, s.radix}, down: {gather, s.radix, s.radix}}
	if s.count == 1 {
		return // and the first members hold it
	}
	p.slicing, s.leaders = s, make(map[*subgroup.Group][]int32, len(groups))
	for _, sub := range groups {
		leaders := make([]int32, 0, int(s.count)*len(sub.Members))
		for slice := range int(s.count) {
			for _, first := range sub.Members {
				members := ledBy[first].Members
				leaders = append(leaders, members[s.count.Holder(len(members), s.radix, slice)])
			}
		}
		s.leaders[sub], s.above[sub.Level] = leaders, true
	}
}

// inHalves reports whether a level runs an allreduce's halves, as nothing else comes down by that op.
func (l *levelPlan) inHalves() bool {
	return l[down].algorithm != nil && l[down].algorithm.Op == schedule.Allreduce
}

// climb adds to a rank's groups those in which it leads a slice, and returns that slice.
func (s *slicing) climb(memberships []membership) (_ []membership, slice int) {
	i := slices.IndexFunc(memberships, func(at membership) bool { return at.Level == s.level })
	if i < 0 {
		return memberships, 0
	}
	at := memberships[i]
	slice, holds := s.count.Held(at.index, len(at.Members), s.radix)
	if !holds {
		return memberships[:i+1], 0
	}
	return climb(at.Up, at.UpIndex, memberships[:i+1]), slice
}

// describeSlice describes what a slice's leader runs in a group above, and reports whether the slice has any data.
func (o *Operation) describeSlice(s *engine.Subcollective, at membership, direction, slice int, bytes int64) bool {
	p := o.plan
	offset, size := p.slicing.count.Cut(bytes, p.elem, slice)
	if size == 0 {
		return false
	}
	o.describeGroup(s, at, direction, size)
	s.Members = p.slicing.leaders[at.Group][slice*len(at.Members):][:len(at.Members)]
	s.Out = s.Out.Slice(offset, size)
	return true
}

// share returns how many times a group's algorithms run side by side, and on how many bytes at least.
func (p *Plan) share(sub *subgroup.Group) (slices int, bytes int64) {
	if p.slicing == nil || p.slicing.leaders[sub] == nil {
		return 1, p.segment
	}
	elements := p.segment / p.elem
	count := max(min(int64(p.slicing.count), elements), 1)
	return int(count), elements / count * p.elem
}

// Slices returns how many leaders each group of an allreduce has, which is mostly 1.
func (p *Plan) Slices() int {
	if p.layers == nil || p.slicing == nil {
		return 1
	}
	return int(p.slicing.count)
}
