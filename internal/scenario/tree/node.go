// Package tree holds a YAML document as an immutable tree that remembers where each
// value was written. Aliases and merge keys are resolved, and an edit shares all
// that it does not change.
package tree

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Kind is the shape of a node.
type Kind uint8

// The shapes.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"nothing", "one value", "a list", "keys and values"}[k]
}

// Pos is where something was written: a file and a line, or a flag and line 0.
type Pos struct {
	File string
	Line int
}

// Node is a value. It must not change once it is in a tree.
type Node struct {
	Kind Kind
	Pos  Pos
	// Text is a scalar as written, without quotes.
	Text   string
	Items  []*Node
	Fields []Field
	// Imposed marks a value that was put over the file's own, by a flag or a sweep.
	Imposed bool

	written *yaml.Node // for its comments and style
}

// Field is one entry of a map.
type Field struct{ Key, Value *Node }

// Text returns a scalar.
func Text(text string, pos Pos) *Node { return &Node{Kind: Scalar, Text: text, Pos: pos} }

// Fold returns the form in which keys are compared.
func Fold(key string) string { return strings.ToLower(key) }

// Get returns the value of a key or the item of an index, or nil. It accepts a nil node.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	if i := n.field(key); i >= 0 {
		return n.Fields[i].Value
	}
	if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(n.Elements()) {
		return n.Elements()[i]
	}
	return nil
}

func (n *Node) field(key string) int {
	if i := slices.IndexFunc(n.Fields, func(f Field) bool { return f.Key.Text == key }); i >= 0 {
		return i
	}
	return slices.IndexFunc(n.Fields, func(f Field) bool { return strings.EqualFold(f.Key.Text, key) })
}

// Elements returns the items of a list. Any other value counts as a list of one.
func (n *Node) Elements() []*Node {
	switch {
	case n == nil || n.Kind == Null:
		return nil
	case n.Kind == List:
		return n.Items
	}
	return []*Node{n}
}

// Find follows a dotted path as far as the tree goes. It returns the last node
// reached, where its key was written, and whether that is the end of the path.
func (n *Node) Find(path string) (last *Node, pos Pos, found bool) {
	pos = n.Pos
	for path != "" {
		key, rest := path, "" // a parameter's key holds dots
		if n.field(key) < 0 {
			key, rest, _ = strings.Cut(path, ".")
		}
		next := n.Get(key)
		if next == nil {
			return n, pos, false
		}
		pos = next.Pos
		if i := n.field(key); i >= 0 && next.Kind != Scalar && !next.Imposed {
			pos = n.Fields[i].Key.Pos
		}
		n, path = next, rest
	}
	return n, pos, true
}

// With returns the map n with a key set, or removed if value is nil. It accepts a nil node.
func (n *Node) With(key string, value *Node) *Node {
	if n == nil || n.Kind != Map {
		if value == nil {
			return n
		}
		n = &Node{Kind: Map, Pos: value.Pos}
	}
	next := *n
	next.Fields = slices.Clone(n.Fields)
	switch i := n.field(key); {
	case i >= 0 && value == nil:
		next.Fields = slices.Delete(next.Fields, i, i+1)
	case i >= 0:
		next.Fields[i].Value = value
	case value != nil:
		next.Fields = append(next.Fields, Field{Text(key, value.Pos), value})
	}
	return &next
}

// WithItem returns the list n with item i set, or removed if value is nil. The index
// just past the end appends.
func (n *Node) WithItem(i int, value *Node) *Node {
	items := slices.Clone(n.Elements())
	var next Node
	switch {
	case value == nil && i >= len(items):
		return n
	case n == nil:
		next.Pos = value.Pos
	case n.Kind == List:
		next = *n
	default:
		next.Pos = n.Pos
	}
	switch {
	case value == nil:
		items = slices.Delete(items, i, i+1)
	case i == len(items):
		items = append(items, value)
	default:
		items[i] = value
	}
	next.Kind, next.Items = List, items
	return &next
}

// Impose returns n marked as put over the file's own value.
func (n *Node) Impose() *Node {
	next := *n
	next.Imposed = true
	return &next
}

// String gives n on one line, as a flag would.
func (n *Node) String() string {
	var parts []string
	for _, item := range n.Items {
		parts = append(parts, item.String())
	}
	for _, f := range n.Fields {
		parts = append(parts, f.Key.Text+": "+f.Value.String())
	}
	switch n.Kind {
	case List:
		return "[" + strings.Join(parts, ", ") + "]"
	case Map:
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return n.Text
}
