package bind

import (
	"reflect"
	"strconv"

	"github.com/simrun/simrun/internal/scenario/tree"
)

// Decoder fills structs from a tree, strictly, and goes on after a mistake.
type Decoder struct {
	Report

	// Hook, if not nil, sees a pointer to each struct, list or map before it is
	// decoded. It may give the value a start, or decode it itself and return true.
	Hook func(target any, s *Shape, n *tree.Node, path string) (done bool)
}

// Fresh gives the struct at target the defaults of its tags, and decodes n over them.
func (d *Decoder) Fresh(target any, s *Shape, n *tree.Node, path string) {
	d.fresh(reflect.ValueOf(target).Elem(), s, n, path)
}

// Over decodes n over the struct at target. Keys that n lacks keep their values, and
// nothing that the struct points to is changed. The hook does not see the struct itself.
func (d *Decoder) Over(target any, s *Shape, n *tree.Node, path string) {
	d.keys(reflect.ValueOf(target).Elem(), s, n, path)
}

func (d *Decoder) fresh(v reflect.Value, s *Shape, n *tree.Node, path string) {
	d.defaults(v, s)
	d.value(v, s, n, path)
}

func (d *Decoder) defaults(v reflect.Value, s *Shape) {
	if v.Kind() != reflect.Struct {
		return
	}
	for _, key := range s.Keys {
		if key.Default != "" {
			d.value(v.FieldByIndex(key.Index), key.Shape, tree.Text(key.Default, tree.Pos{}), key.Name)
		} else {
			d.defaults(v.FieldByIndex(key.Index), key.Shape)
		}
	}
}

func (d *Decoder) value(v reflect.Value, s *Shape, n *tree.Node, path string) {
	switch {
	case d.Full():
	case s.Kind == Raw:
		v.Set(reflect.ValueOf(n))
	case v.Kind() == reflect.Pointer && n.Kind == tree.Null && s.Kind != Leaf:
	case v.Kind() == reflect.Pointer:
		next := reflect.New(v.Type().Elem())
		if v.IsNil() {
			d.defaults(next.Elem(), s)
		} else {
			next.Elem().Set(v.Elem())
		}
		d.value(next.Elem(), s, n, path)
		v.Set(next)
	case s.Kind == Leaf:
		if err := s.set(v, n); err != nil {
			d.Add(n.Pos.Errorf(path, "%v", err))
		}
	case d.Hook != nil && d.Hook(v.Addr().Interface(), s, n, path):
	case s.Kind == Struct:
		d.keys(v, s, n, path)
	case s.Kind == List:
		d.list(v, s, n, path)
	case d.IsMap(n, path):
		entries := reflect.MakeMapWithSize(v.Type(), len(n.Fields))
		for _, f := range n.Fields {
			entry := reflect.New(v.Type().Elem()).Elem()
			d.fresh(entry, s.Elem, f.Value, Join(path, f.Key.Text))
			entries.SetMapIndex(reflect.ValueOf(f.Key.Text).Convert(v.Type().Key()), entry)
		}
		v.Set(entries)
	}
}

// keys decodes a struct's keys in the order declared, so that a hook may rely on earlier ones.
func (d *Decoder) keys(v reflect.Value, s *Shape, n *tree.Node, path string) {
	if !d.IsMap(n, path) {
		return
	}
	before := d.Len()
	given := make(map[*Key]tree.Field, len(n.Fields))
	for _, f := range n.Fields {
		key := s.Key(f.Key.Text)
		switch first, twice := given[key]; {
		case d.Full():
			return
		case key == nil:
			d.Add(f.Key.Pos.Errorf(path, "%s", s.Unknown(f.Key.Text)))
		case twice:
			d.Add(tree.Twice(f.Key, first.Key.Pos))
		default:
			given[key] = f
		}
	}
	misspelt := d.Len() > before
	for i := range s.Keys {
		key := &s.Keys[i]
		if f, ok := given[key]; ok {
			d.value(v.FieldByIndex(key.Index), key.Shape, f.Value, Join(path, key.Name))
		} else if key.Required && !misspelt {
			d.Add(n.Pos.Errorf(path, "the key %q is missing; add it", key.Name))
		}
	}
	if self, ok := v.Addr().Interface().(interface{ Validate() error }); ok && d.Len() == before {
		d.Place(self.Validate(), n, path)
	}
}

func (d *Decoder) list(v reflect.Value, s *Shape, n *tree.Node, path string) {
	if n.Kind == tree.Null {
		if s.Elem.Kind == Leaf {
			d.Add(n.Pos.Errorf(path, "%v", errNoValue))
		}
		return
	}
	items := n.Elements()
	if s.MaxLen > 0 && len(items) > s.MaxLen {
		d.Add(items[s.MaxLen].Pos.Errorf(path, "more than the limit of %d entries; list fewer", s.MaxLen))
		return
	}
	if s.Elem.IsSize() {
		var err *tree.Error
		if items, err = Expand(items, true, path); err != nil {
			d.Add(err)
			return
		}
	}
	if s.Elem.Len > 0 && len(items) > 0 && items[0].Kind == tree.Scalar {
		items = []*tree.Node{n} // one pair without its outer brackets
	}
	next := reflect.New(v.Type()).Elem()
	if s.Len == 0 {
		next = reflect.MakeSlice(v.Type(), len(items), len(items))
	} else if len(items) != s.Len {
		d.Add(n.Pos.Errorf(path, "found %d entries; give a list of %d", len(items), s.Len))
		return
	}
	for i, item := range items {
		at := path
		if s.Elem.Kind != Leaf {
			at = Join(path, strconv.Itoa(i))
		}
		d.fresh(next.Index(i), s.Elem, item, at)
	}
	v.Set(next)
}
