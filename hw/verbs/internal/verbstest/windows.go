package verbstest

import (
	"bytes"

	"github.com/simrun/simrun/hw/verbs"
)

// A window shows these bytes of B's memory.
const (
	windowStart  = 4096
	windowLength = 1000
)

// window returns a bind of a new window to a region of B's that peers cannot reach by its own key.
func (f *fixture) window(kind verbs.MWType) verbs.Bind {
	region := f.b.register(f.b.memory, verbs.AccessLocalWrite|verbs.AccessMWBind)
	return verbs.Bind{
		MW: keep(f, must(f.b.pd.(verbs.PDEx).AllocMW(kind))), MR: region,
		Addr: region.Addr() + windowStart, Length: windowLength, Access: verbs.AccessRemoteWrite,
	}
}

// bind posts a bind at B.
func (f *fixture) bind(b verbs.Bind) {
	f.Helper()
	wr := verbs.SendWR{Opcode: verbs.OpBindMW, Flags: verbs.SendSignaled, Bind: b, RKey: verbs.NextKey(b.MW.RKey())}
	if b.MW.Type() == verbs.MWType1 {
		f.ok(f.b.qp.(verbs.QPEx).BindMW(&wr))
	} else {
		f.b.post(wr)
	}
}

// bound connects the ends, and binds a window through which a write has passed.
func (f *fixture) bound(kind verbs.MWType) verbs.Bind {
	f.Helper()
	a, b := f.connect(shape{})
	bind := f.window(kind)
	f.bind(bind)
	f.settle("bind", "A[] B[SUCCESS] RTS/RTS")
	f.holds("bind's opcode", b.completion(0).Opcode == verbs.WCBindMW)
	a.post(f.through(bind.MW.RKey(), verbs.OpWrite, windowLength))
	f.settle("write", "A[SUCCESS] B[] RTS/RTS")
	f.holds("written", bytes.Equal(b.memory[windowStart:][:windowLength], a.memory[:windowLength]))
	return bind
}

func (f *fixture) through(key uint32, op verbs.Opcode, n int) verbs.SendWR {
	return atOffset(withKey(f.a.request(op, n), key), windowStart)
}

// denied checks that a request through a window fails, and changes nothing.
func (f *fixture) denied(observation string, wr verbs.SendWR) {
	f.Helper()
	clear(f.b.memory)
	f.a.post(wr)
	f.settle(observation, "A[REM_ACCESS_ERR] B[!QP_ACCESS_ERR] ERR/ERR")
	f.holds(observation+": target untouched", zeroed(f.b.memory))
}

func windowCases() []testCase {
	return []testCase{
		{54, "window of type 1", func(f *fixture) {
			bind := f.bound(verbs.MWType1)
			f.see("region in use", errno(bind.MR.Close()), "EBUSY")
			old := bind.MW.RKey()
			f.bind(bind)
			f.settle("second bind", "A[] B[SUCCESS] RTS/RTS")
			f.denied("old key", f.through(old, verbs.OpWrite, 8))
		}},
		{55, "window's bounds and rights", func(f *fixture) {
			key := f.bound(verbs.MWType1).MW.RKey()
			f.denied("past the end", f.through(key, verbs.OpWrite, windowLength+1))
			f.a.bringTo(verbs.QPRTS)
			f.b.bringTo(verbs.QPRTS)
			f.denied("read", f.through(key, verbs.OpRead, 8))
		}},
		{56, "local invalidation", func(f *fixture) {
			key := f.bound(verbs.MWType2).MW.RKey()
			f.b.post(verbs.SendWR{Opcode: verbs.OpLocalInv, Flags: verbs.SendSignaled, RKey: key})
			f.settle("invalidation", "A[] B[SUCCESS] RTS/RTS")
			f.holds("opcode", f.b.completion(0).Opcode == verbs.WCLocalInv)
			f.denied("afterwards", f.through(key, verbs.OpWrite, 8))
		}},
		{57, "send with invalidation", func(f *fixture) {
			key := f.bound(verbs.MWType2).MW.RKey()
			f.b.receive(1, 8)
			f.a.post(withKey(f.a.request(verbs.OpSendInv, 8), key))
			f.settle("invalidation", "A[SUCCESS] B[SUCCESS] RTS/RTS")
			c := f.b.completion(0)
			f.holds("the completion names the key", c.Flags&verbs.WCWithInv != 0 && c.Imm == key)
			f.denied("afterwards", f.through(key, verbs.OpWrite, 8))
		}},
		{58, "bad bind", func(f *fixture) {
			const failed = "A[] B[MW_BIND_ERR] RTS/ERR"
			f.bind(f.bound(verbs.MWType2))
			f.settle("still bound", failed)
			plain, long := f.window(verbs.MWType2), f.window(verbs.MWType2)
			plain.MR, long.Length = f.b.mr, memorySize
			f.b.bringTo(verbs.QPRTS)
			f.bind(plain)
			f.settle("region without the right", failed)
			f.b.bringTo(verbs.QPRTS)
			f.bind(long)
			f.settle("past the region", failed)
		}},
	}
}
