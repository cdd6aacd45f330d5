package verbscall

import (
	"encoding/binary"
	"math"
)

// Protocol is the version of the packets, which libibverbs/link.h describes.
const Protocol = 1

const (
	wordSize   = 8
	packetSize = 8192 * wordSize
	mostPolled = 256
)

// op is what a request asks for.
type op uint64

const (
	opHello op = iota
	opUnsupported
	opDevices
	opOpen
	opClose
	opQueryDevice
	opQueryPort
	opQueryGID
	opNextEvent
	opAllocPD
	opRegMR
	opCreateAH
	opCreateChannel
	opNextCQEvent
	opCreateCQ
	opPoll
	opNotify
	opCreateSRQ
	opSetLimit
	opQuerySRQ
	opCreateQP
	opModifyQP
	opQueryQP
	opPostSend
	opPostRecv
)

// request reads a packet that nothing vouches for. Past its end it gives zeros.
type request struct {
	rest  []byte
	short bool
}

func (r *request) word() uint64 {
	if len(r.rest) < wordSize {
		r.rest, r.short = nil, true
		return 0
	}
	w := binary.NativeEndian.Uint64(r.rest)
	r.rest = r.rest[wordSize:]
	return w
}

// int keeps a number that is out of range out of range, where a conversion would wrap it.
func (r *request) int() int { return int(min(max(int64(r.word()), -1), math.MaxInt32)) }

func (r *request) uint32() uint32 { return uint32(r.word()) }
func (r *request) uint8() uint8   { return uint8(r.word()) }
func (r *request) bool() bool     { return r.word() != 0 }

// bytes returns a part of the packet.
func (r *request) bytes() []byte {
	n := r.word()
	if n > uint64(len(r.rest)&^(wordSize-1)) {
		r.rest, r.short = nil, true
		return nil
	}
	b := r.rest[:n]
	r.rest = r.rest[padded(len(b)):]
	return b
}

// whole reports whether the request had just the words that were read.
func (r *request) whole() bool { return !r.short && len(r.rest) == 0 }

func padded(n int) int { return (n + wordSize - 1) &^ (wordSize - 1) }

// reply builds a packet, and lists the descriptors that go with it.
type reply struct {
	packet []byte
	fds    []int
}

// reset leaves room for the errno.
func (r *reply) reset() {
	r.packet, r.fds = r.packet[:0], r.fds[:0]
	r.words(0)
}

func (r *reply) words(words ...uint64) {
	for _, w := range words {
		r.packet = binary.NativeEndian.AppendUint64(r.packet, w)
	}
}

// ints sends counts, which C holds in 32 bits.
func (r *reply) ints(ints ...int) {
	for _, n := range ints {
		r.words(uint64(min(n, math.MaxInt32)))
	}
}

func (r *reply) bytes(b []byte) {
	r.ints(len(b))
	r.packet = append(append(r.packet, b...), make([]byte, padded(len(b))-len(b))...)
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
