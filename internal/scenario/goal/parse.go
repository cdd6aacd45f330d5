package goal

import (
	"bufio"
	"errors"
	"io"
	"math"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on a schedule.
const (
	maxFileSize = 1<<31 - 1
	maxLine     = 1 << 20
	maxRanks    = 1 << 24
	maxOps      = 1 << 25
	maxEdges    = 1 << 26
	maxSize     = 1 << 40 // bytes
	maxTag      = 1e17
	maxCalc     = 1e15 // nanoseconds: 11 days
)

type parser struct {
	lexer
	*Schedule
	graph
	block *rank // whose block is open
	// shortTags has the index of each of the schedule's longTags.
	shortTags map[int64]uint32
}

// Parse reads a schedule. A fault in it is a [*tree.Error].
func Parse(file string, r io.Reader) (*Schedule, error) {
	p := &parser{lexer: lexer{file: file}, Schedule: &Schedule{File: file, CPUs: 1, NICs: 1}}
	text := &io.LimitedReader{R: transform.NewReader(r, unicode.BOMOverride(transform.Nop)), N: maxFileSize}
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 1<<16), maxLine)
	lines.Split(splitLines)
	for lines.Scan() && text.N > 0 {
		for p.startLine(lines.Bytes()); len(p.token) > 0; {
			if err := p.statement(); err != nil {
				return nil, err
			}
		}
	}
	switch err := lines.Err(); {
	case text.N == 0:
		return nil, p.errorf(p.line, "the file is larger than 2 GiB, which is the limit; split the schedule into several steps")
	case errors.Is(err, bufio.ErrTooLong):
		return nil, p.errorf(p.line+1, "the line is longer than 1 MiB; give the text form of GOAL, with an operation on each line")
	case err != nil:
		return nil, p.errorf(p.line, "%v", err)
	}
	return p.finish()
}

func (p *parser) finish() (*Schedule, error) {
	switch {
	case p.comment != 0:
		return nil, p.errorf(p.comment, "this comment never ends; close it with */")
	case p.block != nil:
		return nil, p.errorf(p.line, "the file ends inside the block that starts on line %d; it is cut short, or lacks a }", p.block.line)
	case p.ranks == nil:
		return nil, p.errorf(p.line, "there is no schedule; start with a line such as num_ranks 2")
	}
	for i, r := range p.ranks {
		if r.line == 0 {
			return nil, p.errorf(p.line, "the file ends without a block for rank %d; it is cut short, or needs an empty one: rank %d { }", i, i)
		}
	}
	p.ops = append(p.ops, op{firstEdge: int32(len(p.edges))})
	return p.Schedule, nil
}

func (p *parser) statement() error {
	switch {
	case p.ranks == nil:
		return p.numRanks()
	case p.block == nil:
		return p.openBlock()
	case p.accept("}"):
		return p.closeBlock()
	}
	if k, ok := p.kind(); ok {
		return p.operation(k)
	}
	if p.accept("rank") {
		return p.errorf(p.line, "the block that starts on line %d is still open; close it with }", p.block.line)
	}
	label, ok := p.word()
	switch {
	case !ok:
		return p.expected("a label, send, recv, calc or }")
	case p.accept("requires"):
		return p.dependency(label, done)
	case p.accept("irequires"):
		return p.dependency(label, started)
	case !p.accept(":"):
		return p.expected("a colon, requires or irequires after the label " + string(label[:min(len(label), 40)]))
	}
	k, ok := p.kind()
	if !ok {
		return p.expected("send, recv or calc")
	}
	if err := p.define(label); err != nil {
		return err
	}
	return p.operation(k)
}

func (p *parser) numRanks() error {
	if !p.accept("num_ranks") {
		return p.expected("num_ranks and their number first")
	}
	n, err := p.number("the number of ranks", maxRanks)
	if err == nil && n == 0 {
		err = p.errorf(p.line, "there are no ranks; give at least 1")
	}
	p.ranks = make([]rank, n)
	return err
}

// openBlock takes a rank's number and its brace, which may stand on the next line.
func (p *parser) openBlock() error {
	if p.announced == nil {
		if !p.accept("rank") {
			return p.expected("a block such as rank 0 {")
		}
		n, err := p.number("the rank", int64(len(p.ranks)-1))
		if err != nil {
			return err
		}
		p.announced = &p.ranks[n]
		if p.announced.line != 0 {
			return p.errorf(p.line, "rank %d has a block on line %d already; join the two", n, p.announced.line)
		}
		p.announced.first, p.announced.line = int32(len(p.ops)), int32(p.line)
		return nil
	}
	if !p.accept("{") {
		return p.expected("{")
	}
	p.block, p.announced = p.announced, nil
	return nil
}

func (p *parser) kind() (kind, bool) {
	for k, word := range [...]string{send: "send", recv: "recv", calc: "calc"} {
		if p.accept(word) {
			return kind(k), true
		}
	}
	return 0, false
}

func (p *parser) operation(k kind) (err error) {
	o := op{kind: k, line: int32(p.line)}
	if k == calc {
		o.size, err = p.number("the nanoseconds", maxCalc)
	} else {
		err = p.message(&o)
	}
	if err != nil {
		return err
	}
	var cpu, nic int64
	cpu, err = p.resource("cpu", math.MaxUint16, &p.CPUs)
	if err == nil && k != calc {
		nic, err = p.resource("nic", math.MaxUint8, &p.NICs)
	}
	if err != nil {
		return err
	}
	o.cpu, o.nic = uint16(cpu), uint8(nic)
	if len(p.ops) == maxOps {
		return p.errorf(p.line, "there are more than %d operations, which is the limit; split the schedule into several steps", maxOps)
	}
	p.ops = append(p.ops, o)
	return p.endOfLine()
}

// message takes "8b to 1 tag 0" or "8b from -1 tag -1".
func (p *parser) message(o *op) (err error) {
	if o.size, err = p.number("the size in bytes", maxSize); err != nil {
		return err
	}
	if !p.accept("b") {
		return p.expected("b after the size, as in 1024b")
	}
	if preposition := [...]string{send: "to", recv: "from"}[o.kind]; !p.accept(preposition) {
		return p.expected(preposition + " and a rank")
	}
	peer, tag := int64(wildcard), int64(0)
	if o.kind == send || !p.accept("-1") {
		if peer, err = p.number("a rank", int64(len(p.ranks)-1)); err != nil {
			return err
		}
	}
	if p.accept("tag") {
		tag = int64(wildcard)
		if !p.accept("-1") {
			if tag, err = p.number("a tag", maxTag); err != nil {
				return err
			}
		}
	}
	o.peer, o.tag = uint32(peer), p.shorten(tag)
	if o.kind == recv {
		p.block.surplus--
		return nil
	}
	if o.tag == wildcard && p.untagged == 0 {
		p.untagged = p.line
	}
	p.sends++
	to := &p.ranks[peer]
	to.surplus++
	to.largest, p.block.largest = max(to.largest, o.size), max(p.block.largest, o.size)
	return nil
}

// shorten fits a tag into the 32 bits that endpoints match. ATLAHS strings several numbers together into one.
func (p *parser) shorten(tag int64) uint32 {
	if tag < firstLongTag || tag == int64(wildcard) {
		return uint32(tag)
	}
	if p.shortTags == nil {
		p.shortTags = map[int64]uint32{}
	}
	index, known := p.shortTags[tag]
	if !known {
		index = uint32(len(p.longTags))
		p.shortTags[tag] = index
		p.longTags = append(p.longTags, tag)
	}
	return firstLongTag + index
}

// resource takes "cpu 1" or "nic 1" if it comes next, and raises count to cover it.
func (p *parser) resource(word string, limit int64, count *int) (int64, error) {
	if !p.accept(word) {
		return 0, nil
	}
	n, err := p.number("its index", limit)
	*count = max(*count, int(n)+1)
	return n, err
}

func (p *parser) endOfLine() error {
	if len(p.token) > 0 && p.token[0] != '}' {
		return p.expected("one statement on a line, with any tag, cpu and nic in that order")
	}
	return nil
}
