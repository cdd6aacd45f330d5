// Package bind moves values between a YAML tree and structs whose tags declare the keys:
//
//	yaml      the key; ",inline" lifts a struct's keys, and "-" hides a field
//	help      what the reference says
//	default   the value in a struct made afresh, as a user would write it
//	required  "true" if the key must be given
//	maxlen    the most entries of a list
//	min, max  the range, with a unit or bare in the base unit; min is 0 unless given
//	choices   the only values allowed, with commas between them
//	unit      "size" on a plain integer
//	path      "true" if the value names a file, which starts at its document's folder
//
// On a list or map, the last four apply to each element.
//
// A type reads its own text by implementing [encoding.TextUnmarshaler]. A struct
// checks itself with a method "Validate() error". If that error has a method
// "Key() string", it lands on the line of that path beneath the struct.
package bind

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/runtime/param"
)

// Kind is the form of a value.
type Kind uint8

// The forms.
const (
	Leaf Kind = iota
	Struct
	List
	Map
	// Raw is a *tree.Node, which its owner decodes.
	Raw
)

// Shape is what may be written for a Go type. A pointer has the shape of its target.
type Shape struct {
	Kind Kind
	// Type and Keys belong to a Struct.
	Type reflect.Type
	Keys []Key
	// Elem belongs to a List or a Map. Len is the length of a list that is an array,
	// and MaxLen bounds any other, unless it is 0.
	Elem        *Shape
	Len, MaxLen int

	// The rest belongs to a Leaf. Min and Max are invalid where the tag is absent.
	*Scalar
	Min, Max reflect.Value
	Choices  []string
	Path     bool
}

// Key is a field of a struct.
type Key struct {
	Name, Help, Default string
	Required            bool
	// Index finds the field, as for [reflect.Value.FieldByIndex].
	Index []int
	Shape *Shape
}

// Of returns the shape of a type. Extra gives the scalars that this package does
// not know. A bad tag is a bug, and panics.
func Of(t reflect.Type, extra map[reflect.Type]*Scalar) *Shape { return of(t, "", extra) }

func of(t reflect.Type, tag reflect.StructTag, extra map[reflect.Type]*Scalar) *Shape {
	if t == reflect.TypeFor[*tree.Node]() {
		return &Shape{Kind: Raw}
	}
	if t.Kind() == reflect.Pointer {
		return of(t.Elem(), tag, extra)
	}
	scalar := extra[t]
	if scalar == nil {
		scalar = scalarOf(t, tag.Get("unit"))
	}
	switch {
	case scalar != nil:
		return leaf(t, tag, scalar)
	case t.Kind() == reflect.Slice:
		most, _ := strconv.Atoi(tag.Get("maxlen"))
		return &Shape{Kind: List, Elem: of(t.Elem(), tag, extra), MaxLen: most}
	case t.Kind() == reflect.Array:
		return &Shape{Kind: List, Elem: of(t.Elem(), tag, extra), Len: t.Len()}
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		return &Shape{Kind: Map, Elem: of(t.Elem(), tag, extra)}
	case t.Kind() != reflect.Struct:
		panic(fmt.Sprintf("bind: no way to write a %v", t))
	}
	s := &Shape{Kind: Struct, Type: t}
	for field := range t.Fields() {
		switch name, options, _ := strings.Cut(field.Tag.Get("yaml"), ","); {
		case options == "inline":
			for _, key := range of(field.Type, "", extra).Keys {
				key.Index = append([]int{field.Index[0]}, key.Index...)
				s.Keys = append(s.Keys, key)
			}
		case name != "" && name != "-":
			s.Keys = append(s.Keys, Key{
				Name: name, Help: field.Tag.Get("help"), Default: field.Tag.Get("default"),
				Required: field.Tag.Get("required") == "true", Index: field.Index, Shape: of(field.Type, field.Tag, extra),
			})
		}
	}
	return s
}

func leaf(t reflect.Type, tag reflect.StructTag, scalar *Scalar) *Shape {
	bound := func(name string) reflect.Value {
		text := tag.Get(name)
		if text == "" {
			return reflect.Value{}
		}
		if bare, err := strconv.ParseFloat(text, 64); err == nil {
			return reflect.ValueOf(bare).Convert(t)
		}
		value, err := scalar.Parse(text)
		if err != nil {
			panic(fmt.Sprintf("bind: %s of %v: %v", name, t, err))
		}
		return reflect.ValueOf(value).Convert(t)
	}
	s := &Shape{Scalar: scalar, Min: bound("min"), Max: bound("max"), Choices: scalar.Words, Path: tag.Get("path") == "true"}
	if choices := tag.Get("choices"); choices != "" {
		s.Choices = strings.Split(choices, ",")
	}
	return s
}

// Key returns a struct's key of that name, in any letter case, or nil.
func (s *Shape) Key(name string) *Key {
	for i := range s.Keys {
		if strings.EqualFold(s.Keys[i].Name, name) {
			return &s.Keys[i]
		}
	}
	return nil
}

// Unknown returns the message for a key that the struct does not have.
func (s *Shape) Unknown(name string) string {
	names := make([]string, len(s.Keys))
	for i, key := range s.Keys {
		names[i] = key.Name
	}
	near, likely := param.Nearest(name, names)
	switch deeper := s.find(name); {
	case strings.ContainsAny(name, ":="):
		return fmt.Sprintf("unknown key %q; put a colon and a space between a key and its value", name)
	case deeper != "":
		return fmt.Sprintf("unknown key %q; did you mean %q?", name, deeper)
	case likely:
		return fmt.Sprintf("unknown key %q; did you mean %q?", name, near)
	}
	return fmt.Sprintf("unknown key %q; the nearest is %q, and the keys here are %s", name, near, strings.Join(names, ", "))
}

// find returns the path of a key of that name that lies one struct further down.
func (s *Shape) find(name string) string {
	for _, key := range s.Keys {
		if inner := key.Shape.Key(name); inner != nil {
			return key.Name + "." + inner.Name
		}
	}
	return ""
}

// Join adds a key to a path.
func Join(path, key string) string {
	if path == "" || key == "" {
		return path + key
	}
	return path + "." + key
}
