// Package wire describes the calls that the drop-in libraries make to simrun. It is the only
// description: the Go side reads and writes packets by it, and common/calls.h is made from it.
//
// A request starts with its op and a reply with an errno, each one word. The message follows:
//
//   - a number or a bool is a 64-bit word in the host's order;
//   - a string takes [TextSize] bytes and ends with a zero, and an array of bytes is padded to words;
//   - a slice is its length, and its elements come after the last field of the structure;
//   - an embedded structure adds its fields, and an interface or unexported field is left out.
package wire

import (
	"encoding/binary"
	"errors"
	"reflect"
	"unsafe"
)

//go:generate go test -run TestHeaderIsCurrent . -update

const (
	// WordSize is the unit of a packet.
	WordSize = 8
	// PacketSize bounds a request and a reply.
	PacketSize = 8192 * WordSize
	// TextSize is the room of a string.
	TextSize = 128
)

// ErrMalformed is for a packet that no drop-in library would send.
var ErrMalformed = errors.New("malformed request")

// Op numbers a call.
type Op uint64

// Call is one thing that a library may ask.
type Call[Request, Reply any] struct{ Op Op }

// None is a request or reply with nothing in it.
type None struct{}

type signature struct {
	name           string
	request, reply reflect.Type
}

// calls is indexed by Op.
var calls []signature

func define[Request, Reply any](name string) Call[Request, Reply] {
	calls = append(calls, signature{name, reflect.TypeFor[Request](), reflect.TypeFor[Reply]()})
	return Call[Request, Reply]{Op(len(calls) - 1)}
}

// Hello is a process's first call. The request brings a descriptor of the process's memory, and
// the reply those of a shared page and of a pipe whose closing is to kill the process.
var Hello = define[Ticket, None]("hello")

// Ticket admits a process to a job as part of a rank.
type Ticket struct {
	Secret [16]byte
	Rank   int
}

// Append adds a request to a packet.
func (c Call[Request, Reply]) Append(packet []byte, request Request) []byte {
	return Append(Append(packet, &c.Op), &request)
}

// Table holds how a server of type S answers each call. It serves one goroutine.
type Table[S any] struct{ handlers map[Op]handler[S] }

type handler[S any] func(server S, in *Reader, out []byte) ([]byte, error)

// Serve adds a call to a table. The request is valid only until answer returns. The reply
// starts out empty, and is sent even with an error.
func Serve[S, Request, Reply any](t *Table[S], c Call[Request, Reply], answer func(S, *Request, *Reply) error) {
	if t.handlers == nil {
		t.handlers = map[Op]handler[S]{}
	}
	var request Request
	var reply, empty Reply
	asked, answered := layoutOf(calls[c.Op].request), layoutOf(calls[c.Op].reply)
	t.handlers[c.Op] = func(server S, in *Reader, out []byte) ([]byte, error) {
		if !asked.read(in, unsafe.Pointer(&request)) || len(in.Rest) > 0 && !in.Batch {
			return out, ErrMalformed
		}
		reply = empty
		err := answer(server, &request, &reply)
		return answered.append(out, unsafe.Pointer(&reply)), err
	}
}

// Answer carries out the next request, and appends the message of its reply to out.
func (t *Table[S]) Answer(server S, in *Reader, out []byte) ([]byte, error) {
	if op, ok := in.take(WordSize); ok {
		if answer := t.handlers[Op(binary.NativeEndian.Uint64(op))]; answer != nil {
			return answer(server, in, out)
		}
	}
	return out, ErrMalformed
}
