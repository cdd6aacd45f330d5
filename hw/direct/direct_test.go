package direct_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/hw/direct"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

const eagerLimit = 8192

// pair is rank 0, which sends, and rank 1, which receives. They have a node each if the route has rails.
type pair struct {
	*direct.Network

	t     rapid.TB
	route direct.Route
	world *emu.World
	// When each message's send and receive completed, or -1.
	sent, received []sim.Time
}

func (p *pair) Route(_, _ int) *direct.Route { return &p.route }

func overNetwork() direct.Route {
	return direct.Route{Rails: []direct.Rail{{}}, EagerLimit: eagerLimit}
}

// newPair has cables of that latency.
func newPair(t rapid.TB, route direct.Route, latency sim.Time) *pair {
	c, _ := model.Preset("ib-edr")
	c.Nodes, c.Link.Latency = 2, latency
	m, err := model.New(&c, model.Config{CopyRate: 1e10})
	if err != nil {
		t.Fatal(err)
	}
	p := &pair{t: t, route: route}
	p.world = emu.NewWorld(m, emu.Config{Ranks: 2, Place: func(rank int) emu.Place {
		return emu.Place{Node: int32(rank * len(route.Rails)), Core: int32(rank)}
	}})
	p.Network = direct.NewNetwork(p.world, p)
	return p
}

type message struct {
	size int
	mode host.SendMode
	tag  uint32
	// Its receive is posted at this time, or never if that is negative.
	receiveAt sim.Time
}

func repeat(n int, m message) []message { return slices.Repeat([]message{m}, n) }

func content(index, size int) []byte { return bytes.Repeat([]byte{byte(index + 1)}, size) }

type program func() (bool, error)

func (p program) Progress() (bool, error) { return p() }

// carry posts all sends at once, runs until nothing more can happen, and checks what has arrived.
func (p *pair) carry(messages []message) {
	p.sent = slices.Repeat([]sim.Time{-1}, len(messages))
	p.received = slices.Repeat([]sim.Time{-1}, len(messages))
	buffers := make([][]byte, len(messages))
	p.world.Start(func(rank int) host.Program {
		if rank == 0 {
			return p.sender(messages)
		}
		return p.receiver(messages, buffers)
	})
	if err := p.world.Machine().Kernel.Run(context.Background()); err != nil {
		p.t.Fatal(err)
	}
	for i, m := range messages {
		if p.received[i] >= 0 && !bytes.Equal(buffers[i], content(i, m.size)) {
			p.t.Fatalf("message %d, %+v, has wrong data", i, m)
		}
	}
}

func (p *pair) sender(messages []message) program {
	next := 0
	return func() (bool, error) {
		for ; next < len(messages); next++ {
			m := messages[next]
			done, err := p.Endpoint(0).Send(host.RequestID(next), 1, host.Tag{User: m.tag}, host.Bytes(content(next, m.size)), m.mode)
			if err != nil {
				return false, err
			}
			if done {
				p.sent[next] = p.world.Host(0).Core.Now
			}
		}
		return true, p.poll(0, p.sent)
	}
}

func (p *pair) receiver(messages []message, buffers [][]byte) program {
	h := p.world.Host(1)
	return func() (bool, error) {
		for i, m := range messages {
			switch {
			case buffers[i] != nil || m.receiveAt < 0:
			case m.receiveAt > h.Core.Now:
				h.Wake(m.receiveAt)
			default:
				buffers[i] = make([]byte, m.size)
				if err := p.Endpoint(1).Recv(host.RequestID(i), host.Tag{User: m.tag}, host.Exact(), host.Bytes(buffers[i])); err != nil {
					return false, err
				}
			}
		}
		return true, p.poll(1, p.received)
	}
}

func (p *pair) poll(rank int, times []sim.Time) error {
	for {
		var c host.Completion
		ok, err := p.Endpoint(rank).Poll(&c)
		if !ok {
			return err
		}
		if times[c.ID] >= 0 {
			p.t.Errorf("request %d of rank %d completed twice", c.ID, rank)
		}
		times[c.ID] = p.world.Host(rank).Core.Now
	}
}

// cut loses all on the receiver's cable for a while.
func (p *pair) cut(from, until sim.Time) {
	m := p.world.Machine()
	m.Node(1).At(from, sim.HandlerFunc(func(*sim.Partition) {
		cut := m.CutPort(m.Node(1).Port(0), "the cable is out")
		m.Node(1).At(until, sim.HandlerFunc(func(*sim.Partition) { m.Repair(cut) }))
	}))
}

func near(t *testing.T, what string, got, want sim.Time) {
	t.Helper()
	if math.Abs(float64(got)/float64(want)-1) > 0.03 {
		t.Errorf("%s at %v, want %v", what, got, want)
	}
}

// On cables this long, all else is within the tolerance of near.
const (
	longCable = sim.Millisecond
	oneWay    = 2 * longCable
)

func TestEveryMessageArrivesOnceAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		route := overNetwork()
		route.Credits, route.ReadDepth = rapid.SampledFrom([]int{0, 2, 3, 64}).Draw(t, "credits"), rapid.IntRange(0, 3).Draw(t, "depth")
		local := rapid.Bool().Draw(t, "local")
		if local {
			route = direct.Route{EagerLimit: eagerLimit, SingleCopy: rapid.Bool().Draw(t, "single copy"), RingSlots: func(int64) int { return 4 }}
		}
		p := newPair(t, route, 50*sim.Nanosecond)
		if !local && rapid.Bool().Draw(t, "lossy") {
			p.Resend(direct.VerbsRetries(4, 7))
			from := sim.Time(rapid.IntRange(0, 30).Draw(t, "cut")) * sim.Microsecond
			p.cut(from, from+sim.Time(rapid.IntRange(1, 100).Draw(t, "outage"))*sim.Microsecond)
		}
		var messages []message
		late := rapid.SampledFrom([]sim.Time{0, sim.Millisecond}).Draw(t, "late")
		for range rapid.IntRange(1, 6).Draw(t, "bursts") {
			messages = append(messages, repeat(rapid.SampledFrom([]int{1, 5, 60}).Draw(t, "count"), message{
				size:      rapid.SampledFrom([]int{0, 8, eagerLimit, eagerLimit + 1, 40000}).Draw(t, "size"),
				mode:      rapid.SampledFrom([]host.SendMode{host.Standard, host.Synchronous, host.Paced}).Draw(t, "mode"),
				receiveAt: late,
			})...)
		}
		p.carry(messages)
		if slices.Contains(p.sent, -1) || slices.Contains(p.received, -1) {
			t.Fatalf("failures %v; the sender waits for %v", p.world.Failures(), p.Endpoint(0).Waits())
		}
	})
}

func TestOnlyARendezvousWaitsForItsReceive(t *testing.T) {
	const late = 100 * oneWay
	p := newPair(t, overNetwork(), longCable)
	p.carry([]message{{size: eagerLimit, receiveAt: late}, {size: eagerLimit + 1, receiveAt: late}, {mode: host.Synchronous, receiveAt: late}})
	if p.sent[0] > 10*sim.Microsecond {
		t.Errorf("an eager send took %v", p.sent[0])
	}
	near(t, "the data is read", p.received[1]-late, 2*oneWay)
	near(t, "its sender hears of it", p.sent[1]-late, 3*oneWay)
	near(t, "an empty synchronous send ends", p.sent[2]-late, oneWay)
}

func TestEachRoundTripCarriesAsManyReadsAsTheDepth(t *testing.T) {
	route := overNetwork()
	route.ReadDepth = 4
	p := newPair(t, route, longCable)
	p.carry(repeat(12, message{size: 2 * eagerLimit}))
	for i, at := range p.received {
		near(t, fmt.Sprint("read ", i, " ends"), at, oneWay+sim.Time(1+i/4)*2*oneWay)
	}
}

func TestEachRoundTripCarriesAsManySendsAsThereAreCreditsInABatch(t *testing.T) {
	route := overNetwork()
	route.Credits = 9 // which return 5 at a time
	p := newPair(t, route, longCable)
	p.carry(repeat(14, message{size: 8}))
	near(t, "the last message with a credit arrives", p.received[8], oneWay)
	near(t, "the next", p.received[9], 3*oneWay)
	near(t, "the fifth after it", p.received[13], 3*oneWay)
}

func TestAFullWindowHoldsASendUntilItsMessageIsMatched(t *testing.T) {
	messages := repeat(2*messaging.MaxLead, message{size: 8, mode: host.Paced, receiveAt: -1})
	p := newPair(t, overNetwork(), longCable)
	p.carry(messages)
	held := slices.Index(p.sent, -1)
	if held < 128 || held > messaging.MaxLead || len(p.Endpoint(0).Waits()) != 1 {
		t.Fatalf("the first send to wait is number %d, for %v", held, p.Endpoint(0).Waits())
	}

	// The last that was held must not wait for the others.
	last := held + (len(messages)-1-held)/16*16
	messages[last].tag, messages[last].receiveAt = 1, 0
	p = newPair(t, overNetwork(), longCable)
	p.carry(messages)
	near(t, "a send that is matched out of turn ends", p.sent[last], 2*oneWay)
}

func TestALossCostsARoundTripIfAMessageFollowsAndElseATimeOut(t *testing.T) {
	policy := direct.VerbsRetries(16, 7)
	for name, test := range map[string]struct {
		messages []message
		want     sim.Time
	}{
		"the last": {[]message{{size: 8}}, policy.First + oneWay},
		// Copying the others takes the sender longer than the outage lasts.
		"not the last": {repeat(20, message{size: eagerLimit}), 3 * oneWay},
	} {
		p := newPair(t, overNetwork(), longCable)
		p.Resend(policy)
		p.cut(0, longCable+3*sim.Microsecond)
		p.carry(test.messages)
		near(t, name+" arrives", p.received[0], test.want)
	}
}

func TestAPeerThatStaysUnreachableIsNamedAfterTheLastRetry(t *testing.T) {
	policy := direct.VerbsRetries(10, 3)
	p := newPair(t, overNetwork(), 50*sim.Nanosecond)
	p.Resend(policy)
	p.cut(0, sim.Second)
	p.carry([]message{{size: 8}})
	failures := p.world.Failures()
	if len(failures) != 1 || !strings.Contains(failures[0].Err.Error(), "rank 0 (node0) to rank 1: RETRY_EXC_ERR; the cable is out") {
		t.Fatalf("the failures are %v", failures)
	}
	near(t, "it fails", failures[0].At, 4*policy.First)
}
