package result

import (
	"fmt"
	"strings"
)

// Objective is the figure that the best setting makes least. The zero value is [Span].
type Objective uint8

// The objectives.
const (
	Span Objective = iota
	Max
	Avg
)

// Of returns the row's figure.
func (o Objective) Of(r *Row) Time { return [...]Time{Span: r.Span, Max: r.Max, Avg: r.Avg}[o] }

// String returns "span", "max" or "avg".
func (o Objective) String() string { return [...]string{Span: "span", Max: "max", Avg: "avg"}[o] }

// MarshalText returns the objective's name.
func (o Objective) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads an objective's name, or that of its column.
func (o *Objective) UnmarshalText(text []byte) error {
	name := strings.TrimSuffix(strings.ToLower(string(text)), "_us")
	for _, known := range []Objective{Span, Max, Avg} {
		if name == known.String() {
			*o = known
			return nil
		}
	}
	return fmt.Errorf("unknown objective %q: use span, max or avg", text)
}
