package bind

import (
	"encoding"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/sim"
)

// Scalar is a type that is written as one value.
type Scalar struct {
	// Name is what the reference calls it.
	Name string
	// Parse returns a value that converts to the type.
	Parse  func(text string) (any, error)
	Format func(reflect.Value) string
	// Words are all its values, if they are few.
	Words []string
}

// The names of scalars that have no [param.Kind].
const (
	Number   = "number"
	PerByte  = "time per byte"
	Fraction = "share"
	Set      = "set"
)

func scalar[T any](name string, parse func(string) (T, error), format func(T) string) *Scalar {
	return &Scalar{
		Name:   name,
		Parse:  func(text string) (any, error) { return parse(text) },
		Format: func(v reflect.Value) string { return format(v.Convert(reflect.TypeFor[T]()).Interface().(T)) },
	}
}

// Enum returns the scalar whose values are written as [fmt.Sprint] gives them.
func Enum[T any](values []T) *Scalar {
	byWord := map[string]T{}
	s := scalar(string(param.KindText), func(word string) (T, error) { return byWord[word], nil }, func(v T) string { return fmt.Sprint(v) })
	for _, value := range values {
		s.Words = append(s.Words, fmt.Sprint(value))
		byWord[fmt.Sprint(value)] = value
	}
	return s
}

// scalarOf returns nil for a type that is no scalar.
func scalarOf(t reflect.Type, unit string) *Scalar {
	switch {
	case t == reflect.TypeFor[model.Bytes]():
		return scalar(string(param.KindBytes), parseLimit, formatLimit)
	case unit == "size" && t.Kind() == reflect.Int64:
		return scalar(string(param.KindBytes), param.ParseSize, param.FormatSize)
	case t == reflect.TypeFor[sim.Time](), t == reflect.TypeFor[host.Time]():
		return scalar(string(param.KindDuration), param.ParseTime, param.FormatTime)
	case t == reflect.TypeFor[model.Bandwidth]():
		return scalar(string(param.KindBandwidth), param.ParseBandwidth, param.FormatBandwidth)
	case t == reflect.TypeFor[model.PerByte]():
		return scalar(PerByte, param.ParsePerByte, param.FormatPerByte)
	case t == reflect.TypeFor[model.Fraction]():
		return scalar(Fraction, param.ParseFraction, param.FormatFraction)
	case t == reflect.TypeFor[model.Set]():
		return scalar(Set, ParseSet, formatSet)
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return selfReading(t)
	}
	switch t.Kind() {
	case reflect.Bool:
		return scalar(string(param.KindBool), param.ParseBool, strconv.FormatBool)
	case reflect.Int, reflect.Int32, reflect.Int64:
		return scalar(string(param.KindInt), param.ParseInt, strconv.Itoa)
	case reflect.Uint64:
		return scalar(string(param.KindInt), parseUint, func(n uint64) string { return strconv.FormatUint(n, 10) })
	case reflect.Float64:
		return scalar(Number, param.ParseFloat, func(f float64) string { return strconv.FormatFloat(f, 'g', -1, 64) })
	case reflect.String:
		return scalar(string(param.KindText), func(text string) (string, error) { return text, nil }, func(text string) string { return text })
	}
	return nil
}

func selfReading(t reflect.Type) *Scalar {
	return &Scalar{
		Name: string(param.KindText),
		Parse: func(text string) (any, error) {
			v := reflect.New(t)
			err := v.Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
			return v.Elem().Interface(), err
		},
		Format: func(v reflect.Value) string {
			if m, ok := v.Interface().(encoding.TextMarshaler); ok {
				if text, err := m.MarshalText(); err == nil {
					return string(text)
				}
			}
			return fmt.Sprint(v.Interface())
		},
	}
}

func parseUint(text string) (uint64, error) {
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return n, nil
	}
	n, err := param.ParseInt(text)
	if n < 0 {
		return 0, fmt.Errorf("%d is too small; use at least 0", n)
	}
	return uint64(n), err
}

const unlimited = "unlimited"

func parseLimit(text string) (int64, error) {
	if strings.EqualFold(text, unlimited) {
		return int64(model.Unlimited), nil
	}
	return param.ParseSize(text)
}

func formatLimit(n int64) string {
	if n == int64(model.Unlimited) {
		return unlimited
	}
	return param.FormatSize(n)
}

// ParseSet reads a list of numbers and ranges, such as 0-3,8.
func ParseSet(text string) (model.Set, error) {
	var set model.Set
	for part := range strings.SplitSeq(strings.Trim(text, "[]"), ",") {
		from, to, isSpan := strings.Cut(strings.Replace(part, "..", "-", 1), "-")
		if !isSpan {
			to = from
		}
		first, firstErr := param.ParseInt(from)
		last, lastErr := param.ParseInt(to)
		if firstErr != nil || lastErr != nil || last < first {
			return nil, fmt.Errorf("%q is not a number or a rising range; write the set as \"3,8-9\"", strings.TrimSpace(part))
		}
		set = append(set, model.Span{First: first, Last: last})
	}
	return set, nil
}

func formatSet(set model.Set) string {
	parts := make([]string, len(set))
	for i, span := range set {
		parts[i] = strconv.Itoa(span.First)
		if span.Last > span.First {
			parts[i] += "-" + strconv.Itoa(span.Last)
		}
	}
	return strings.Join(parts, ",")
}
