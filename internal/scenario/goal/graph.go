package goal

import "slices"

// graph is the parser's state for labels and dependencies.
type graph struct {
	announced *rank // named, but with no brace yet

	// Labels give an operation's index plus 1. Those of earlier blocks are stale, not
	// cleared. Generators write l1, l2 and so on, which need no hashing.
	numbered []int32
	named    map[string]int32

	dependencies []dependency // of the open block
	forward      []forwardLabel
	scratch      []int32
}

type dependency struct {
	ends   [2]int32 // the operation that waits, and the one it waits for
	line   int32
	moment moment
}

// forwardLabel is an end of a dependency that was named before its operation.
type forwardLabel struct {
	label           string
	dependency, end int
}

func labelNumber(label []byte) (int64, bool) {
	if label[0] != 'l' || len(label) > 2 && label[1] == '0' {
		return 0, false
	}
	return parseNumber(label[1:], 1<<22)
}

// find returns the open block's operation with this label.
func (p *parser) find(label []byte) (id int32, ok bool) {
	if n, numbered := labelNumber(label); !numbered {
		id = p.named[string(label)]
	} else if n < int64(len(p.numbered)) {
		id = p.numbered[n]
	}
	return id - 1, id > p.block.first
}

// define gives the label to the operation that comes next.
func (p *parser) define(label []byte) error {
	if id, ok := p.find(label); ok {
		return p.errorf(p.line, "the label %.40s was given on line %d already; rename one", label, p.ops[id].line)
	}
	if n, numbered := labelNumber(label); numbered {
		p.numbered = append(p.numbered, make([]int32, max(int(n)+1-len(p.numbered), 0))...)
		p.numbered[n] = int32(len(p.ops) + 1)
		return nil
	}
	if p.named == nil {
		p.named = map[string]int32{}
	}
	p.named[string(label)] = int32(len(p.ops) + 1)
	return nil
}

func (p *parser) dependency(waiter []byte, m moment) error {
	awaited, ok := p.word()
	if !ok {
		return p.expected("the label that is required")
	}
	if len(p.edges)+len(p.dependencies) == maxEdges {
		return p.errorf(p.line, "there are more than %d dependencies, which is the limit; split the schedule into several steps", maxEdges)
	}
	d := dependency{line: int32(p.line), moment: m}
	for end, label := range [...][]byte{waiter, awaited} {
		d.ends[end], ok = p.find(label)
		if !ok {
			p.forward = append(p.forward, forwardLabel{string(label), len(p.dependencies), end})
		}
	}
	p.dependencies = append(p.dependencies, d)
	return p.endOfLine()
}

// closeBlock turns the block's dependencies into edges.
func (p *parser) closeBlock() error {
	for _, f := range p.forward {
		d := &p.dependencies[f.dependency]
		var ok bool
		d.ends[f.end], ok = p.find([]byte(f.label))
		if !ok {
			return p.errorf(int(d.line), "this rank has no operation labelled %.40s; add it, or mend the label", f.label)
		}
	}
	p.block.end = int32(len(p.ops))

	// A counting sort: firstEdge counts, then marks each operation's end, then moves back to its start.
	for _, d := range p.dependencies {
		p.ops[d.ends[0]].needs++
		p.ops[d.ends[1]].firstEdge++
	}
	end := int32(len(p.edges))
	for id := p.block.first; id < p.block.end; id++ {
		end += p.ops[id].firstEdge
		p.ops[id].firstEdge = end
	}
	p.edges = append(p.edges, make([]edge, len(p.dependencies))...)
	for _, d := range slices.Backward(p.dependencies) {
		from := &p.ops[d.ends[1]]
		from.firstEdge--
		p.edges[from.firstEdge] = edge(2*d.ends[0]) + edge(d.moment)
	}

	p.ops = append(p.ops, op{firstEdge: end})
	err := p.checkCycles()
	p.ops = p.ops[:p.block.end]
	p.block = nil
	p.named = nil
	p.dependencies = p.dependencies[:0]
	p.forward = p.forward[:0]
	return err
}

// checkCycles runs the block with no waiting: what is left over depends on a cycle.
func (p *parser) checkCycles() error {
	first, n := p.block.first, int(p.block.end-p.block.first)
	p.scratch = slices.Grow(p.scratch[:0], 2*n)
	needs, ready := p.scratch[:n], p.scratch[n:n]
	for i := range needs {
		needs[i] = p.ops[first+int32(i)].needs
		if needs[i] == 0 {
			ready = append(ready, first+int32(i))
		}
	}
	for i := 0; i < len(ready); i++ {
		for _, e := range p.edgesFrom(ready[i]) {
			needs[int32(e/2)-first]--
			if needs[int32(e/2)-first] == 0 {
				ready = append(ready, int32(e/2))
			}
		}
	}
	if len(ready) == n {
		return nil
	}

	// Each one left over waits for another, so n steps back end on the cycle.
	blockedBy := make([]dependency, n)
	var d dependency
	for _, other := range p.dependencies {
		if needs[other.ends[1]-first] > 0 {
			blockedBy[other.ends[0]-first], d = other, other
		}
	}
	for range n {
		d = blockedBy[d.ends[1]-first]
	}
	return p.errorf(int(d.line), "this dependency is part of a cycle: the operation on line %d ends up waiting for itself; remove one dependency", p.ops[d.ends[0]].line)
}
