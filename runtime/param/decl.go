// Package param declares the runtime's parameters and holds their values for a run.
//
// A parameter is declared once, as an immutable value of one of the types here.
// Its scenario key, flag, upstream names and reference entry derive from that:
//
//	var radix = param.Int{Key: "coll.radix", Default: 2, Min: 2, Help: "Children of each parent."}
//
//	k := radix.Get(values)
//
// The fields that the types share mean the same in each. Key is lower case, with
// dots. Env lists upstream names in the ranks' environment; the first one set
// wins. Levels makes "coll.NAME" answer to "coll.LEVEL.NAME" too. A Max of 0 is no
// bound. A Default outside the range says that the parameter is unset by default,
// and Unset is upstream's word for asking for that, such as "-1" or "auto".
//
// The package also reads and writes quantities with units.
package param

import "strings"

// Decl is the declaration of a parameter.
type Decl interface {
	// Describe returns what the reference says of the parameter.
	Describe() Description
	// parse reads a value, and returns nil for one that asks for the default.
	parse(text string, from Source) (any, error)
}

// Kind is the type of a parameter's value.
type Kind string

// The kinds of value.
const (
	KindInt       Kind = "integer"
	KindInts      Kind = "integer or list"
	KindBytes     Kind = "size"
	KindBool      Kind = "boolean"
	KindDuration  Kind = "time"
	KindBandwidth Kind = "bandwidth"
	KindText      Kind = "text"
	KindPath      Kind = "path"
	KindList      Kind = "list"
)

// Description is a declaration as text. Default, Min and Max are empty where there is none.
type Description struct {
	Key               string
	Kind              Kind
	Default, Min, Max string
	Choices           []string
	Unset             string
	Help              string
	Env, Levels       []string
}

// Keys returns every key that the parameter answers to, its own first.
func (d Description) Keys() []string {
	keys := []string{d.Key}
	for _, level := range d.Levels {
		keys = append(keys, levelKey(d.Key, level))
	}
	return keys
}

func levelKey(key, level string) string {
	group, name, _ := strings.Cut(key, ".")
	return group + "." + level + "." + name
}
