package model_test

import (
	"math"
	"slices"
	"testing"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/topology"
	"github.com/simrun/simrun/sim"
)

const mib, gib = 1 << 20, 1 << 30

// probe is a message from one node's first port to another's.
type probe struct {
	model.Message

	from, to int
	bytes    int64
	at       sim.Time
	stream   uint64 // by default its own

	arrived sim.Time
	lost    string
	ends    int
}

func (m *probe) Deliver(p *sim.Partition)            { m.arrived, m.ends = p.Now(), m.ends+1 }
func (m *probe) Drop(_ *sim.Partition, cause string) { m.lost, m.ends = cause, m.ends+1 }
func (m *probe) took() float64                       { return float64(m.arrived - m.at) }

func edr(nodes int, shape topology.Spec) *model.Cluster {
	c, _ := model.Preset("ib-edr")
	c.Nodes, c.Topology = nodes, shape
	return &c
}

type failer interface{ Fatal(args ...any) }

func build(t failer, c *model.Cluster, config model.Config) *model.Machine {
	m, err := model.New(c, config)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func send(m *model.Machine, probes ...*probe) {
	for i, p := range probes {
		from := m.Node(p.from)
		transfer := model.Transfer{From: from.Port(0), To: m.Node(p.to).Port(0), Bytes: p.bytes, Stream: p.stream}
		if p.stream == 0 {
			transfer.Stream = 1<<32 + uint64(i)
		}
		from.Send(&p.Message, p, &transfer, p.at)
	}
}

// run returns how many events the probes took.
func run(t *testing.T, c *model.Cluster, probes ...*probe) int64 {
	t.Helper()
	m := build(t, c, model.Config{})
	send(m, probes...)
	if err := m.Kernel.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	return m.Kernel.Fired()
}

func alone(t *testing.T, c *model.Cluster, to int, bytes int64) float64 {
	t.Helper()
	p := &probe{to: to, bytes: bytes}
	run(t, c, p)
	return p.took()
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.Abs(got/want-1) > tolerance {
		t.Errorf("%s: %.6g, want %.6g within %g%%", what, got, want, 100*tolerance)
	}
}

func TestOneMessageTakesItsLatenciesAndOneSerialisation(t *testing.T) {
	c := edr(8, topology.Spec{Kind: "fat-tree", Down: []int{2, 2, 2}})
	for to, links := range map[int]sim.Time{1: 2, 2: 4, 7: 6} {
		for _, bytes := range []int64{0, 8, 4096, 100_000, 8 * gib} {
			latency := 2*c.Node.Adapters[0].Latency + links*c.Link.Latency + (links-1)*c.Switch.Latency
			wire := float64(bytes+max((bytes+4095)/4096, 1)*int64(c.Link.Header)) * 80
			near(t, "one message", alone(t, c, to, bytes), float64(latency)+wire, 1e-6)
		}
	}
}

func TestMessagesIntoOneNodeShareItsLinkAndFinishTogether(t *testing.T) {
	c := edr(17, topology.Spec{})
	one := alone(t, c, 1, 4*mib)
	for _, n := range []int{2, 5, 16} {
		var probes []*probe
		for from := 1; from <= n; from++ {
			probes = append(probes, &probe{from: from, bytes: 4 * mib})
		}
		run(t, c, probes...)
		for _, p := range probes {
			near(t, "incast", p.took(), float64(n)*one, 0.01)
		}
	}
}

func TestOppositeDirectionsDoNotShare(t *testing.T) {
	c := edr(2, topology.Spec{})
	there := &probe{to: 1, bytes: mib}
	back := &probe{from: 1, bytes: mib}
	run(t, c, there, back)
	near(t, "both ways", max(there.took(), back.took()), alone(t, c, 1, mib), 1e-9)
}

func TestATaperDividesTheRateAcrossTheTop(t *testing.T) {
	for _, up := range []int{8, 4, 2} {
		c := edr(16, topology.Spec{Kind: "fat-tree", Down: []int{8, 2}, Up: []int{up}})
		var probes []*probe
		for from := range 8 {
			probes = append(probes, &probe{from: from, to: from + 8, bytes: 4 * mib})
		}
		run(t, c, probes...)
		for _, p := range probes {
			near(t, "across the top", p.took(), float64(8/up)*alone(t, c, 8, 4*mib), 0.01)
		}
	}
}

func TestASmallMTUCostsItsHeaders(t *testing.T) {
	large, small := edr(2, topology.Spec{}), edr(2, topology.Spec{})
	small.Node.Adapters[0].Ports[0].MTU = 256
	header := float64(large.Link.Header)
	near(t, "MTU 256 against 4096", alone(t, small, 1, 64*mib)/alone(t, large, 1, 64*mib), (1+header/256)/(1+header/4096), 0.001)
}

func TestBesideAHugeFlow(t *testing.T) {
	c := edr(4, topology.Spec{Kind: "fat-tree", Down: []int{2, 2}, Up: []int{1}})
	medium := &probe{to: 2, bytes: mib, at: sim.Millisecond}
	tiny := &probe{to: 2, bytes: 8, at: 2 * sim.Millisecond}
	run(t, c, &probe{to: 2, bytes: gib}, medium, tiny)
	near(t, "1 MiB", medium.took(), 2*alone(t, c, 2, mib), 0.04) // it may go first in each of 16 turns
	const links = 4
	packet := float64(4096+c.Link.Header) * 80
	if delay := tiny.took() - alone(t, c, 2, 8); delay <= 0 || delay > links*packet {
		t.Errorf("8 B is delayed by %v ps; a packet takes %v", delay, packet)
	}
}

func TestATrainOfPacketsGetsOneFlowsShare(t *testing.T) {
	c, long := edr(3, topology.Spec{}), &probe{from: 1, bytes: 4 * mib}
	probes := []*probe{long}
	for range 2048 {
		probes = append(probes, &probe{from: 2, bytes: 4096, stream: 7})
	}
	run(t, c, probes...)
	near(t, "the flow", long.took(), 2*alone(t, c, 1, 4*mib), 0.03)
	near(t, "the train", probes[2048].took(), 3*alone(t, c, 1, 4*mib), 0.03)
}

func TestAPortHasAMessageRate(t *testing.T) {
	c := edr(2, topology.Spec{})
	probes := make([]*probe, 1001)
	for i := range probes {
		probes[i] = &probe{to: 1, bytes: 8}
	}
	run(t, c, probes...)
	near(t, "1000 gaps", probes[1000].took()-probes[0].took(), 1000*float64(c.Node.Adapters[0].MessageGap), 1e-9)
}

func TestPortsShareTheirAdaptersBus(t *testing.T) {
	c := edr(2, topology.Spec{})
	adapter := &c.Node.Adapters[0]
	adapter.Ports = slices.Repeat(adapter.Ports, 2)
	adapter.Bandwidth = c.Link.Bandwidth * 1.25
	m := build(t, c, model.Config{})
	var probes [2]probe
	for i := range probes {
		m.Node(0).Send(&probes[i].Message, &probes[i], &model.Transfer{From: m.Node(0).Port(i), To: m.Node(1).Port(i), Bytes: 16 * mib, Stream: uint64(i)}, 0)
	}
	if err := m.Kernel.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	near(t, "two ports", probes[1].took(), 2/1.25*alone(t, edr(2, topology.Spec{}), 1, 16*mib), 0.01)
}

func TestSizeDoesNotChangeTheNumberOfEvents(t *testing.T) {
	c := edr(4, topology.Spec{Kind: "fat-tree", Down: []int{2, 2}})
	if small, large := run(t, c, &probe{to: 3, bytes: mib}), run(t, c, &probe{to: 3, bytes: 64 * gib}); small != large {
		t.Errorf("%d events for 1 MiB and %d for 64 GiB", small, large)
	}
}

func TestHugeMessagesThatShareOnlyTheirPortTakeFewEvents(t *testing.T) {
	c, probes := edr(3, topology.Spec{}), []*probe{{to: 1, bytes: 64 * gib}, {to: 2, bytes: 64 * gib}}
	if events := run(t, c, probes...); events > 50_000 {
		t.Errorf("%d events for 33 million packets", events)
	}
	for _, p := range probes {
		near(t, "half the port", p.took(), 2*alone(t, c, 1, 64*gib), 0.001)
	}
}
