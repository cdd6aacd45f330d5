package bind

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/runtime/param"
)

var errNoValue = errors.New("no value; give one, or remove the key")

// IsSize reports whether s is a size in bytes.
func (s *Shape) IsSize() bool { return s.Kind == Leaf && s.Name == string(param.KindBytes) }

// set reads a leaf.
func (s *Shape) set(v reflect.Value, n *tree.Node) error {
	text, worded := n.Text, s.Name == string(param.KindText)
	switch {
	case n.Kind == tree.List && s.Name == Set:
		text = n.String()
	case n.Kind == tree.Null:
		return errNoValue
	case n.Kind != tree.Scalar:
		return fmt.Errorf("found %v; give one %s", n.Kind, s.Name)
	case s.Path:
		text = Path(n)
	case worded && s.Choices != nil:
		var err error
		if text, err = param.ParseChoice(text, s.Choices); err != nil {
			return err
		}
	}
	parsed, err := s.Parse(text)
	if err != nil {
		return err
	}
	value := reflect.ValueOf(parsed)
	if !worded && s.Choices != nil && !slices.Contains(s.Choices, fmt.Sprint(parsed)) {
		return fmt.Errorf("%s is not allowed; use one of %s", text, strings.Join(s.Choices, ", "))
	}
	if x, isNumber := number(value); isNumber && !worded {
		least := s.Min
		if !least.IsValid() {
			least = reflect.Zero(v.Type())
		}
		if limit, _ := number(least); x < limit {
			return fmt.Errorf("%s is too small; use at least %s", text, s.Format(least))
		}
		if limit, bounded := number(s.Max); bounded && x > limit {
			return fmt.Errorf("%s is too large; the limit is %s", text, s.Format(s.Max))
		}
		if v.CanInt() && v.OverflowInt(value.Int()) {
			return fmt.Errorf("%s is too large; use a number that fits %d bits", text, v.Type().Bits()-1)
		}
	}
	v.Set(value.Convert(v.Type()))
	return nil
}

func number(v reflect.Value) (float64, bool) {
	switch {
	case v.CanInt():
		return float64(v.Int()), true
	case v.CanUint():
		return float64(v.Uint()), true
	case v.CanFloat():
		return v.Float(), true
	}
	return 0, false
}

// Path returns the file that n names. A relative path starts at the folder of the
// file that it is written in, or at the working directory if a flag gave it.
func Path(n *tree.Node) string {
	if n.Pos.Line == 0 || n.Text == "" || filepath.IsAbs(n.Text) {
		return n.Text
	}
	return filepath.Join(filepath.Dir(n.Pos.File), n.Text)
}
