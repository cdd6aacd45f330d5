package coll

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/simrun/simrun/hw/aggregation"
	"github.com/simrun/simrun/hw/host"

	"github.com/simrun/simrun/runtime/internal/engine"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/schedule"
)

// Plan is how a group runs a request. Its ranks may share it, and use it many times.
type Plan struct {
	group     *Group
	request   Request
	elem      int64
	signature engine.Signature
	mode      host.SendMode

	segment, segments int64 // the size of all but the last, and their number
	piece             int64 // of the messages of a blockwise op

	flat [2]flatChoice // for a full segment, and for the last
	note string        // on a fallback
	// substitution says what ran for an algorithm of [OpenMPI] that simrun lacks.
	substitution string

	rule, declined *rule // the one that it follows, and one that could not serve
	automatic      bool

	*layers // nil for a flat algorithm
}

// flatChoice is an algorithm with rank 0's call of it.
type flatChoice struct {
	choice

	call schedule.Call
}

// layers is the part of a plan that only a hierarchy needs.
type layers struct {
	tree     *tree
	byLevel  [levels]levelPlan
	top      levelPlan
	rootAt   int32 // in the depth-first order
	reorder  choice
	blocks   sync.Map                   // of *schedule.Blocks by *subgroup.Group
	parcels  map[int64]*schedule.Blocks // of an alltoall's leaders, by the ranks that one stands for
	slicing  *slicing                   // of an allreduce with a leader for each of several slices
	notes    []string
	switches aggregation.Switches // if they run the top
}

// Plan decides how to run a request. Its error is a [*RequestError] or a [*SettingError].
func (g *Group) Plan(r Request) (*Plan, error) {
	if !r.Op.Rooted() {
		r.Root = 0
	}
	p := &Plan{group: g, request: r, elem: max(r.Elem, 1), segment: r.Bytes, segments: 1}
	if r.Reducer != nil {
		p.elem = r.Reducer.Elem
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	p.signature = engine.Sign(r.Op, r.Root, r.Bytes)
	if r.Unequal {
		p.signature = engine.Sign(r.Op, r.Root, -1)
	}
	p.divide(r.Segment)
	if err := p.planAlgorithm(); err != nil {
		return nil, err
	}
	p.mode = p.sendMode()
	return p, nil
}

func (p *Plan) planAlgorithm() error {
	name, err := p.name()
	if err != nil {
		return err
	}
	switch name {
	case Hierarchical:
		return p.planLayers()
	case OpenMPI:
		return p.planOpenMPI()
	}
	return p.planFlat(p.group.settings.catalog.find(p.request.Op, name))
}

// divide cuts the message into segments of a size, or leaves it whole for 0.
func (p *Plan) divide(segment int64) {
	r := &p.request
	p.segment, p.segments, p.piece = r.Bytes, 1, 0
	if size := max(segment-segment%p.elem, p.elem); segment > 0 && r.Op.Blockwise() {
		p.piece = size
	} else if segment > 0 && size < r.Bytes {
		p.segment, p.segments = size, (r.Bytes+size-1)/size
	}
}

// maxBuffer keeps every offset well inside 64 bits.
const maxBuffer = 1 << 60

func (p *Plan) check() error {
	r, size := &p.request, p.group.size
	switch {
	case r.Root < 0 || r.Root >= size:
		return refuse("root", "root %d is not one of the %d ranks; give 0 to %d", r.Root, size, size-1)
	case r.Bytes < 0 || r.Bytes > maxBuffer/int64(size):
		return refuse("bytes", "%d bytes on %d ranks is out of range", r.Bytes, size)
	case r.Op.Reduces() && r.Reducer == nil:
		return refuse("algorithm", "%s needs an operator", r.Op)
	case r.Bytes%p.elem != 0:
		return refuse("bytes", "%d bytes is no whole number of %d-byte elements", r.Bytes, p.elem)
	}
	return nil
}

// name returns the algorithm that the request, a rule or the table asks for.
func (p *Plan) name() (string, error) {
	r, c := &p.request, &p.group.settings.catalog
	name := cmp.Or(r.Algorithm, Auto)
	if name != Auto && name != OpenMPI && c.find(r.Op, name) == nil && (name != Hierarchical || !HasHierarchy(r.Op)) {
		names := append(c.names(r.Op), Auto, OpenMPI)
		if HasHierarchy(r.Op) {
			names = append(names, Hierarchical)
		}
		var err error
		if name, err = param.ParseChoice(name, names); err != nil {
			return "", refuse("algorithm", "for %s, %v", r.Op, err)
		}
	}
	p.follow(name)
	if p.rule != nil {
		return p.rule.Algorithm, nil
	}
	p.automatic = name == Auto
	if !p.automatic {
		return name, nil
	}
	name = p.auto()
	if name == "" {
		return "", refuse("algorithm", "no %s algorithm can serve this call", r.Op)
	}
	return name, nil
}

// skipsLaps reports whether the laps of a ring repeat each other: no data tells them apart,
// nothing disturbs them, and no other segment has work for the rank meanwhile.
func (p *Plan) skipsLaps() bool {
	return p.request.SizesOnly && p.request.Undisturbed && p.segments == 1
}

// cut returns where a segment lies.
func (p *Plan) cut(segment int64) (offset, bytes int64) {
	offset = segment * p.segment
	return offset, min(p.segment, p.request.Bytes-offset)
}

// Request returns what the plan was made for.
func (p *Plan) Request() Request { return p.request }

// Piece returns the size that a blockwise op cuts its messages to, or 0.
func (p *Plan) Piece() int64 { return p.piece }

// Segments returns how many times the algorithm runs, and how many of those at once.
func (p *Plan) Segments() (count, depth int64) {
	return p.segments, min(int64(p.group.settings.depth), p.segments)
}

// Algorithm returns the name of what really runs.
func (p *Plan) Algorithm() string {
	if p.layers != nil {
		return Hierarchical
	}
	return p.flat[0].algorithm.Name
}

// String describes the call, as in "bcast of 8 bytes with root 0".
func (p *Plan) String() string {
	r := &p.request
	text := r.Op.String()
	if r.Op != schedule.Barrier && !r.Unequal {
		text += fmt.Sprintf(" of %d bytes", r.Bytes)
	}
	if r.Op.Rooted() {
		text += fmt.Sprintf(" with root %d", r.Root)
	}
	return text
}
