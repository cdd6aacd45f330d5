package scenario

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/scenario/bind"
	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/runtime/param"
)

// Set returns the document with a key set as --set does. The key is a parameter or a
// path such as workload.0.radix, and the value is YAML. A swept key is swept no more.
func (d *Document) Set(key, value string) (*Document, error) {
	return d.SetFlag("--set "+key+"="+value, key, value)
}

// SetFlag is [Document.Set] for another flag, which errors name in place of a file and line.
func (d *Document) SetFlag(flag, key, value string) (*Document, error) {
	pos := tree.Pos{File: flag}
	t, err := resolve(key, pos)
	if err != nil {
		return nil, err
	}
	n := tree.Text(value, pos)
	if t.shape != nil && t.shape.Kind != bind.Leaf {
		parse := tree.ParseFlag
		if t.shape.Kind == bind.List && strings.Contains(value, ",") {
			parse = parseList
		}
		if n, err = parse(flag, value); err != nil {
			return nil, err
		}
	}
	return d.edit(t, n)
}

// CheckKey says why key is neither a parameter nor a path, if it is not.
func CheckKey(key string) error {
	_, err := resolve(key, tree.Pos{})
	return err
}

// Put is [Document.Set] for a Go value, which is written with its unit if its type has
// one. Of a struct, only the fields that are not zero are written.
func (d *Document) Put(key string, value any) (*Document, error) {
	pos := tree.Pos{File: d.name}
	t, err := resolve(key, pos)
	if err != nil {
		return nil, err
	}
	return d.edit(t, bind.Encode(reflect.ValueOf(value), bind.Of(reflect.TypeOf(value), enums()), pos))
}

// Delete returns the document without a key, if it has it.
func (d *Document) Delete(key string) (*Document, error) {
	t, err := resolve(key, tree.Pos{File: d.name})
	if err != nil {
		return nil, err
	}
	return d.edit(t, nil)
}

func (d *Document) edit(t target, value *tree.Node) (*Document, error) {
	root, err := t.set(d.root, value)
	if err != nil {
		return nil, err
	}
	for _, a := range d.axes {
		if a.target.key == t.key {
			root = root.With("sweep", root.Get("sweep").With(a.written, nil))
			if len(d.axes) == 1 {
				root = root.With("sweep", nil)
			}
		}
	}
	next := *d
	if t.key == "workload" {
		next.profile = nil
	}
	return next.with(root)
}

// parseList reads a flag's list, which needs no brackets round it.
func parseList(flag, text string) (*tree.Node, error) {
	if n, err := tree.ParseFlag(flag, text); err == nil && n.Kind == tree.List {
		return n, nil
	}
	return tree.ParseFlag(flag, "["+text+"]")
}

// target is a place in a document that the format has.
type target struct {
	key   string // as results name it
	parts []pathPart
	shape *bind.Shape // nil for a parameter
	size  bool        // whether its values are sizes
}

// pathPart is a key, or an index if the key is empty.
type pathPart struct {
	key   string
	index int
}

// resolve finds a parameter or a path, which was written at pos.
func resolve(key string, pos tree.Pos) (target, error) {
	key = strings.TrimSpace(key)
	name := strings.TrimPrefix(tree.Fold(key), "params.")
	if d, ok := defaultParams().Describe(name); ok {
		return target{key: name, parts: []pathPart{{key: "params"}, {key: name}}, size: d.Kind == param.KindBytes}, nil
	}
	t := target{shape: format()}
	for part := range strings.SplitSeq(strings.NewReplacer("[", ".", "]", "").Replace(key), ".") {
		next := pathPart{key: part}
		switch shape := t.shape; {
		case shape.Kind == bind.Struct && shape.Key(part) != nil:
			field := shape.Key(part)
			part = field.Name
			next.key = field.Name
			t.shape = field.Shape
		case shape.Kind == bind.Struct && t.key != "":
			return t, pos.Errorf(t.key, "%s", shape.Unknown(part))
		case shape.Kind == bind.Struct || t.key == "params":
			return t, pos.Errorf("", "%s", unknownKey(key))
		case shape.Kind == bind.Map && part != "":
			t.shape = shape.Elem
		case shape.Kind == bind.List:
			index, err := strconv.Atoi(part)
			if err != nil || index < 0 {
				return t, pos.Errorf(t.key, "this is a list; give an index from 0, as in %s.0.%s", t.key, part)
			}
			next, t.shape = pathPart{index: index}, shape.Elem
		default:
			return t, pos.Errorf(t.key, "this has no key %q; end the path at %s", part, t.key)
		}
		t.key = bind.Join(t.key, part)
		t.parts = append(t.parts, next)
	}
	t.size = t.shape.IsSize() || t.shape.Kind == bind.List && t.shape.Elem.IsSize()
	return t, nil
}

// unknownKey returns the message for what is neither a parameter nor the start of a path.
func unknownKey(key string) string {
	candidates := defaultParams().Keys()
	var walk func(path string, s *bind.Shape)
	walk = func(path string, s *bind.Shape) {
		candidates = append(candidates, path)
		if s.Kind == bind.List && s.Elem.Kind == bind.Struct {
			path, s = path+".0", s.Elem
		}
		for _, k := range s.Keys {
			walk(bind.Join(path, k.Name), k.Shape)
		}
	}
	walk("", format())
	if near, likely := param.Nearest(key, candidates); likely {
		return fmt.Sprintf("unknown key %q; did you mean %q?", key, near)
	}
	return unknownParam(key)
}

// set returns root with the target's value replaced, or removed if value is nil.
func (t target) set(root, value *tree.Node) (*tree.Node, error) {
	if value != nil {
		value = value.Impose()
	}
	var descend func(n *tree.Node, parts []pathPart) (*tree.Node, error)
	descend = func(n *tree.Node, parts []pathPart) (*tree.Node, error) {
		if len(parts) == 0 {
			return value, nil
		}
		s, items := parts[0], n.Elements()
		child := n.Get(s.key)
		switch {
		case s.key != "" && n != nil && (n.Kind == tree.Scalar || n.Kind == tree.List):
			return nil, n.Pos.Errorf(t.key, "found %v on the way here; give keys and values, as in {key: value}", n.Kind)
		case s.key == "" && s.index < len(items):
			child = items[s.index]
		case s.key == "" && s.index > len(items) && value != nil:
			return nil, value.Pos.Errorf(t.key, "there is no entry %d in a list of %d; indices count from 0", s.index, len(items))
		}
		if child == nil && value == nil {
			return n, nil
		}
		child, err := descend(child, parts[1:])
		switch {
		case err != nil:
			return nil, err
		case s.key == "":
			return n.WithItem(s.index, child), nil
		}
		return n.With(s.key, child), nil
	}
	return descend(root, t.parts)
}
