package transport_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	hfi1emu "github.com/simrun/simrun/hw/hfi1/emu"
	"github.com/simrun/simrun/hw/host"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	shmemu "github.com/simrun/simrun/hw/shm/emu"
	"github.com/simrun/simrun/hw/verbs"
	verbsemu "github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/transport"
)

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// cluster is a job on emulated devices, described as a scenario.
type cluster struct {
	*transport.Session

	t         tester
	job       transport.Job
	world     *hostemu.World
	fabric    *verbsemu.Fabric
	libraries []*verbsemu.Library
}

func build(t tester, format string, args ...any) *cluster {
	t.Helper()
	s, err := scenario.Read(fmt.Sprintf(format, args...))
	must(t, err)
	placement, err := s.Place()
	must(t, err)
	machine, err := model.New(&s.Cluster, model.Config{CopyRate: 1e10})
	must(t, err)
	c := &cluster{t: t, job: transport.Job{Settings: transport.ReadSettings(s.Params)}}
	c.world = hostemu.NewWorld(machine, hostemu.Config{
		Ranks: len(placement.Slots), Env: s.Job.Env,
		Place: func(rank int) hostemu.Place {
			return hostemu.Place{Node: placement.Slots[rank].Node, Core: int32(placement.Slots[rank].Core)}
		},
	})
	c.fabric, err = verbsemu.New(machine)
	must(t, err)
	t.Cleanup(c.fabric.Close)
	shared, psm2 := shmemu.New(c.world), hfi1emu.New(c.world)
	for rank := range c.world.Size() {
		lib := c.fabric.Attach(verbsemu.Rank(c.world.Host(rank)))
		c.libraries = append(c.libraries, lib)
		c.job.Local = append(c.job.Local, transport.Hardware{
			Host: c.world.Host(rank), Memory: shared.Memory(rank), PSM2: psm2.Loader(rank),
			Verbs: func() (verbs.Library, error) { return lib, nil },
		})
	}
	return c
}

func (c *cluster) try() (err error) {
	c.Session, err = transport.Start(&c.job)
	return err
}

func (c *cluster) start() *cluster {
	c.t.Helper()
	must(c.t, c.try())
	return c
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// mentions checks that an error, or some warning, holds every one of the parts.
func mentions(t tester, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text == nil || !strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("%q is not in: %v", part, text)
		}
	}
}

func (c *cluster) counter(rank int, name string) uint64 {
	c.t.Helper()
	for _, counter := range c.Ranks[rank].Counters() {
		if counter.Name == name {
			return counter.Value
		}
	}
	c.t.Fatalf("rank %d has no counter %s", rank, name)
	return 0
}

// message is one send and its receive. All have the same tag, so only their order
// brings each to the right buffer.
type message struct {
	From, To, Size int
	Mode           host.SendMode
	// Short is how much smaller the receive's buffer is.
	Short int
}

func (m message) content(index int) []byte {
	return slices.Clone(noise()[index:][:m.Size])
}

var noise = sync.OnceValue(func() []byte {
	b := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // never fails
	return b
})

// script is the program of one rank: it posts its sends, and at some time its receives.
type script struct {
	host     host.Host
	endpoint host.Endpoint
	rank     int
	messages []message
	// The rank does nothing until deafUntil, and posts no receive until lateUntil.
	deafUntil, lateUntil host.Time

	sent, posted bool
	open         int
	buffers      map[int][]byte
	finished     host.Time
}

func (s *script) Progress() (done bool, err error) {
	if s.host.Now() < s.deafUntil {
		s.host.Alarm(s.deafUntil)
		return false, nil
	}
	if err := s.post(); err != nil {
		return false, err
	}
	for {
		var c host.Completion
		ok, err := s.endpoint.Poll(&c)
		if !ok {
			return s.posted && s.open == 0, err
		}
		s.open, s.finished = s.open-1, s.host.Now()
		index := int(c.ID / 2)
		if m := s.messages[index]; c.ID%2 == 0 {
			clear(s.buffers[-1-index]) // a send that completes too early shows as wrong data
		} else if c.Size != int64(m.Size) || c.Room != int64(m.Size-m.Short) || c.Tag.Source != uint32(m.From) {
			return false, fmt.Errorf("message %d, %+v, completed as %+v", index, m, c)
		} else if !bytes.Equal(s.buffers[index], m.content(index)[:m.Size-m.Short]) {
			return false, fmt.Errorf("message %d, %+v, has wrong data", index, m)
		}
	}
}

func (s *script) post() error {
	receive := !s.posted && s.host.Now() >= s.lateUntil
	if !s.posted && !receive {
		s.host.Alarm(s.lateUntil)
	}
	for i := 0; i < len(s.messages) && (receive || !s.sent); i++ {
		m := s.messages[i]
		tag := host.Tag{User: 7, Source: uint32(m.From)}
		if m.To == s.rank && receive {
			s.buffers[i] = make([]byte, m.Size-m.Short)
			s.open++
			if err := s.endpoint.Recv(host.RequestID(2*i+1), tag, host.Exact(), host.Bytes(s.buffers[i])); err != nil {
				return err
			}
		}
		if m.From == s.rank && !s.sent {
			s.buffers[-1-i] = m.content(i)
			done, err := s.endpoint.Send(host.RequestID(2*i), m.To, tag, host.Bytes(s.buffers[-1-i]), m.Mode)
			if err != nil {
				return err
			}
			if done {
				clear(s.buffers[-1-i])
			} else {
				s.open++
			}
		}
	}
	s.sent, s.posted = true, s.posted || receive
	return nil
}

// attempt runs the messages until the fabric is idle, and returns the first failure.
func (c *cluster) attempt(messages []message, adjust ...func(s *script)) (scripts []*script, err error) {
	c.t.Helper()
	err = c.run(func(rank int) host.Program {
		s := &script{host: c.world.Host(rank), endpoint: c.Ranks[rank].Endpoint, rank: rank, messages: messages, buffers: map[int][]byte{}}
		for _, f := range adjust {
			f(s)
		}
		scripts = append(scripts, s)
		return s
	})
	return scripts, err
}

// run runs a program on each rank until the fabric is idle, and checks the credits.
func (c *cluster) run(program func(rank int) host.Program) error {
	c.t.Helper()
	c.world.Start(program)
	must(c.t, c.world.Machine().Kernel.Run(context.Background()))
	if failures := c.world.Failures(); len(failures) > 0 {
		return failures[0].Err
	}
	if stuck := c.world.Unfinished(); len(stuck) > 0 {
		return fmt.Errorf("rank %d waits for %v", stuck[0], c.Ranks[stuck[0]].Endpoint.Waits())
	}
	return c.CheckBalance()
}

// carry runs messages that must arrive, and returns when the last did.
func (c *cluster) carry(messages []message, adjust ...func(s *script)) (last host.Time) {
	c.t.Helper()
	scripts, err := c.attempt(messages, adjust...)
	must(c.t, err)
	for _, s := range scripts {
		last = max(last, s.finished)
	}
	return last
}

// everyPair returns a small and a large message from each rank to each.
func (c *cluster) everyPair() (messages []message) {
	for from := range c.world.Size() {
		for to := range c.world.Size() {
			messages = append(messages, message{From: from, To: to, Size: 8}, message{From: from, To: to, Size: 70000})
		}
	}
	return messages
}

func repeat(n int, m message) []message { return slices.Repeat([]message{m}, n) }

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }
