// Package datatype names the element types and operators of reductions, and
// applies them to raw bytes in the host's byte order.
package datatype

// Type is the type of a buffer's elements.
type Type uint8

// The element types.
const (
	Int8 Type = iota
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float32
	Float64
)

var types = [...]struct {
	name string
	size int64
}{
	{"int8", 1}, {"int16", 2}, {"int32", 4}, {"int64", 8},
	{"uint8", 1}, {"uint16", 2}, {"uint32", 4}, {"uint64", 8},
	{"float32", 4}, {"float64", 8},
}

// Types returns every element type.
func Types() []Type { return enumerate[Type](len(types)) }

// Size returns the bytes in one element.
func (t Type) Size() int64 { return types[t].size }

func (t Type) String() string { return types[t].name }

// Operator is a built-in reduction. All of them commute.
type Operator uint8

// The operators. The bitwise and logical ones take integers only; the logical
// ones count all but zero as true, and give 0 or 1.
const (
	Sum Operator = iota
	Prod
	Min
	Max
	BitAnd
	BitOr
	BitXor
	LogicalAnd
	LogicalOr
	LogicalXor
)

var operatorNames = [...]string{"sum", "prod", "min", "max", "band", "bor", "bxor", "land", "lor", "lxor"}

// Operators returns every built-in operator.
func Operators() []Operator { return enumerate[Operator](len(operatorNames)) }

func (o Operator) String() string { return operatorNames[o] }

func enumerate[T ~uint8](n int) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = T(i)
	}
	return all
}
