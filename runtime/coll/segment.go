package coll

import "github.com/simrun/simrun/runtime/subgroup"

// fitSegment returns the segment for a method, or 0 for none. Where the given one would leave a piece
// that is too short, it returns a larger one that cuts the message evenly.
func (p *Plan) fitSegment(m *rule, segment int64) int64 {
	bytes := p.request.Bytes
	if segment == 0 || segment >= bytes || p.request.Op.Blockwise() {
		return segment
	}
	fits := func(size int64) bool {
		size = max(size-size%p.elem, p.elem)
		return !p.tooShort(m, (bytes-1)%size+1)
	}
	if fits(segment) {
		return segment
	}
	for count := bytes / max(segment, p.elem); count > 1; count /= 2 {
		if size := (bytes/p.elem + count - 1) / count * p.elem; fits(size) {
			return size
		}
	}
	return 0
}

// lastPiece returns the size of the last segment, which is the shortest.
func (p *Plan) lastPiece() int64 {
	_, bytes := p.cut(p.segments - 1)
	return bytes
}

// tooShort reports whether so many bytes are too few elements for a method to scatter, over the ranks
// or, in a hierarchy, the nodes. It would fall back to an algorithm that can be a hundred times slower.
func (p *Plan) tooShort(m *rule, bytes int64) bool {
	a := p.group.settings.catalog.find(p.request.Op, m.shapes[subgroup.Network].Algorithm)
	if a == nil || a.Fallback == nil || p.request.Op.Blockwise() {
		return false
	}
	fallsBack := func(bytes int64) bool {
		c, call := p.choose(a, subgroup.Network), p.flatCall(0, bytes)
		if m.Algorithm == Hierarchical {
			call.Size, call.Root = p.group.nodes(), 0
		}
		return p.applyFallbacks(&c, &call) != ""
	}
	const plenty = 1 << 32 // elements
	return fallsBack(bytes) && !fallsBack(plenty*p.elem)
}
