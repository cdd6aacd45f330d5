package verbscall

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/internal/guest/channel"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func oneRank() Config {
	cluster, _ := model.Preset("ib-edr")
	cluster.Nodes = 1
	machine := must(model.New(&cluster, model.Config{Counters: true}))
	world := hostemu.NewWorld(machine, hostemu.Config{Ranks: 1, Place: func(int) hostemu.Place { return hostemu.Place{} }})
	return Config{World: world, Fabric: must(emu.New(machine)), Scratch: scratch, Warn: func(string) {}}
}

func packetOf(words ...uint64) []byte { return must(binary.Append(nil, binary.NativeEndian, words)) }

func wordsOf(packet []byte) []uint64 {
	words := make([]uint64, len(packet)/wire.WordSize)
	must(binary.Decode(packet, binary.NativeEndian, words))
	return words
}

func request[Request, Reply any](c wire.Call[Request, Reply], r Request) []uint64 {
	return wordsOf(c.Append(nil, r))
}

// bench is a session whose process is a file of memorySize bytes, each of which starts as its offset modulo 251.
type bench struct {
	*session

	writable [memorySize]bool // what has ever been registered for writing
	wall     time.Time
}

const memorySize = 4096

func pattern() []byte {
	b := make([]byte, memorySize)
	for i := range b {
		b[i] = byte(i % 251)
	}
	return b
}

func newBench() *bench {
	file := must(unix.MemfdCreate("process", unix.MFD_ALLOW_SEALING))
	must(unix.Write(file, pattern()))
	must(unix.FcntlInt(uintptr(file), unix.F_ADD_SEALS, unix.F_SEAL_GROW))
	peer := &channel.Peer{Socket: -1, Lifeline: -1, Memory: channel.MemoryOf(file)}
	b := &bench{session: newServer(oneRank()).newSession(peer), wall: time.Now()}
	b.join(0, new(wire.Board))
	b.clock.start(b.wall)
	return b
}

// call returns the reply, or nil if the request would have ended the session. Then it lets time pass.
func (b *bench) call(words []uint64) (reply []uint64) {
	if b.answer(packetOf(words...)) != nil {
		return nil
	}
	reply = wordsOf(b.reply)
	var mr wire.NewMR
	registers := wire.Op(words[0]) == wire.RegMR.Op || wire.Op(words[0]) == wire.ReregMR.Op
	if registers && reply[0] == 0 && wire.Read(&wire.Reader{Rest: packetOf(words[1:]...)}, &mr) && mr.Access&verbs.AccessLocalWrite != 0 {
		for at := mr.Start; at < min(mr.Start+mr.Length, memorySize); at++ {
			b.writable[at] = true
		}
	}
	for range 4 {
		b.wall = b.wall.Add(time.Second)
		must(0, b.clock.step(b.wall))
	}
	return reply
}

func (b *bench) contents() []byte {
	got := make([]byte, memorySize)
	must(0, b.Memory.Read(got, 0))
	return got
}

// The handles that the script's objects get, and the number and key that the emulation gives.
const (
	hContext = 1 + iota
	hPD
	hMR
	hChannel
	hCQ
	hSRQ
	hQP
	hAH
	hMW
	hXRCD
	hXRCSRQ
	_
	_
	hDatagrams

	qpn, key, windowKey = 0x40, 0x141, 0x277
)

// script makes every call, on a pair that is connected to itself.
func script() [][]uint64 {
	path := verbs.AHAttr{Port: 1, DLID: 1}
	modify := func(state verbs.QPState, mask verbs.QPMask) []uint64 {
		return request(wire.ModifyQP, wire.QPChange{QP: hQP, Mask: mask, Attr: verbs.QPAttr{
			State: state, Access: verbs.AccessAll, Port: 1, PathMTU: verbs.MTU1024, DestQPN: qpn, AH: path,
			MaxRdAtomic: 1, MaxDestRdAtomic: 1, MinRNRTimer: 12, Timeout: 14, RetryCount: 7, RNRRetry: 7,
		}})
	}
	post := func(wr verbs.SendWR) []uint64 {
		wr.RKey, wr.CompareAdd = key, 1
		return request(wire.PostSend, wire.SendList{QP: hQP, Whole: wr.Inline == nil, Requests: []wire.SendWR{{SendWR: wr}}})
	}
	send := func(o verbs.Opcode, remote, local uint64, length uint32) []uint64 {
		return post(verbs.SendWR{Opcode: o, Flags: verbs.SendSignaled, RemoteAddr: remote, SGEs: []verbs.SGE{{Addr: local, Length: length, LKey: key}}})
	}
	on := func(h wire.Handle) wire.Object { return wire.Object{Handle: h} }
	closing := func(h wire.Handle) []uint64 { return request(wire.Close, wire.Owned{Context: hContext, Handle: h}) }
	region := wire.NewMR{PD: hPD, Start: 1024, Length: 1024, IOVA: 0x10000, Access: verbs.AccessAll | verbs.AccessMWBind}
	port := wire.PortQuery{Context: hContext, Port: 1}
	return [][]uint64{
		request(wire.Devices, wire.None{}),
		request(wire.Open, wire.DeviceName{Name: "mlx5_0"}),
		request(wire.QueryDevice, on(hContext)),
		request(wire.QueryPort, port),
		request(wire.QueryGID, wire.GIDQuery{PortQuery: port}),
		request(wire.AllocPD, on(hContext)),
		request(wire.RegMR, region),
		request(wire.CreateChannel, on(hContext)),
		request(wire.CreateCQ, wire.NewCQ{Context: hContext, Cookie: 99, Entries: 16, Channel: hChannel}),
		request(wire.CreateSRQ, wire.NewSRQ{PD: hPD, Cookie: 98, Attr: verbs.SRQAttr{MaxWR: 4, MaxSGE: 1}}),
		request(wire.CreateQP, wire.NewQP{PD: hPD, Cookie: 97, SendCQ: hCQ, RecvCQ: hCQ, SRQ: hSRQ, QPInit: verbs.QPInit{
			Type: verbs.RC, Cap: verbs.QPCap{MaxSendWR: 8, MaxRecvWR: 8, MaxSendSGE: 1, MaxRecvSGE: 1, MaxInlineData: 16},
		}}),
		request(wire.CreateAH, wire.NewAH{PD: hPD, Path: path}),
		modify(verbs.QPInitialized, verbs.MaskRCInit), modify(verbs.QPRTR, verbs.MaskRCRTR), modify(verbs.QPRTS, verbs.MaskRCRTS),
		request(wire.QueryQP, on(hQP)),
		request(wire.Notify, wire.ArmCQ{CQ: hCQ}),
		request(wire.PostRecv, wire.RecvList{Queue: hSRQ, Requests: []verbs.RecvWR{{ID: 5, SGEs: []verbs.SGE{{Addr: 0x10100, Length: 64, LKey: key}}}}}),
		request(wire.SetLimit, wire.ArmSRQ{SRQ: hSRQ, Limit: 1}),
		send(verbs.OpSend, 0, 0x10000, 64), send(verbs.OpWrite, 0x103c0, 0x10000, 64),
		send(verbs.OpRead, 0x10000, 0x10200, 300), send(verbs.OpFetchAdd, 0x10080, 0x10088, 8),
		post(verbs.SendWR{Opcode: verbs.OpWrite, Flags: verbs.SendInline, RemoteAddr: 0x10090, Inline: []byte("inline")}),
		request(wire.NextCQEvent, on(hChannel)),
		request(wire.NextEvent, on(hContext)),
		request(wire.Poll, wire.PollCQ{CQ: hCQ, Most: 16}),
		request(wire.QuerySRQ, on(hSRQ)),
		request(wire.Unsupported, wire.Feature{Name: "ibv_nothing"}),
		request(wire.WatchMappings, wire.Userfault{FD: -1}),
		request(wire.ResizeCQ, wire.CreatedCQ{Handle: hCQ, Entries: 40}),
		request(wire.Clock, on(hContext)),
		request(wire.ReregMR, wire.MRChange{MR: hMR, Moved: true, NewMR: region}),
		request(wire.AllocMW, wire.NewMW{PD: hPD, Type: verbs.MWType2}),
		request(wire.PostSend, wire.SendList{QP: hQP, Requests: []wire.SendWR{{MW: hMW, MR: hMR, SendWR: verbs.SendWR{
			Opcode: verbs.OpBindMW, RKey: windowKey, Bind: verbs.Bind{Addr: 0x10300, Length: 64, Access: verbs.AccessRemoteWrite | verbs.AccessZeroBased},
		}}, {SendWR: verbs.SendWR{Opcode: verbs.OpWrite, RKey: windowKey, SGEs: []verbs.SGE{{Addr: 0x10000, Length: 64, LKey: key}}}}}}),
		request(wire.OpenXRCD, wire.NewXRCD{Context: hContext, XRCDInit: verbs.XRCDInit{File: "1:2", Create: true}}),
		request(wire.CreateXRCSRQ, wire.NewXRCSRQ{XRCD: hXRCD, CQ: hCQ, NewSRQ: wire.NewSRQ{PD: hPD, Attr: verbs.SRQAttr{MaxWR: 1}}}),
		request(wire.OpenXRCQP, wire.XRCPair{XRCD: hXRCD, Create: true}),
		request(wire.OpenXRCQP, wire.XRCPair{XRCD: hXRCD, Number: qpn + 1}),
		request(wire.CreateQP, wire.NewQP{PD: hPD, SendCQ: hCQ, RecvCQ: hCQ, QPInit: verbs.QPInit{Type: verbs.UD}}),
		request(wire.Multicast, wire.Membership{QP: hDatagrams, Group: verbs.GID{0xff}, LID: 0xc000, Attach: true}),
		closing(hQP), closing(hXRCSRQ), closing(hSRQ), closing(hMW), closing(hMR), closing(hContext),
	}
}

func TestScriptMovesData(t *testing.T) {
	b := newBench()
	defer b.close("")
	for _, words := range script() {
		reply := b.call(words)
		if len(reply) == 0 || reply[0] != 0 {
			t.Fatalf("%v: got %v, after %q", words, reply, b.ranks[0].refusal)
		}
		if wire.Op(words[0]) == wire.Poll.Op && (reply[3] != 5 || b.ranks[0].failure != "") {
			t.Errorf("%d completions, and the failure %q", reply[3], b.ranks[0].failure)
		}
	}
	got, first := b.contents(), pattern()[1024:1024+64]
	for _, at := range []int{0x100, 0x3c0, 0x200, 0x300} {
		if !bytes.Equal(got[1024+at:][:64], first) {
			t.Errorf("wrong data at %#x", at)
		}
	}
	if len(b.objects) != 0 || len(b.objectOf) != 0 {
		t.Errorf("%d objects outlive their context", len(b.objects))
	}
}

// survive runs requests, which must not panic or write outside registered memory.
func survive(t *testing.T, requests [][]uint64) {
	b := newBench()
	defer b.close("")
	for _, words := range requests {
		b.call(words)
	}
	before := pattern()
	for at, now := range b.contents() {
		if now != before[at] && !b.writable[at] {
			t.Fatalf("byte %d was written, and never registered: %v", at, requests)
		}
	}
}

func TestDamagedScripts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for n := range 2500 {
		requests := script()
		if n >= 1500 {
			requests = cmScript()
		}
		for range 1 + random.IntN(3) {
			i, j := random.IntN(len(requests)), random.IntN(len(requests))
			switch words := requests[i]; random.IntN(5) {
			case 0:
				requests = slices.Insert(requests, i, slices.Clone(requests[j]))
			case 1:
				requests[i] = words[:1+random.IntN(len(words))]
			default:
				word := &words[random.IntN(len(words))]
				choices := [...]uint64{*word + 1, *word - 1, random.Uint64N(10), 1 << random.IntN(64), -random.Uint64N(64), random.Uint64()}
				*word = choices[random.IntN(len(choices))]
			}
		}
		survive(t, requests)
	}
}

// FuzzRequests reads varints: the length of a request, then its words.
func FuzzRequests(f *testing.F) {
	for _, requests := range [][][]uint64{script(), cmScript()} {
		var seed []byte
		for _, words := range requests {
			for _, w := range append([]uint64{uint64(len(words))}, words...) {
				seed = binary.AppendUvarint(seed, w)
			}
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var requests [][]uint64
		for in := bytes.NewReader(data); in.Len() > 0 && len(requests) < 200; {
			length, _ := binary.ReadUvarint(in)
			words := make([]uint64, length%64)
			for i := range words {
				words[i], _ = binary.ReadUvarint(in)
			}
			requests = append(requests, words)
		}
		survive(t, requests)
	})
}

func TestRaggedPacketsAreMalformed(t *testing.T) {
	b := newBench()
	defer b.close("")
	for _, words := range script() {
		whole := packetOf(words...)
		for _, packet := range [][]byte{whole[:len(whole)-1], append(slices.Clone(whole), 0), make([]byte, wire.PacketSize+1)} {
			if err := b.answer(packet); !errors.Is(err, wire.ErrMalformed) {
				t.Errorf("%d bytes of %v: %v", len(packet), words, err)
			}
		}
		b.call(words)
	}
}

func TestClockNeverGainsAndSpreadsOverdueTimers(t *testing.T) {
	c := clock{machine: oneRank().World.Machine()}
	wall := time.Now()
	fired := 0
	for i := range sim.Time(3) {
		c.machine.Node(0).At((i+1)*sim.Millisecond, sim.HandlerFunc(func(*sim.Partition) { fired++ }))
	}
	for _, step := range []struct {
		wall  time.Duration
		fired int
	}{{0, 0}, {999 * time.Microsecond, 0}, {time.Millisecond, 1}, {time.Hour, 2}, {time.Hour, 2}, {time.Hour + time.Millisecond, 3}} {
		c.start(wall)
		must(0, c.step(wall.Add(step.wall)))
		if fired != step.fired {
			t.Errorf("after %v, %d timers have fired, want %d", step.wall, fired, step.fired)
		}
	}
}
