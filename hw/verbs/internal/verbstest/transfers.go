package verbstest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/simrun/simrun/hw/verbs"
)

func transferCases() []testCase {
	return []testCase{
		{25, "atomics and read", func(f *fixture) {
			a, b := f.connect(shape{})
			binary.NativeEndian.PutUint64(b.memory, 40)
			copy(b.memory[8:], a.memory[5000:8000])
			add := a.request(verbs.OpFetchAdd, 8)
			miss := a.request(verbs.OpCompareSwap, 8)
			hit := a.request(verbs.OpCompareSwap, 8)
			add.CompareAdd = 2
			miss.SGEs = a.span(8, 8)
			miss.CompareAdd = 7
			miss.Swap = 1
			hit.SGEs = a.span(16, 8)
			hit.CompareAdd = 42
			hit.Swap = 99
			read := atOffset(a.request(verbs.OpRead, 0), 8)
			read.SGEs = slices.Concat(a.span(100, 1000), a.span(2000, 2000))
			a.post(add, miss, hit, read)
			f.settle("outcome", "A[SUCCESS SUCCESS SUCCESS SUCCESS] B[] RTS/RTS")
			for i, want := range []verbs.WC{
				{Opcode: verbs.WCFetchAdd, ByteLen: 8}, {Opcode: verbs.WCCompareSwap, ByteLen: 8},
				{Opcode: verbs.WCCompareSwap, ByteLen: 8}, {Opcode: verbs.WCRead, ByteLen: 3000},
			} {
				got := a.completion(i)
				f.see(fmt.Sprint("opcode and length ", i), fmt.Sprint(got.Opcode, got.ByteLen), fmt.Sprint(want.Opcode, want.ByteLen))
			}
			word := binary.NativeEndian.Uint64
			f.see("old values, then the new", []uint64{word(a.memory), word(a.memory[8:]), word(a.memory[16:]), word(b.memory)}, "[40 42 42 99]")
			f.holds("scattered", bytes.Equal(slices.Concat(a.memory[100:1100], a.memory[2000:4000]), a.memory[5000:8000]))
		}},
		{36, "unsignalled sends", func(f *fixture) {
			a, b := f.connect(shape{})
			b.receive(3, 8)
			a.post(unsignalled(a.request(verbs.OpSend, 8)), unsignalled(a.request(verbs.OpSend, 8)), a.request(verbs.OpSend, 8))
			f.settle("outcome", "A[SUCCESS] B[SUCCESS SUCCESS SUCCESS] RTS/RTS")
			f.see("completed", a.completion(0).ID, "3")
			f.see("received", b.ids(firstReceive, 2*firstReceive), "[1001 1002 1003]")
			f.holds("pairs named", a.completion(0).QPNum == a.qp.Num() && b.completion(0).QPNum == b.qp.Num())

			a, _ = f.connect(shape{signalAll: true})
			a.post(unsignalled(a.request(verbs.OpWrite, 8)))
			f.settle("signal all", "A[SUCCESS] B[] RTS/RTS")
		}},
		{38, "empty send", func(f *fixture) {
			a, b := f.connect(shape{})
			b.receive(2, 8)
			bare := a.request(verbs.OpSend, 0)
			bare.SGEs = nil
			a.post(bare, a.request(verbs.OpSend, 0))
			f.settle("outcome", "A[SUCCESS SUCCESS] B[SUCCESS SUCCESS] RTS/RTS")
			f.see("lengths", b.completion(0).ByteLen+b.completion(1).ByteLen, "0")
		}},
		{39, "empty write and read need no key", func(f *fixture) {
			a, _ := f.connect(shape{})
			a.post(withKey(a.request(verbs.OpWrite, 0), junkKey), withKey(a.request(verbs.OpRead, 0), junkKey))
			f.settle("outcome", "A[SUCCESS SUCCESS] B[] RTS/RTS")
		}},
		{40, "immediates", func(f *fixture) {
			a, b := f.connect(shape{})
			b.receive(1, 4)
			must(b.tryReceive(slices.Concat(b.span(8000, 10), b.span(9000, 2000)))).orFail(f)
			write := atOffset(a.request(verbs.OpWriteImm, 3000), 4096)
			send := a.request(verbs.OpSendImm, 0)
			write.Imm, send.Imm = 0x01020304, 0x05060708
			send.SGEs = slices.Concat(a.span(0, 700), a.span(700, 800))
			a.post(write, send)
			f.settle("outcome", "A[SUCCESS SUCCESS] B[SUCCESS SUCCESS] RTS/RTS")
			f.holds("A's opcodes", a.completion(0).Opcode == verbs.WCWrite && a.completion(1).Opcode == verbs.WCSend)
			for i, want := range []string{"129 3000 0x1020304 true", "128 1500 0x5060708 true"} {
				c := b.completion(i)
				f.see(fmt.Sprint("B's completion ", i), fmt.Sprintf("%d %d %#x %t", c.Opcode, c.ByteLen, c.Imm, c.Flags&verbs.WCWithImm != 0), want)
			}
			f.holds("written", bytes.Equal(b.memory[4096:7096], a.memory[:3000]))
			f.holds("receive untouched", zeroed(b.memory[:4096]))
			f.holds("gathered and scattered", bytes.Equal(slices.Concat(b.memory[8000:8010], b.memory[9000:10490]), a.memory[:1500]))
		}},
	}
}
