package datatype

import (
	"fmt"
	"unsafe"
)

// Reducer is an associative operator on elements of one size.
type Reducer struct {
	// Elem is the size of an element in bytes.
	Elem int64
	// Ordered says that the operator does not commute.
	Ordered bool
	// InSwitches says that switches which reduce know the operator.
	InSwitches bool
	// Fold sets each element of dst to left's combined with right's, in that order.
	// The three have one length, and dst may be either operand.
	Fold func(dst, left, right []byte)
}

// NewReducer returns a built-in operator on a type, if it is defined there.
func NewReducer(t Type, o Operator) (*Reducer, error) {
	if int(t) >= len(types) || int(o) >= len(operatorNames) {
		return nil, fmt.Errorf("no such element type (%d) or operator (%d)", t, o)
	}
	f := foldsByType[t](o)
	if f == nil {
		return nil, fmt.Errorf("operator %s needs an integer type, not %s", o, t)
	}
	return &Reducer{Elem: t.Size(), InSwitches: o != Prod, Fold: f}, nil
}

type fold = func(dst, left, right []byte)

var foldsByType = [...]func(Operator) fold{
	integerFold[int8], integerFold[int16], integerFold[int32], integerFold[int64],
	integerFold[uint8], integerFold[uint16], integerFold[uint32], integerFold[uint64],
	numberFold[float32], numberFold[float64],
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

type number interface{ integer | float32 | float64 }

func numberFold[T number](o Operator) fold {
	switch o {
	case Sum:
		return sum[T]
	case Prod:
		return elementwise(func(a, b T) T { return a * b })
	case Min:
		return elementwise(func(a, b T) T { return min(a, b) })
	case Max:
		return elementwise(func(a, b T) T { return max(a, b) })
	default:
		return nil
	}
}

func integerFold[T integer](o Operator) fold {
	switch o {
	case BitAnd:
		return elementwise(func(a, b T) T { return a & b })
	case BitOr:
		return elementwise(func(a, b T) T { return a | b })
	case BitXor:
		return elementwise(func(a, b T) T { return a ^ b })
	case LogicalAnd:
		return elementwise(func(a, b T) T { return truth[T](a != 0 && b != 0) })
	case LogicalOr:
		return elementwise(func(a, b T) T { return truth[T](a != 0 || b != 0) })
	case LogicalXor:
		return elementwise(func(a, b T) T { return truth[T]((a != 0) != (b != 0)) })
	default:
		return numberFold[T](o)
	}
}

func truth[T integer](b bool) T {
	if b {
		return 1
	}
	return 0
}

// sum is by far the commonest operator, so it is spared a call per element.
func sum[T number](dst, left, right []byte) {
	d := view[T](dst)
	l, r := view[T](left)[:len(d)], view[T](right)[:len(d)]
	for i := range d {
		d[i] = l[i] + r[i]
	}
}

func elementwise[T number](combine func(a, b T) T) fold {
	return func(dst, left, right []byte) {
		d := view[T](dst)
		l, r := view[T](left)[:len(d)], view[T](right)[:len(d)]
		for i := range d {
			d[i] = combine(l[i], r[i])
		}
	}
}

func view[T number](b []byte) []T {
	n := len(b) / int(unsafe.Sizeof(T(0)))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&b[0])), n)
}
