package export

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// node is an entry of MPICH's table: nested JSON objects, whose keys are tests in order.
type node struct {
	key      string
	children []*node
}

// Limits on the file that holds a table, which may be the library itself.
const (
	maxBaseSize = 1 << 30
	maxDepth    = 32
)

func (n *node) child(key string) *node {
	if n != nil {
		if i := slices.IndexFunc(n.children, func(c *node) bool { return c.key == key }); i >= 0 {
			return n.children[i]
		}
	}
	return nil
}

// names reports whether a key at or below n has a prefix.
func (n *node) names(prefix string) bool {
	return strings.HasPrefix(n.key, prefix) || slices.ContainsFunc(n.children, func(c *node) bool { return c.names(prefix) })
}

func (n *node) appendJSON(text []byte) []byte {
	text = append(text, '{')
	for i, c := range n.children {
		if i > 0 {
			text = append(text, ',')
		}
		text = c.appendJSON(append(strconv.AppendQuote(text, c.key), ':'))
	}
	return append(text, '}')
}

func readTable(path string) (*node, error) {
	data, err := readPlainFile(path)
	var table *node
	if err == nil {
		table, err = parseTable(data)
	}
	if err == nil && !table.names("algorithm=MPIR_") {
		err = errors.New("it names none of MPICH's own algorithms, as the table of a device does not")
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if at, ok := errors.AsType[*lineError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w; give MPICH's generic.json as plain JSON, with no comment or last comma, or its libmpi.so", path, at.line, at.cause)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w; give MPICH's generic.json, or its libmpi.so", path, err)
	}
	return table, nil
}

// readPlainFile looks before it opens, as opening a pipe could wait for ever.
func readPlainFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxBaseSize) {
		return nil, errors.New("it is no plain file of at most 1 GiB")
	}
	return os.ReadFile(path)
}

// lineError is a mistake in a table's text.
type lineError struct {
	line  int
	cause error
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.cause) }

// parseTable reads a JSON file, or finds the table that is compiled into a library.
func parseTable(data []byte) (*node, error) {
	if !bytes.HasPrefix(data, []byte("\x7fELF")) {
		text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
		if err != nil {
			return nil, err
		}
		return decodeTable(text)
	}
	// The devices have tables too, but only the generic one names the algorithms above them.
	for text := range bytes.SplitSeq(data, []byte{0}) {
		if start := bytes.Index(text, []byte(`{"collective=`)); start >= 0 && bytes.Contains(text, []byte("algorithm=MPIR_Bcast_intra_binomial")) {
			return decodeTable(text[start:])
		}
	}
	return nil, errors.New("it holds no table of collectives")
}

func decodeTable(text []byte) (*node, error) {
	d := json.NewDecoder(bytes.NewReader(text))
	root := &node{}
	err := root.decode(d, 0)
	if _, after := d.Token(); err == nil && !errors.Is(after, io.EOF) {
		err = errors.New("text follows the table")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the text ends before the table does")
	}
	if err != nil {
		return nil, &lineError{1 + bytes.Count(text[:d.InputOffset()], []byte("\n")), err}
	}
	return root, nil
}

func (n *node) decode(d *json.Decoder, depth int) error {
	token, err := d.Token()
	switch {
	case err != nil:
		return err
	case token != json.Delim('{'):
		return fmt.Errorf("found %v where an object belongs", token)
	case depth > maxDepth:
		return fmt.Errorf("objects nest deeper than %d", maxDepth)
	}
	for d.More() {
		token, err := d.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if strconv.Quote(key) != `"`+key+`"` {
			return fmt.Errorf("%q is no test of MPICH's", key)
		}
		n.children = append(n.children, &node{key: key})
		if err := n.children[len(n.children)-1].decode(d, depth+1); err != nil {
			return err
		}
	}
	_, err = d.Token()
	return err
}
