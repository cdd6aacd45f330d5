package shm_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/internal/pairtest"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/hw/shm/emu"
	"github.com/simrun/simrun/hw/shm/posix"
	"github.com/simrun/simrun/model"
)

const segmentSize = 100_000

// side is a rank that has a segment of its own and has attached the other's.
type side struct {
	*pairtest.Rank
	shm.Memory

	mine, theirs shm.Addr
}

func (s side) await(flag shm.Addr, least uint64) {
	s.Until(func() bool {
		_, ok := s.Await(flag, least, 2)
		return ok
	})
}

func (s side) read(at shm.Addr, n int) []byte {
	data := bytes.Repeat([]byte{0xff}, n)
	s.Read(host.Bytes(data), at)
	return data
}

func noise(seed, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data)
	return data
}

var contract = map[string]func(s side){
	"a new segment is zeros": func(s side) {
		if !bytes.Equal(s.read(s.theirs, segmentSize), make([]byte, segmentSize)) {
			s.Error("it is not")
		}
		if value, ok := s.Await(s.theirs, 1, 3); value != 0 || ok {
			s.Errorf("a new flag is %d, %v", value, ok)
		}
	},
	"a flag announces the data written before it": func(s side) {
		for round := 1; round <= 200; round++ {
			size, offset := round*round, int64(64+round)
			if round%2 == s.Self {
				s.Write(s.theirs.Plus(offset), host.Bytes(noise(round, size)))
				s.Fence()
				s.Store(s.theirs, uint64(round))
				continue
			}
			s.await(s.mine, uint64(round))
			if !bytes.Equal(s.read(s.mine.Plus(offset), size), noise(round, size)) {
				s.Fatalf("round %d read other data", round)
			}
		}
	},
	"a line's flag announces its body": func(s side) {
		for round := uint64(1); round <= 200; round++ {
			body := noise(int(round), shm.LineSize-8)
			if int(round%2) == s.Self {
				copy(s.Edit(s.theirs.Plus(shm.LineSize)).Body[:], body)
				s.Fence()
				s.Store(s.theirs.Plus(shm.LineSize), round)
				continue
			}
			s.await(s.mine.Plus(shm.LineSize), round)
			if line := s.Peek(s.mine.Plus(shm.LineSize), round, 1); line == nil || !bytes.Equal(line.Body[:], body) {
				s.Fatalf("round %d read %v", round, line)
			}
			if s.Peek(s.mine.Plus(shm.LineSize), round+1, 1) != nil {
				s.Fatalf("round %d saw a line that was not announced", round)
			}
		}
	},
	"any of several flags wakes a rank": func(s side) {
		if s.Self == 0 {
			s.Meet()
			s.Store(s.mine.Plus(128), 1<<40)
			return
		}
		s.Meet()
		s.Until(func() bool {
			_, first := s.Await(s.mine, 1, 1)
			value, second := s.Await(s.theirs.Plus(128), 7, 1)
			return first || second && value == 1<<40
		})
	},
	"adds are atomic": func(s side) {
		const each = 20_000
		counter, last := shm.Addr{Segment: s.mine.Segment}, int64(-1)
		for range each {
			old := int64(s.Add(counter, 3))
			if old <= last {
				s.Fatalf("saw %d after %d", old, last)
			}
			last = old
		}
		s.await(counter, 2*each*3)
		if value, _ := s.Await(counter, 1, 1); value != 2*each*3 {
			s.Errorf("the sum is %d", value)
		}
	},
	"segments are apart": func(s side) {
		handle, err := s.Create(2, "second", 4096)
		s.Must(err)
		s.Must(s.Attach(s.Other, 2, s.Swap(handle, nil)))
		s.Write(shm.Addr{Owner: s.mine.Owner, Segment: 2}, host.Bytes(noise(s.Self, 4096)))
		s.Fence()
		s.Meet()
		if !bytes.Equal(s.read(shm.Addr{Owner: s.theirs.Owner, Segment: 2}, 4096), noise(s.Other, 4096)) ||
			!bytes.Equal(s.read(s.theirs, 4096), make([]byte, 4096)) {
			s.Error("they are not")
		}
	},
	"a fetch reads any part of an exposed buffer": func(s side) {
		data := noise(s.Self, 1<<20)
		mine := s.Expose(host.Bytes(data))
		theirs := shm.Remote(binary.LittleEndian.Uint64(s.Swap(binary.LittleEndian.AppendUint64(nil, uint64(mine)), nil)))
		got := make([]byte, 1<<20-5)
		if err := s.Fetch(host.Bytes(got), s.Other, theirs+5); errors.Is(err, shm.ErrNoSingleCopy) {
			s.Log(err)
		} else if err != nil || !bytes.Equal(got, noise(s.Other, 1<<20)[5:]) {
			s.Errorf("other data, %v", err)
		}
		s.Meet()
		s.Withdraw(mine)
		if !bytes.Equal(data, noise(s.Self, 1<<20)) {
			s.Error("the exposed buffer changed")
		}
	},
	"what cannot be made or attached is an error": func(s side) {
		_, again := s.Create(s.mine.Segment, "again", segmentSize)
		_, empty := s.Create(3, "empty", 0)
		if junk := s.Attach(s.Other, 3, shm.Handle("junk")); again == nil || empty == nil || junk == nil {
			s.Errorf("twice: %v; empty: %v; junk: %v", again, empty, junk)
		}
	},
	"an address outside a segment panics": func(s side) {
		for name, access := range map[string]func(){
			"read over the end":   func() { s.read(s.theirs.Plus(segmentSize-1), 2) },
			"write before it":     func() { s.Write(s.mine.Plus(-1), host.Bytes([]byte{1})) },
			"flag after it":       func() { s.Store(s.mine.Plus(segmentSize), 1) },
			"segment never made":  func() { s.Await(shm.Addr{Segment: 9}, 1, 1) },
			"segment passed over": func() { s.Await(shm.Addr{}, 1, 1) },
		} {
			func() {
				defer func() { _ = recover() }()
				access()
				s.Errorf("%s did not", name)
			}()
		}
	},
	"a segment outlives its creator's close": func(s side) {
		s.Write(s.mine, host.Bytes(noise(s.Self, 100)))
		s.Fence()
		s.Meet()
		if s.Self == 0 {
			s.Must(s.Close())
		}
		s.Meet()
		if s.Self == 1 && !bytes.Equal(s.read(s.theirs, 100), noise(0, 100)) {
			s.Error("its data is gone")
		}
	},
}

func conform(r *pairtest.Rank, m shm.Memory, check func(side)) {
	const segment = 1
	handle, err := m.Create(segment, "first", segmentSize)
	r.Must(err)
	if len(handle) > 128 {
		r.Errorf("the handle has %d bytes", len(handle))
	}
	r.Must(m.Attach(r.Other, segment, r.Swap(handle, nil)))
	r.Meet()
	check(side{r, m, shm.Addr{Owner: int32(r.Self), Segment: segment}, shm.Addr{Owner: int32(r.Other), Segment: segment}})
	r.Meet()
	r.Must(m.Close())
	r.Must(m.Close())
}

func TestEmulatedMemoryConforms(t *testing.T) {
	for name, check := range contract {
		t.Run(name, func(t *testing.T) {
			cluster, _ := model.Preset(model.DefaultPreset)
			world := pairtest.World(t, &cluster, nil)
			shared := emu.New(world)
			pairtest.Emulated(t, world, func(r *pairtest.Rank) { conform(r, shared.Memory(r.Self), check) })
		})
	}
}

func TestRealMemoryConforms(t *testing.T) {
	for name, check := range contract {
		t.Run(name, func(t *testing.T) {
			pairtest.Real(t, nil, func(r *pairtest.Rank) {
				m := posix.New(posix.Config{Rank: r.Self})
				r.Sleeper = m
				conform(r, m, check)
			})
		})
	}
}
