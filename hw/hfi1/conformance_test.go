package hfi1_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/internal/pairtest"
)

// side is a rank whose endpoint is connected to both ranks.
type side struct {
	*pairtest.Rank
	hfi1.Queue

	library    hfi1.Library
	endpoint   hfi1.Endpoint
	eagerLimit int
	local      bool
	// departs names the cases in which this library is known to break the contract.
	departs   []string
	completed map[host.RequestID]host.Completion
}

func (s *side) options() hfi1.Options {
	return hfi1.Options{Key: hfi1.JobKey{7}, LocalRank: s.Self, LocalRanks: 2, ThreadSafe: true}
}

func (s *side) connect(o hfi1.Options) {
	var err error
	s.endpoint, err = s.library.Open(o)
	s.Must(err)
	s.Queue = s.endpoint.Queue()
	s.completed = map[host.RequestID]host.Completion{}
	addresses := make([]hfi1.Address, 2)
	addresses[s.Self] = s.endpoint.Address()
	addresses[s.Other] = hfi1.Address(binary.LittleEndian.Uint64(s.Swap(binary.LittleEndian.AppendUint64(nil, uint64(addresses[s.Self])), nil)))
	s.Must(s.endpoint.Connect(addresses, time.Minute))
	s.meet()
}

func (s *side) disconnect() {
	s.meet()
	s.Must(s.endpoint.Close())
	s.Must(s.endpoint.Close())
}

func conform(s *side, load hfi1.Loader, check func(*side)) {
	var err error
	s.library, err = load()
	s.Must(err)
	if s.library.Capabilities()&hfi1.RefCount == 0 {
		s.Error("no RefCount before Init")
	}
	version, err := s.library.Init()
	s.Must(err)
	if version.Major != 2 {
		s.Errorf("version %v", version)
	}
	s.connect(s.options())
	check(s)
	s.disconnect()
	s.Must(s.library.Finalize())
	_, err = s.library.Init()
	s.fails(err, hfi1.Finalized, "PSM is in the finalized state")
}

func (s *side) poll() {
	for {
		var c host.Completion
		ok, err := s.Poll(&c)
		s.Must(err)
		if !ok {
			return
		}
		s.completed[c.ID] = c
	}
}

func (s *side) meet() { s.Swap(nil, s.poll) }

func (s *side) done(id host.RequestID) bool {
	s.poll()
	_, ok := s.completed[id]
	return ok
}

func (s *side) wait(id host.RequestID) host.Completion {
	s.Until(func() bool { return s.done(id) })
	defer delete(s.completed, id)
	return s.completed[id]
}

func tag(from int, user uint32) host.Tag {
	return host.Tag{User: user, Source: uint32(from), Context: 0x8000_0001}
}

func (s *side) send(id host.RequestID, to int, user uint32, data []byte, mode host.SendMode) {
	done, err := s.Send(id, to, tag(s.Self, user), host.Bytes(data), mode)
	s.Must(err)
	if done {
		s.completed[id] = host.Completion{ID: id}
	}
}

func (s *side) receive(id host.RequestID, from int, user uint32, room int) []byte {
	buf := make([]byte, room)
	s.Must(s.Recv(id, tag(from, user), host.Exact(), host.Bytes(buf)))
	return buf
}

// arrived waits until a message of the other rank is queued as unexpected.
func (s *side) arrived(user uint32) (e host.Envelope) {
	s.Until(func() (ok bool) {
		s.poll()
		e, ok = s.Probe(tag(s.Other, user), host.Exact())
		return ok
	})
	return e
}

func (s *side) fails(err error, code hfi1.Code, text string) {
	s.Helper()
	if !errors.Is(err, code) || !strings.Contains(err.Error(), text) {
		s.Errorf("got %v, want %v with %q", err, code, text)
	}
}

// holds checks a property, or that a listed departure from it still happens.
func (s *side) holds(property string, ok bool) {
	s.Helper()
	if ok == slices.Contains(s.departs, property) {
		s.Errorf("%q is %v, and the listed departures are %q", property, ok, s.departs)
	}
}

func noise(seed, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data)
	return data
}

// exchange passes a message each way, to a receive posted before or after it comes.
func (s *side) exchange(size, room int, postedFirst bool) host.Completion {
	buf := make([]byte, room+1)
	post := func() { s.Must(s.Recv(1, tag(s.Other, 5), host.Exact(), host.Bytes(buf[:room]))) }
	if postedFirst {
		post()
	}
	s.meet()
	s.send(2, s.Other, 5, noise(s.Self, size), host.Standard)
	if !postedFirst {
		s.arrived(5)
		post()
	}
	c, kept := s.wait(1), min(size, room)
	s.wait(2)
	if !bytes.Equal(buf[:kept], noise(s.Other, size)[:kept]) || buf[room] != 0 || c.Tag != tag(s.Other, 5) || c.Room != int64(room) {
		s.Errorf("%d bytes into %d: other data, or %+v", size, room, c)
	}
	return c
}

// waitsForReceive reports whether a send stays unfinished until it is matched.
func (s *side) waitsForReceive(size int, mode host.SendMode) bool {
	s.send(1, s.Other, 0, make([]byte, size), mode)
	s.arrived(0)
	s.meet()
	waited := !s.done(1)
	if want := []host.Wait{{Peer: s.Other, What: "a matching receive"}}; waited && !slices.Equal(s.Waits(), want) {
		s.Errorf("it waits for %v", s.Waits())
	}
	s.meet()
	s.receive(2, s.Other, 0, size)
	s.wait(1)
	s.wait(2)
	return waited
}

var contract = map[string]func(s *side){
	"data arrives whole": func(s *side) {
		for _, size := range []int{0, 1, 8, 9, 4096, s.eagerLimit, s.eagerLimit + 1, 1<<20 + 3} {
			for _, postedFirst := range []bool{true, false} {
				if c := s.exchange(size, size+2, postedFirst); c.Size != int64(size) {
					s.Errorf("%d bytes came as %d", size, c.Size)
				}
			}
		}
		s.send(1, s.Self, 0, []byte("own"), host.Standard)
		buf := s.receive(2, s.Self, 0, 3)
		s.wait(2)
		if !s.done(1) || string(buf) != "own" {
			s.Errorf("a message to self came as %q", buf)
		}
	},
	"truncation": func(s *side) {
		for _, size := range []int{64, 8192, 1 << 20} {
			if c := s.exchange(size, 16, false); c.Size != int64(size) {
				s.Errorf("%d bytes came as %d", size, c.Size)
			}
		}
		c := s.exchange(1<<20, 16, true)
		s.holds("a truncation shows", c.Size > c.Room)
		s.holds("a truncated rendezvous that was awaited has its sender's length", c.Size == 1<<20)
	},
	"cancel": func(s *side) {
		s.receive(1, s.Other, 0, 8)
		s.holds("a posted receive is a wait", slices.Equal(s.Waits(), []host.Wait{{Peer: s.Other, What: "a message"}}))
		s.holds("an unmatched receive is withdrawn, once", s.Cancel(1) && !s.Cancel(1) && len(s.Waits()) == 0)
		s.meet()
		s.send(2, s.Other, 0, []byte{1}, host.Standard)
		s.send(3, s.Other, 1, []byte{1}, host.Synchronous)
		s.arrived(0)
		s.receive(4, s.Other, 0, 8)
		s.holds("a matched receive and a send are not", !s.Cancel(4) && !s.Cancel(3))
		s.receive(5, s.Other, 1, 8)
		for id := range host.RequestID(4) {
			s.wait(id + 2)
		}
		s.holds("a withdrawn receive is never reported", !s.done(1))
	},
	"eager limit": func(s *side) {
		s.holds("up to it a send completes alone", !s.waitsForReceive(s.eagerLimit, host.Standard))
		s.holds("above it a send waits", s.waitsForReceive(s.eagerLimit+1, host.Standard))
		s.holds("a synchronous send waits", s.waitsForReceive(8, host.Synchronous))
		s.disconnect()
		o := s.options()
		o.EagerLimit, o.ShmEagerLimit = 100, 100
		s.connect(o)
		s.holds("it can be set", !s.waitsForReceive(100, host.Standard) && s.waitsForReceive(101, host.Standard))
	},
	"probe": func(s *side) {
		_, found := s.Probe(host.Tag{}, host.Tag{})
		s.holds("nothing is found in an empty queue", !found)
		s.meet()
		s.send(1, s.Other, 1, make([]byte, 3), host.Standard)
		s.send(2, s.Other, 2, make([]byte, 5), host.Standard)
		s.arrived(2)
		for range 2 {
			e, _ := s.Probe(host.Tag{}, host.Tag{})
			s.holds("it reports the oldest and leaves it", e == host.Envelope{Tag: tag(s.Other, 1), Size: 3})
		}
		_, fromSelf := s.Probe(tag(s.Self, 1), host.Exact())
		_, otherContext := s.Probe(host.Tag{User: 1, Source: uint32(s.Other), Context: 1}, host.Exact())
		s.holds("it honours every word", !fromSelf && !otherContext)
	},
	"wildcards and order": func(s *side) {
		junk := host.Tag{User: 0xabcd_0010, Source: 99, Context: 77}
		s.Must(s.Recv(1, junk, host.Tag{User: 0xf0}, host.Buffer{}))
		s.receive(2, s.Other, 0x11, 8)
		s.meet()
		for i, user := range []uint32{0x11, 0x11, 0x20, 0x21} {
			s.send(host.RequestID(10+i), s.Other, user, make([]byte, i), host.Standard)
		}
		s.holds("the earlier receive wins, and masked bits are ignored", s.wait(1).Envelope == host.Envelope{Tag: tag(s.Other, 0x11)} && s.wait(2).Size == 1)
		s.arrived(0x21)
		s.receive(3, s.Other, 0x21, 8)
		s.holds("an exact receive passes over older messages", s.wait(3).Size == 3 && s.arrived(0x20).Size == 2)
	},
	"statistics": func(s *side) {
		s.exchange(100, 100, true)
		s.exchange(7, 7, false)
		got := s.Stats()
		want := hfi1.Stats{
			RxUserBytes: 100, RxUserNum: 1, RxSysBytes: 7, RxSysNum: 1, TxNum: 2, TxEagerNum: 2, TxEagerBytes: 107,
			RxShmNum: got.RxShmNum, RxSysbufNum: got.RxSysbufNum, RxSysbufBytes: got.RxSysbufBytes,
		}
		if s.local {
			want.TxShmNum = 2
		}
		if got != want || got.RxSysbufNum == 0 || got.RxSysbufBytes < 7 || len(got.Counters()) != 13 {
			s.Errorf("got %+v", got)
		}
		s.holds("rx_shm_num counts", got.RxShmNum == want.TxShmNum)
		s.exchange(1<<20, 1<<20, true)
		s.holds("a rendezvous counts", s.Stats().TxRndvNum > 0 && s.Stats().TxRndvBytes >= 1<<20)
	},
	"threads": func(s *side) {
		const threads, each = 4, 25
		var got [threads][each][1]byte
		var posting sync.WaitGroup
		for thread := range threads {
			posting.Go(func() {
				for i := range each {
					err := s.Recv(host.RequestID(1+thread*each+i), tag(s.Other, uint32(thread)), host.Exact(), host.Bytes(got[thread][i][:]))
					_, sendErr := s.Send(0, s.Other, tag(s.Self, uint32(thread)), host.Bytes([]byte{byte(i)}), host.Standard)
					err = errors.Join(err, sendErr)
					if err != nil {
						s.Error(err)
					}
				}
			})
		}
		posting.Wait()
		for n := range threads * each {
			s.wait(host.RequestID(1 + n))
			if int(got[n/each][n%each][0]) != n%each {
				s.Fatalf("thread %d got its messages as %v", n/each, got[n/each])
			}
		}
	},
	"errors": func(s *side) {
		_, err := s.library.Open(s.options())
		s.fails(err, hfi1.TooManyEndpoints, "Exceeded supported amount of endpoints")
		_, err = s.Send(1, 2, tag(s.Self, 0), host.Buffer{}, host.Standard)
		s.fails(err, hfi1.Unreachable, "with rank 2: Endpoint could not be reached")
		s.fails(s.Recv(1, tag(0, 0), host.Exact(), host.Sized(1<<32)), hfi1.BadParameter, "Error in a function parameter")
		_, err = s.library.Init()
		s.Must(errors.Join(err, s.library.Finalize()))
		s.exchange(8, 8, true) // the outer Init still holds
		s.disconnect()
		_, err = s.Poll(new(host.Completion))
		s.fails(err, hfi1.Closed, "Endpoint was closed")
		_, err = s.library.Open(hfi1.Options{})
		s.fails(err, hfi1.BadParameter, "psm2_ep_open")
		s.connect(s.options())
	},
}
