package verbscall

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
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
	machine := must(model.New(&cluster, model.Config{}))
	world := hostemu.NewWorld(machine, hostemu.Config{Ranks: 1, Place: func(int) hostemu.Place { return hostemu.Place{} }})
	return Config{World: world, Fabric: must(emu.New(machine)), Warn: func(string) {}}
}

func packetOf(words ...uint64) []byte {
	var r reply
	r.words(words...)
	return r.packet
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
	b := &bench{session: newServer(oneRank()).newSession(-1, 0), wall: time.Now()}
	b.memory.barred, b.memory.file = true, must(unix.MemfdCreate("process", unix.MFD_ALLOW_SEALING))
	must(unix.Write(b.memory.file, pattern()))
	must(unix.FcntlInt(uintptr(b.memory.file), unix.F_ADD_SEALS, unix.F_SEAL_GROW))
	must(0, b.answer(packetOf(uint64(opHello), Protocol, 0, 0, 0)))
	closeAll(b.reply.fds...)
	b.clock.start(b.wall)
	return b
}

// call returns the reply, or nil if the request would have ended the session. Then it lets time pass.
func (b *bench) call(words []uint64) (reply []uint64) {
	if b.answer(packetOf(words...)) != nil {
		return nil
	}
	for r := (request{rest: b.reply.packet}); len(r.rest) > 0; {
		reply = append(reply, r.word())
	}
	if op(words[0]) == opRegMR && reply[0] == 0 && verbs.Access(words[5])&verbs.AccessLocalWrite != 0 {
		for at := words[2]; at < min(words[2]+words[3], memorySize); at++ {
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
	must(unix.Pread(b.memory.file, got, 0))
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

	qpn, key = 0x40, 0x141
)

// script makes every call, on a pair that is connected to itself.
func script() [][]uint64 {
	call := func(o op, words ...uint64) []uint64 { return append([]uint64{uint64(o)}, words...) }
	name := binary.NativeEndian.Uint64([]byte("mlx5_0\x00\x00"))
	path := []uint64{1, 1, 0, 0, 0, 0, 0, 0, 16, 0, 0}
	modify := func(state verbs.QPState, mask verbs.QPMask) []uint64 {
		return append(call(opModifyQP, hQP, uint64(mask), uint64(state), 0, 0, 15, 0, 1, 0, 3, qpn, 0, 0, 1, 1, 12, 14, 7, 7), path...)
	}
	send := func(o verbs.Opcode, remote, local, length uint64) []uint64 {
		return call(opPostSend, hQP, 1, 7, uint64(o), uint64(verbs.SendSignaled), 0, 0, remote, key, 1, 0, 1, local, length, key)
	}
	return [][]uint64{
		call(opDevices), call(opOpen, 6, name), call(opQueryDevice, hContext), call(opQueryPort, hContext, 1), call(opQueryGID, hContext, 1, 0),
		call(opAllocPD, hContext), call(opRegMR, hPD, 1024, 1024, 0x10000, 15),
		call(opCreateChannel, hContext), call(opCreateCQ, hContext, 99, 16, hChannel, 0), call(opCreateSRQ, hPD, 98, 4, 1),
		call(opCreateQP, hPD, 97, uint64(verbs.RC), hCQ, hCQ, hSRQ, 0, 8, 8, 1, 1, 16), append(call(opCreateAH, hPD), path...),
		modify(verbs.QPInitialized, verbs.MaskRCInit), modify(verbs.QPRTR, verbs.MaskRCRTR), modify(verbs.QPRTS, verbs.MaskRCRTS),
		call(opQueryQP, hQP), call(opNotify, hCQ, 0), call(opPostRecv, hSRQ, 5, 1, 0x10100, 64, key), call(opSetLimit, hSRQ, 1),
		send(verbs.OpSend, 0, 0x10000, 64), send(verbs.OpWrite, 0x103c0, 0x10000, 64),
		send(verbs.OpRead, 0x10000, 0x10200, 300), send(verbs.OpFetchAdd, 0x10080, 0x10088, 8),
		call(opPostSend, hQP, 0, 8, uint64(verbs.OpWrite), uint64(verbs.SendInline), 0, 0, 0x10090, key, 0, 0, 6, name),
		call(opNextCQEvent, hChannel), call(opNextEvent, hContext), call(opPoll, hCQ, 16), call(opQuerySRQ, hSRQ), call(opUnsupported, 6, name),
		call(opClose, hQP), call(opClose, hCQ), call(opClose, hMR), call(opClose, hContext),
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
		if op(words[0]) == opPoll && (reply[2] != 5 || b.ranks[0].failure != "") {
			t.Errorf("%d completions, and the failure %q", reply[2], b.ranks[0].failure)
		}
	}
	got, first := b.contents(), pattern()[1024:1024+64]
	for _, at := range []int{0x100, 0x3c0, 0x200} {
		if !bytes.Equal(got[1024+at:][:64], first) {
			t.Errorf("wrong data at %#x", at)
		}
	}
	if len(b.objects) != 0 || len(b.holders) != 0 {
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
	for range 1500 {
		requests := script()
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
	var seed []byte
	for _, words := range script() {
		for _, w := range append([]uint64{uint64(len(words))}, words...) {
			seed = binary.AppendUvarint(seed, w)
		}
	}
	f.Add(seed)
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
		for _, packet := range [][]byte{whole[:len(whole)-1], append(slices.Clone(whole), 0), make([]byte, packetSize+1)} {
			if err := b.answer(packet); !errors.Is(err, errMalformed) {
				t.Errorf("%d bytes of %v: %v", len(packet), words, err)
			}
		}
		b.call(words)
	}
}

func TestOnlyTheJobsSecretAdmits(t *testing.T) {
	s := must(Listen(oneRank()))
	served := make(chan error)
	go func() { served <- s.Serve() }()
	defer func() {
		s.Stop()
		must(0, <-served)
		s.Close()
	}()
	for name, words := range map[string][]uint64{
		"":               {uint64(opHello), Protocol, s.secret[0], s.secret[1], 0},
		"wrong secret":   {uint64(opHello), Protocol, s.secret[0], s.secret[1] + 1, 0},
		"wrong protocol": {uint64(opHello), Protocol + 1, s.secret[0], s.secret[1], 0},
		"no such rank":   {uint64(opHello), Protocol, s.secret[0], s.secret[1], 1},
		"no hello":       {uint64(opDevices)},
	} {
		fd := must(unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET, 0))
		must(0, unix.Connect(fd, &unix.SockaddrUnix{Name: "@" + s.name}))
		must(unix.Write(fd, packetOf(words...)))
		n, _, err := unix.Recvfrom(fd, make([]byte, 64), 0)
		for errors.Is(err, unix.EINTR) {
			n, _, err = unix.Recvfrom(fd, make([]byte, 64), 0)
		}
		if closeAll(fd); (n > 0) != (name == "") {
			t.Errorf("%q: a reply of %d bytes, and %v", name, n, err)
		}
	}
}

func TestClockNeverGainsAndSpreadsOverdueTimers(t *testing.T) {
	c, wall, fired := clock{machine: oneRank().World.Machine()}, time.Now(), 0
	for i := range sim.Time(3) {
		c.machine.Node(0).At((i+1)*sim.Millisecond, sim.HandlerFunc(func(*sim.Partition) { fired++ }))
	}
	for _, step := range []struct {
		wall  time.Duration
		fired int
	}{{0, 0}, {999 * time.Microsecond, 0}, {time.Millisecond, 1}, {time.Hour, 2}, {time.Hour, 2}, {time.Hour + time.Millisecond, 3}} {
		c.start(wall)
		if must(0, c.step(wall.Add(step.wall))); fired != step.fired {
			t.Errorf("after %v, %d timers have fired, want %d", step.wall, fired, step.fired)
		}
	}
}

func TestBothSidesNumberTheOpsAlike(t *testing.T) {
	list := func(text []byte, pattern string) (names []string) {
		for _, m := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
			names = append(names, strings.ToUpper(strings.ReplaceAll(string(m[1]), "_", "")))
		}
		return names
	}
	inC, inGo := list(must(os.ReadFile("../../../dropin/libibverbs/link.h")), `\tOP_(\w+),`), list(must(os.ReadFile("wire.go")), `\top([A-Z]\w+)`)
	if len(inGo) != int(opPostRecv)+1 || !slices.Equal(inC, inGo) {
		t.Errorf("C has %v, and Go %v", inC, inGo)
	}
}
