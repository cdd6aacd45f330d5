package bind

import (
	"reflect"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario/tree"
)

// Encode returns the tree of a value of shape s, leaving out a struct's zero fields.
func Encode(v reflect.Value, s *Shape, pos tree.Pos) *tree.Node {
	if s.Kind == Raw {
		return v.Interface().(*tree.Node)
	}
	n := &tree.Node{Kind: tree.Map, Pos: pos}
	add := func(key string, value reflect.Value, shape *Shape) {
		n.Fields = append(n.Fields, tree.Field{Key: tree.Text(key, pos), Value: Encode(value, shape, pos)})
	}
	v = reflect.Indirect(v)
	switch {
	case !v.IsValid():
		n.Kind = tree.Null
	case s.Kind == Leaf:
		n.Kind, n.Text = tree.Scalar, s.Format(v)
	case s.Kind == List:
		n.Kind = tree.List
		for i := range v.Len() {
			n.Items = append(n.Items, Encode(v.Index(i), s.Elem, pos))
		}
	case s.Kind == Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			add(key.String(), v.MapIndex(key), s.Elem)
		}
	default:
		for _, key := range s.Keys {
			if field := v.FieldByIndex(key.Index); !field.IsZero() {
				add(key.Name, field, key.Shape)
			}
		}
	}
	return n
}

// Clone returns a copy of v that shares nothing that its exported fields reach.
func Clone[T any](v T) T {
	detach(reflect.ValueOf(&v).Elem())
	return v
}

func detach(v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.CanSet() || v.IsZero():
	case kind == reflect.Struct:
		for i := range v.NumField() {
			detach(v.Field(i))
		}
	case kind == reflect.Pointer:
		next := reflect.New(v.Type().Elem())
		next.Elem().Set(v.Elem())
		detach(next.Elem())
		v.Set(next)
	case kind == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			detach(v.Index(i))
		}
	case kind == reflect.Map:
		next := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			entry := reflect.New(value.Type()).Elem()
			entry.Set(value)
			detach(entry)
			next.SetMapIndex(key, entry)
		}
		v.Set(next)
	}
}
