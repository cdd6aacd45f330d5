package ompirules

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// mostRows bounds the blocks and rows of a file.
const mostRows = 10000

// Error is a mistake in a file. For most, Open MPI would ignore the whole file without a word.
type Error struct{ Remark }

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Text) }

var (
	opening = regexp.MustCompile(`^\s*(#.*\s*)*(\d+\s*(\s|#|$)|rule-file-version-)`)
	version = regexp.MustCompile(`^rule-file-version-(\d+)`)
	token   = regexp.MustCompile(`-?\w[\w.]*`)
)

// Is reports whether a text starts as such a file does.
func Is(text string) bool { return opening.MatchString(text) }

type number struct {
	value int64
	line  int
}

// parser keeps its first error, after which it reads only zeros.
type parser struct {
	numbers []number
	// line is that of the last number read.
	line, entries int
	// requests says that a row may have a fifth column.
	requests bool
	err      error
}

// Parse reads a file. Its error is an [*Error].
func Parse(text string) (*File, error) {
	p := &parser{}
	p.scan(text)
	f := &File{}
	for range p.next("the number of collectives", int64(len(collectives))) {
		c := Collective(p.next("a collective's id", int64(len(collectives)-1)))
		if slices.ContainsFunc(f.Sections, func(s Section) bool { return s.Collective == c }) {
			p.fail("%s comes a second time, and Open MPI would forget the first; join the two", c)
		}
		f.Sections = append(f.Sections, Section{c, p.blocks(c)})
	}
	if p.err != nil {
		return nil, p.err
	}
	if len(p.numbers) > 0 {
		f.Unread = p.numbers[0].line
	}
	return f, nil
}

// scan finds the numbers as Open MPI does, which skips other words and reads 010 as octal.
func (p *parser) scan(text string) {
	if found := version.FindStringSubmatch(text); found != nil {
		text, p.requests = text[len(found[0]):], found[1] != "1"
	}
	for line := range strings.Lines(text) {
		p.line++
		line, _, _ = strings.Cut(line, "#")
		if version.MatchString(strings.TrimSpace(line)) {
			p.fail("Open MPI takes the version only at the very start of the file; move it there")
		}
		for _, word := range token.FindAllString(line, -1) {
			value, err := strconv.ParseInt(word, 0, 64)
			switch {
			case !strings.ContainsAny(word, "0123456789"):
			case err != nil || strings.ContainsAny(word, "_oO"):
				p.fail("Open MPI would misread %.40q; write a whole number with no unit or leading 0, and start a comment with #", word)
			default:
				p.numbers = append(p.numbers, number{value, p.line})
			}
		}
	}
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = &Error{Remark{max(p.line, 1), fmt.Sprintf(format, args...)}}
	}
}

func (p *parser) next(what string, most int64) int64 {
	if len(p.numbers) == 0 {
		p.fail("the file ends before %s, so Open MPI would ignore all of it; check the counts above", what)
	}
	if p.err != nil {
		return 0
	}
	n := p.numbers[0]
	p.numbers, p.line = p.numbers[1:], n.line
	if n.value < 0 || n.value > most {
		p.fail("%s is %d, but must be from 0 to %d; check it, and the counts above", what, n.value, most)
		return 0
	}
	return n.value
}

// count reads the length of a list.
func (p *parser) count(what string) int {
	n := int(p.next("the number of "+what, mostRows))
	p.entries += n
	if p.entries > mostRows {
		p.fail("the file has more than %d blocks and rows", mostRows)
		return 0
	}
	return n
}

func (p *parser) blocks(c Collective) (blocks []Block) {
	for i := range p.count("sizes of communicator") {
		ranks := int(p.next("a size of communicator", math.MaxInt32))
		if i > 0 && ranks < blocks[i-1].Ranks {
			p.fail("the block for %d ranks follows that for %d, so Open MPI would choose the wrong one; sort them", ranks, blocks[i-1].Ranks)
		}
		blocks = append(blocks, Block{ranks, p.rows(c)})
	}
	return blocks
}

func (p *parser) rows(c Collective) (rows []Row) {
	for i := range p.count("rows") {
		r := Row{From: p.next("a row's size", math.MaxInt64)}
		r.Line = p.line
		if i == 0 && r.From > 0 {
			p.fail("a block's first row is from %d bytes, so Open MPI would ignore the whole file; start with a row from 0", r.From)
		} else if i > 0 && r.From < rows[i-1].From {
			p.fail("the row from %d bytes follows that from %d, so Open MPI would choose the wrong one; sort them", r.From, rows[i-1].From)
		}
		if id := p.next("the algorithm of "+c.String(), int64(len(c.Algorithms()))); id > 0 {
			r.Algorithm = c.Algorithms()[id-1]
		}
		r.Chains = int(p.next("a row's fan-out", math.MaxInt32))
		r.Segment = p.next("a row's segment", math.MaxInt32)
		if p.requests && len(p.numbers) > 0 && p.numbers[0].line == p.line {
			p.next("a row's limit on requests", math.MaxInt32)
		}
		rows = append(rows, r)
	}
	return rows
}
