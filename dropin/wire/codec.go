package wire

import (
	"bytes"
	"encoding/binary"
	"math"
	"reflect"
	"sync"
)

// layout is how a type travels: its fields in order, with nested structures taken apart.
type layout struct {
	fields [][]int // paths for FieldByIndex; one empty path if the type is no structure
	slices [][]int // those of the fields that are slices
	size   int     // without the slices' elements
}

var layouts sync.Map // by reflect.Type

func layoutOf(t reflect.Type) *layout {
	if l, ok := layouts.Load(t); ok {
		return l.(*layout)
	}
	l := new(layout)
	l.add(t, nil)
	layouts.Store(t, l)
	return l
}

func (l *layout) add(t reflect.Type, path []int) {
	if t.Kind() == reflect.Struct {
		for _, f := range travelling(t) {
			l.add(f.Type, append(path[:len(path):len(path)], f.Index...))
		}
		return
	}
	l.fields = append(l.fields, path)
	l.size += fieldSize(t)
	if t.Kind() == reflect.Slice {
		l.slices = append(l.slices, path)
	}
}

func travelling(t reflect.Type) (fields []reflect.StructField) {
	for f := range t.Fields() {
		if f.IsExported() && f.Type.Kind() != reflect.Interface && layoutOf(f.Type).size > 0 {
			fields = append(fields, f)
		}
	}
	return fields
}

func fieldSize(t reflect.Type) int {
	switch t.Kind() {
	case reflect.String:
		return TextSize
	case reflect.Array:
		return padded(t.Len())
	default:
		return WordSize
	}
}

func padded(n int) int { return (n + WordSize - 1) &^ (WordSize - 1) }

func fieldOf(v reflect.Value, path []int) reflect.Value {
	for _, i := range path {
		v = v.Field(i)
	}
	return v
}

func holdsBytes(t reflect.Type) bool { return t.Elem().Kind() == reflect.Uint8 }

// Size returns the bytes that a message of type T takes, without the elements of its slices.
func Size[T any]() int { return layoutOf(reflect.TypeFor[T]()).size }

// Append adds a message to a packet.
func Append[T any](packet []byte, message *T) []byte {
	return appendValue(packet, reflect.ValueOf(message).Elem())
}

func appendValue(packet []byte, v reflect.Value) []byte {
	l := layoutOf(v.Type())
	for _, path := range l.fields {
		packet = appendField(packet, fieldOf(v, path))
	}
	for _, path := range l.slices {
		list := fieldOf(v, path)
		if holdsBytes(list.Type()) {
			packet = appendPadded(packet, list.Bytes(), padded(list.Len()))
			continue
		}
		for i := range list.Len() {
			packet = appendValue(packet, list.Index(i))
		}
	}
	return packet
}

func appendField(packet []byte, f reflect.Value) []byte {
	var word uint64
	switch kind := f.Kind(); {
	case kind == reflect.String:
		return appendPadded(packet, []byte(f.String())[:min(f.Len(), TextSize-1)], TextSize)
	case kind == reflect.Array:
		return appendPadded(packet, f.Bytes(), padded(f.Len()))
	case kind == reflect.Slice:
		word = uint64(f.Len())
	case kind == reflect.Int:
		word = uint64(min(f.Int(), math.MaxInt32))
	case f.CanInt():
		word = uint64(f.Int())
	case f.CanUint():
		word = f.Uint()
	case f.Bool():
		word = 1
	}
	return binary.NativeEndian.AppendUint64(packet, word)
}

func appendPadded(packet, b []byte, size int) []byte {
	return append(append(packet, b...), make([]byte, size-len(b))...)
}

// Reader takes apart a packet that nothing vouches for.
type Reader struct {
	Rest []byte
	// Batch allows several requests in a row.
	Batch bool
}

func (r *Reader) take(n int) (b []byte, ok bool) {
	if padded(n) > len(r.Rest) {
		return nil, false
	}
	b, r.Rest = r.Rest[:n:n], r.Rest[padded(n):]
	return b, true
}

func (r *Reader) word() (uint64, bool) {
	b, ok := r.take(WordSize)
	if !ok {
		return 0, false
	}
	return binary.NativeEndian.Uint64(b), true
}

// Read fills in a message, and reports whether the packet held one. It reuses the message's
// slices, but those of bytes become parts of the packet.
func Read[T any](r *Reader, message *T) bool { return r.value(reflect.ValueOf(message).Elem()) }

func (r *Reader) value(v reflect.Value) bool {
	l := layoutOf(v.Type())
	fixed, ok := r.take(l.size)
	if !ok {
		return false
	}
	for _, path := range l.fields {
		f := fieldOf(v, path)
		size := fieldSize(f.Type())
		if !r.field(f, fixed[:size]) {
			return false
		}
		fixed = fixed[size:]
	}
	return true
}

func (r *Reader) field(f reflect.Value, b []byte) bool {
	word := binary.NativeEndian.Uint64(b)
	switch kind := f.Kind(); {
	case kind == reflect.String:
		text, _, _ := bytes.Cut(b, []byte{0})
		f.SetString(string(text))
	case kind == reflect.Array:
		copy(f.Bytes(), b)
	case kind == reflect.Slice:
		return word <= uint64(len(r.Rest)) && r.elements(f, int(word))
	case kind == reflect.Int64:
		f.SetInt(int64(word))
	case f.CanInt():
		// What is out of range stays so, where a conversion would wrap it.
		f.SetInt(min(max(int64(word), -1), math.MaxInt32))
	case f.CanUint():
		f.SetUint(word)
	default:
		f.SetBool(word != 0)
	}
	return true
}

func (r *Reader) elements(list reflect.Value, count int) bool {
	if holdsBytes(list.Type()) {
		b, ok := r.take(count)
		list.SetBytes(b)
		return ok
	}
	if count*layoutOf(list.Type().Elem()).size > len(r.Rest) {
		return false
	}
	list.SetLen(0)
	list.Grow(count)
	list.SetLen(count)
	for i := range count {
		if !r.value(list.Index(i)) {
			return false
		}
	}
	return true
}
