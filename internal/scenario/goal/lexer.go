package goal

import (
	"bufio"
	"bytes"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"
)

// splitLines is [bufio.ScanLines] for lines that end in LF, CRLF or a bare CR.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := slices.IndexFunc(data, func(c byte) bool { return c == '\n' || c == '\r' })
	if end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// lexer splits lines into words, numbers and signs, and drops comments.
type lexer struct {
	file    string
	line    int
	comment int // the line where an open comment started, or 0
	rest    []byte
	token   []byte // the next one; empty at the end of the line
}

func (l *lexer) errorf(line int, format string, args ...any) error {
	return errorAt(l.file, max(line, 1), format, args...)
}

// expected complains of the next token.
func (l *lexer) expected(what string) error {
	if len(l.token) == 0 {
		return l.errorf(l.line, "the line ends too soon; add %s", what)
	}
	return l.errorf(l.line, "found %.40q; write %s", l.token, what)
}

func (l *lexer) startLine(text []byte) {
	l.line++
	l.rest = text
	l.advance()
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func (l *lexer) advance() {
	for len(l.rest) > 0 {
		if l.comment != 0 {
			var closed bool
			_, l.rest, closed = bytes.Cut(l.rest, []byte("*/"))
			if closed {
				l.comment = 0
			}
			continue
		}
		text, n := l.rest, 1
		switch c := text[0]; {
		case c == ' ':
			l.rest = text[1:]
			continue
		case isLetter(c):
			for n < len(text) && (isLetter(text[n]) || isDigit(text[n]) || text[n] == '_') {
				n++
			}
		case isDigit(c) || c == '-':
			for n < len(text) && (isDigit(text[n]) || text[n] == '.') {
				n++
			}
		case bytes.HasPrefix(text, []byte("//")):
			l.rest = nil
			continue
		case bytes.HasPrefix(text, []byte("/*")):
			l.rest, l.comment = text[2:], l.line
			continue
		default:
			var r rune
			r, n = utf8.DecodeRune(text)
			if unicode.IsSpace(r) {
				l.rest = text[n:]
				continue
			}
		}
		l.token, l.rest = text[:n], text[n:]
		return
	}
	l.token = nil
}

// accept takes the next token if it is word, in any letter case.
func (l *lexer) accept(word string) bool {
	if len(l.token) != len(word) || string(l.token) != word && !bytes.EqualFold(l.token, []byte(word)) {
		return false
	}
	l.advance()
	return true
}

// parseNumber returns the value of some digits, if it is at most limit.
func parseNumber(digits []byte, limit int64) (n int64, ok bool) {
	for _, c := range digits {
		n = 10*n + int64(c-'0')
		if !isDigit(c) || n > limit {
			return 0, false
		}
	}
	return n, len(digits) > 0
}

func (l *lexer) number(what string, limit int64) (int64, error) {
	n, ok := parseNumber(l.token, limit)
	if !ok {
		return 0, l.expected(fmt.Sprintf("%s, a whole number from 0 to %d", what, limit))
	}
	l.advance()
	return n, nil
}

// word takes the next token if it could be a label. It is valid until the next line.
func (l *lexer) word() ([]byte, bool) {
	word := l.token
	if len(word) == 0 || !isLetter(word[0]) {
		return nil, false
	}
	l.advance()
	return word, true
}
