// Package manual writes the scenario reference and the JSON Schema from the
// declarations that the reader follows.
package manual

import (
	"reflect"

	"github.com/simrun/simrun/internal/scenario/bind"
	"github.com/simrun/simrun/runtime/param"
)

// Format is all that the manual describes.
type Format struct {
	Shape *bind.Shape
	// Defaults is a struct of that shape. The first element of a list stands for all.
	Defaults reflect.Value
	Params   []param.Description
	Limits   []Limit
}

// Limit is a bound on a file that belongs to no one key.
type Limit struct{ What, Most string }

// show writes a bound or a default of a leaf, or "" if there is none.
func show(s *bind.Shape, v reflect.Value) string {
	if !v.IsValid() {
		return ""
	}
	return s.Format(v)
}
