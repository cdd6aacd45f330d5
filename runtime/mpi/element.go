package mpi

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/datatype"
)

// buffer is a user's slice as bytes, with what is known of its elements.
type buffer struct {
	host.Buffer
	of   reflect.Type
	elem int64 // the size of one
}

func bufferOf[T any](s []T) buffer {
	elem := int(unsafe.Sizeof(*new(T)))
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*elem)
	return buffer{host.Bytes(bytes), reflect.TypeFor[T](), int64(elem)}
}

func elementsOf[T any](b []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(zero)))
}

func (b buffer) count() int64 { return b.Len() / b.elem }

func address(b host.Buffer) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b.Bytes()))) }

func overlap(a, b host.Buffer) bool {
	return max(address(a), address(b)) < min(address(a)+uintptr(a.Len()), address(b)+uintptr(b.Len()))
}

// check refuses elements that mean nothing in another process.
func (b buffer) check() error {
	if b.elem == 0 || !plain(b.of) {
		return fmt.Errorf("elements of type %s cannot be sent: use numbers, or arrays or structs of them", b.of)
	}
	return nil
}

func plain(t reflect.Type) bool {
	switch kind := t.Kind(); kind {
	case reflect.Array:
		return plain(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if !plain(t.Field(i).Type) {
				return false
			}
		}
		return true
	default:
		return kind >= reflect.Bool && kind <= reflect.Complex128
	}
}

// Operator combines two elements in a reduction. It is one of the constants, or made
// by [Commutative] or [Ordered].
type Operator interface {
	fmt.Stringer
	reducer(of reflect.Type) (*datatype.Reducer, error)
}

type builtIn datatype.Operator

// The built-in operators take integers, and the first four take floats too. The
// logical ones count all but zero as true, and give 0 or 1.
const (
	Sum        = builtIn(datatype.Sum)
	Prod       = builtIn(datatype.Prod)
	Min        = builtIn(datatype.Min)
	Max        = builtIn(datatype.Max)
	BitAnd     = builtIn(datatype.BitAnd)
	BitOr      = builtIn(datatype.BitOr)
	BitXor     = builtIn(datatype.BitXor)
	LogicalAnd = builtIn(datatype.LogicalAnd)
	LogicalOr  = builtIn(datatype.LogicalOr)
	LogicalXor = builtIn(datatype.LogicalXor)
)

func (o builtIn) String() string { return datatype.Operator(o).String() }

func (o builtIn) reducer(of reflect.Type) (*datatype.Reducer, error) {
	name := of.Kind().String()
	if of.Kind() == reflect.Int || of.Kind() == reflect.Uint {
		name = fmt.Sprint(name, of.Bits())
	}
	for _, t := range datatype.Types() {
		if t.String() == name {
			return datatype.NewReducer(t, datatype.Operator(o))
		}
	}
	return nil, fmt.Errorf("operator %s is not defined on %s; make one with Commutative or Ordered", o, of)
}

type userOperator struct {
	datatype.Reducer
	of reflect.Type
}

// Commutative makes an operator of a function that is associative and commutative.
func Commutative[T any](combine func(a, b T) T) Operator { return newOperator(combine, false) }

// Ordered makes an operator of a function that is associative but need not commute.
// It is applied in the order of the ranks.
func Ordered[T any](combine func(left, right T) T) Operator { return newOperator(combine, true) }

func newOperator[T any](combine func(left, right T) T, ordered bool) Operator {
	of := reflect.TypeFor[T]()
	fold := func(dst, left, right []byte) {
		d := elementsOf[T](dst)
		l := elementsOf[T](left)
		r := elementsOf[T](right)
		for i := range d {
			d[i] = combine(l[i], r[i])
		}
	}
	return &userOperator{datatype.Reducer{Elem: int64(of.Size()), Ordered: ordered, Fold: fold}, of}
}

func (o *userOperator) String() string {
	if o.Ordered {
		return "an ordered operator"
	}
	return "a commutative operator"
}

func (o *userOperator) reducer(of reflect.Type) (*datatype.Reducer, error) {
	if of != o.of {
		return nil, fmt.Errorf("the operator combines %s, but the elements are %s", o.of, of)
	}
	return &o.Reducer, nil
}

var errNoOperator = errors.New("the operator is nil")
