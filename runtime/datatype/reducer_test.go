package datatype

import (
	"bytes"
	"encoding/binary"
	"testing"
)

func encode(t *testing.T, typ Type, values []int) []byte {
	t.Helper()
	var out []byte
	for _, v := range values {
		typed := []any{
			int8(v), int16(v), int32(v), int64(v), uint8(v), uint16(v), uint32(v), uint64(v), float32(v), float64(v),
		}[typ]
		var err error
		if out, err = binary.Append(out, binary.NativeEndian, typed); err != nil {
			t.Fatal(err)
		}
	}
	return out
}

func TestEveryOperatorOnEveryType(t *testing.T) {
	left, right := []int{6, 0, 5, 0}, []int{3, 9, 0, 0}
	results := map[string][]int{
		"sum": {9, 9, 5, 0}, "prod": {18, 0, 0, 0}, "min": {3, 0, 0, 0}, "max": {6, 9, 5, 0},
		"band": {2, 0, 0, 0}, "bor": {7, 9, 5, 0}, "bxor": {5, 9, 5, 0},
		"land": {1, 0, 0, 0}, "lor": {1, 1, 1, 0}, "lxor": {0, 1, 1, 0},
	}
	for _, typ := range Types() {
		for _, op := range Operators() {
			r, err := NewReducer(typ, op)
			if refused := typ >= Float32 && op >= BitAnd; refused != (err != nil) {
				t.Fatalf("%s on %s: error %v", op, typ, err)
			}
			if err != nil {
				continue
			}
			r.Fold(nil, nil, nil)
			want := encode(t, typ, results[op.String()])
			for dst := range 3 {
				b := [][]byte{encode(t, typ, left), encode(t, typ, right), make([]byte, 4*r.Elem)}
				r.Fold(b[dst], b[0], b[1])
				if !bytes.Equal(b[dst], want) {
					t.Errorf("%s on %s into buffer %d: got %v, want %v", op, typ, dst, b[dst], want)
				}
			}
		}
	}
}

func TestMinHeedsTheSign(t *testing.T) {
	for typ, want := range map[Type]int{Int16: -1, Uint16: 1, Float64: -1} {
		r, _ := NewReducer(typ, Min)
		got := encode(t, typ, []int{-1})
		r.Fold(got, got, encode(t, typ, []int{1}))
		if !bytes.Equal(got, encode(t, typ, []int{want})) {
			t.Errorf("%s: min(-1, 1) = %v", typ, got)
		}
	}
}
