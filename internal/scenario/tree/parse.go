package tree

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on a document, once its aliases are expanded.
const (
	MaxValues = 1_000_000
	MaxDepth  = 32
	// BytesPerValue is how much of a long text counts as one more value.
	BytesPerValue = 16
)

// Parse reads one YAML document in UTF-8. Its error is an [*Error].
func Parse(file string, text []byte) (*Node, error) {
	l := loader{file: file, lines: true}
	return l.parse(text)
}

// ParseFlag reads a value from the command line, where there are no lines.
func ParseFlag(flag, text string) (*Node, error) {
	l := loader{file: flag}
	n, err := l.parse([]byte(text))
	if err == nil {
		return n, nil
	}
	// Within brackets or braces, YAML wants quotes round a host list. On a command line nobody writes them.
	l = loader{file: flag}
	return l.parse([]byte(hostList.ReplaceAllStringFunc(text, func(word string) string {
		if word[0] == '"' || word[0] == '\'' {
			return word
		}
		return `"` + word + `"`
	})))
}

// hostList matches a word with ranges in it, as in node[0-3,8], or else text in quotes.
var hostList = regexp.MustCompile(`"[^"]*"|'[^']*'|(?:[\w.-]+\[[\d, -]*\])+[\w.-]*`)

type loader struct {
	file     string
	lines    bool
	values   int
	anchored map[*yaml.Node]*anchor // those read to their end
}

type anchor struct {
	node          *Node
	values, depth int
}

func (l *loader) pos(line int) Pos {
	if !l.lines {
		line = 0
	}
	return Pos{l.file, line}
}

func (l *loader) parse(text []byte) (*Node, error) {
	if bytes.Count(text, []byte(",")) > MaxValues { // before the library makes a node of each
		return nil, tooMany(l.pos(1))
	}
	l.anchored = map[*yaml.Node]*anchor{}
	root := &Node{Pos: l.pos(1)}
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, l.syntaxError(err, text)
		}
		n, _, err := l.load(document.Content[0], 0)
		switch {
		case err != nil:
			return nil, err
		case n.Kind == Null:
		case root.Kind != Null:
			return nil, l.pos(document.Line).Errorf("", "a second document starts here; give each scenario its own file")
		default:
			root = n
			root.written.HeadComment += document.HeadComment
			root.written.FootComment += document.FootComment
		}
	}
}

func tooMany(pos Pos) error {
	return pos.Errorf("", "more than the limit of %d values, with aliases expanded; use fewer", MaxValues)
}

// load converts a node that lies at some depth, and returns how deep it goes itself.
func (l *loader) load(y *yaml.Node, above int) (*Node, int, error) {
	pos, before := l.pos(y.Line), l.values
	a := &anchor{values: 1 + len(y.Value)/BytesPerValue}
	if y.Kind == yaml.AliasNode {
		a = l.anchored[y.Alias]
		if a == nil {
			return nil, 0, pos.Errorf("", "the alias *%s is inside its own anchor; move it out", y.Value)
		}
	}
	l.values += a.values
	switch {
	case l.values > MaxValues:
		return nil, 0, tooMany(pos)
	case above+a.depth > MaxDepth:
		return nil, 0, pos.Errorf("", "nested deeper than the limit of %d; flatten it", MaxDepth)
	case a.node != nil:
		return a.node, a.depth, nil
	case y.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(y.Tag, "!!"):
		return nil, 0, pos.Errorf("", "the tag %s means nothing here; remove it, or put the value in quotes", y.Tag)
	}

	children := make([]*Node, len(y.Content))
	for i, content := range y.Content {
		child, depth, err := l.load(content, above+1)
		if err != nil {
			return nil, 0, err
		}
		children[i] = child
		a.depth = max(a.depth, depth+1)
	}
	n := &Node{Pos: pos, written: y}
	var err error
	switch {
	case y.Kind == yaml.MappingNode:
		n.Kind = Map
		n.Fields, err = fields(children)
	case y.Kind == yaml.SequenceNode:
		err = l.checkCommas(y.Content)
		n.Kind = List
		n.Items = children
	case y.Tag != "!!null":
		n.Kind, n.Text = Scalar, y.Value
	}
	if y.Anchor != "" {
		a.node, a.values = n, l.values-before
		l.anchored[y] = a
	}
	return n, a.depth, err
}

var thousands = regexp.MustCompile(`^0\d\d(\D|$)`)

// checkCommas refuses [1,024], which YAML reads as two numbers.
func (l *loader) checkCommas(items []*yaml.Node) error {
	for i := 1; i < len(items); i++ {
		a, b := items[i-1], items[i]
		if a.Line == b.Line && a.Column+len(a.Value)+1 == b.Column && thousands.MatchString(b.Value) {
			return l.pos(b.Line).Errorf("", "%s,%s would be two entries of the list; write numbers without commas", a.Value, b.Value)
		}
	}
	return nil
}

// fields pairs keys with values, and adds those that merge keys bring.
func fields(children []*Node) ([]Field, error) {
	own := make([]Field, 0, len(children)/2)
	var merged []Field
	seen := make(map[string]Pos, len(children)/2)
	for i := 0; i < len(children); i += 2 {
		key, value := children[i], children[i+1]
		if key.Kind != Scalar {
			return nil, key.Pos.Errorf("", "found %v where a key should be; write a name before the colon", key.Kind)
		}
		if first, twice := seen[key.Text]; twice {
			return nil, Twice(key, first)
		}
		seen[key.Text] = key.Pos
		if key.written.Tag != "!!merge" {
			own = append(own, Field{key, value})
			continue
		}
		for _, source := range value.Elements() {
			if source.Kind != Map {
				return nil, key.Pos.Errorf("", "<< merges keys and values, but found %v; give it an alias such as *base", source.Kind)
			}
			merged = append(merged, source.Fields...)
		}
	}
	for _, f := range merged {
		if _, overridden := seen[f.Key.Text]; !overridden {
			seen[f.Key.Text] = f.Key.Pos
			own = append(own, f)
		}
	}
	return own, nil
}

// Twice returns the error for a key that was already given at first.
func Twice(key *Node, first Pos) *Error {
	if first.Line == 0 {
		return key.Pos.Errorf("", "duplicate key %q; keep one", key.Text)
	}
	return key.Pos.Errorf("", "duplicate key %q, first given on line %d; keep one", key.Text, first.Line)
}
