package wire

import (
	"bytes"
	"encoding/binary"
	"math"
	"reflect"
	"sync"
	"unsafe"
)

// layout is how a type travels: its fields in order, with nested structures taken apart.
// It goes by their offsets, as reflection would cost a rank more than the rest of a call.
type layout struct {
	fields []field
	size   int     // in a packet, without the slices' elements
	stride uintptr // in memory
}

type field struct {
	offset uintptr
	kind   reflect.Kind
	width  int // in memory
	size   int // in a packet
	// For a slice of anything but bytes.
	list    reflect.Type
	element *layout
}

var layouts sync.Map // by reflect.Type

func layoutOf(t reflect.Type) *layout {
	if l, ok := layouts.Load(t); ok {
		return l.(*layout)
	}
	l := &layout{stride: t.Size()}
	l.add(t, 0)
	layouts.Store(t, l)
	return l
}

func (l *layout) add(t reflect.Type, offset uintptr) {
	if t.Kind() == reflect.Struct {
		for _, f := range travelling(t) {
			l.add(f.Type, offset+f.Offset)
		}
		return
	}
	f := field{offset: offset, kind: t.Kind(), width: int(t.Size()), size: fieldSize(t)}
	if f.kind == reflect.Slice && !holdsBytes(t) {
		f.list, f.element = t, layoutOf(t.Elem())
	}
	l.fields = append(l.fields, f)
	l.size += f.size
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

func holdsBytes(t reflect.Type) bool { return t.Elem().Kind() == reflect.Uint8 }

// Size returns the bytes that a message of type T takes, without the elements of its slices.
func Size[T any]() int { return layoutOf(reflect.TypeFor[T]()).size }

// Append adds a message to a packet.
func Append[T any](packet []byte, message *T) []byte {
	return layoutOf(reflect.TypeFor[T]()).append(packet, unsafe.Pointer(message))
}

func (l *layout) append(packet []byte, message unsafe.Pointer) []byte {
	for i := range l.fields {
		f := &l.fields[i]
		switch at := unsafe.Add(message, f.offset); f.kind {
		case reflect.String:
			text := *(*string)(at)
			packet = appendPadded(packet, []byte(text)[:min(len(text), TextSize-1)], f.size)
		case reflect.Array:
			packet = appendPadded(packet, unsafe.Slice((*byte)(at), f.width), f.size)
		default:
			packet = binary.NativeEndian.AppendUint64(packet, f.load(at))
		}
	}
	for i := range l.fields {
		if f := &l.fields[i]; f.kind == reflect.Slice {
			packet = f.appendElements(packet, *(*[]byte)(unsafe.Add(message, f.offset)))
		}
	}
	return packet
}

// appendElements takes a slice of any type for one of bytes, which has the same start and length.
func (f *field) appendElements(packet, list []byte) []byte {
	if f.element == nil {
		return appendPadded(packet, list, padded(len(list)))
	}
	for i := range uintptr(len(list)) {
		packet = f.element.append(packet, unsafe.Add(unsafe.Pointer(unsafe.SliceData(list)), i*f.element.stride))
	}
	return packet
}

func (f *field) load(at unsafe.Pointer) uint64 {
	switch {
	case f.kind == reflect.Slice:
		return uint64(len(*(*[]byte)(at)))
	case f.kind == reflect.Int:
		return uint64(min(*(*int)(at), math.MaxInt32))
	case f.kind == reflect.Int32:
		return uint64(*(*int32)(at))
	case f.width == 1:
		return uint64(*(*uint8)(at))
	case f.width == 2:
		return uint64(*(*uint16)(at))
	case f.width == 4:
		return uint64(*(*uint32)(at))
	}
	return *(*uint64)(at)
}

func (f *field) store(at unsafe.Pointer, word uint64) {
	// What is out of range stays so, where a conversion would wrap it.
	switch clamped := min(max(int64(word), -1), math.MaxInt32); {
	case f.kind == reflect.Int:
		*(*int)(at) = int(clamped)
	case f.kind == reflect.Int32:
		*(*int32)(at) = int32(clamped)
	case f.kind == reflect.Bool:
		*(*bool)(at) = word != 0
	case f.width == 1:
		*(*uint8)(at) = uint8(word)
	case f.width == 2:
		*(*uint16)(at) = uint16(word)
	case f.width == 4:
		*(*uint32)(at) = uint32(word)
	default:
		*(*uint64)(at) = word
	}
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

// Read fills in a message, and reports whether the packet held one. It reuses the message's
// slices, but those of bytes become parts of the packet.
func Read[T any](r *Reader, message *T) bool {
	return layoutOf(reflect.TypeFor[T]()).read(r, unsafe.Pointer(message))
}

func (l *layout) read(r *Reader, message unsafe.Pointer) bool {
	fixed, ok := r.take(l.size)
	for i := 0; ok && i < len(l.fields); i++ {
		f := &l.fields[i]
		switch at, word := unsafe.Add(message, f.offset), binary.NativeEndian.Uint64(fixed); f.kind {
		case reflect.String:
			if text, _, _ := bytes.Cut(fixed[:f.size], []byte{0}); string(text) != *(*string)(at) {
				*(*string)(at) = string(text)
			}
		case reflect.Array:
			copy(unsafe.Slice((*byte)(at), f.width), fixed)
		case reflect.Slice:
			ok = word <= uint64(len(r.Rest)) && f.readElements(r, at, int(word))
		default:
			f.store(at, word)
		}
		fixed = fixed[f.size:]
	}
	return ok
}

func (f *field) readElements(r *Reader, at unsafe.Pointer, count int) (ok bool) {
	if f.element == nil {
		*(*[]byte)(at), ok = r.take(count)
		return ok
	}
	if count*f.element.size > len(r.Rest) {
		return false
	}
	list := reflect.NewAt(f.list, at).Elem()
	list.SetLen(0)
	list.Grow(count)
	list.SetLen(count)
	for i := range count {
		if !f.element.read(r, list.Index(i).Addr().UnsafePointer()) {
			return false
		}
	}
	return true
}
