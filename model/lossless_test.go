package model_test

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/topology"
	"github.com/simrun/simrun/sim"
)

const us = sim.Microsecond

// drawCluster returns 24 nodes of any shape and generation, some of them on slower cables.
func drawCluster(t *rapid.T) *model.Cluster {
	c, _ := model.Preset(rapid.SampledFrom(model.Presets()).Draw(t, "preset"))
	c.Topology = rapid.SampledFrom(shapes()).Draw(t, "shape")
	c.Nodes = 24
	c.Switch.Buffer = rapid.SampledFrom([]model.Bytes{c.Switch.Buffer, 4096, 32 << 10}).Draw(t, "buffer")
	for _, node := range rapid.SliceOfN(rapid.IntRange(0, 23), 0, 6).Draw(t, "slow nodes") {
		spec := c.Node
		spec.Adapters = []model.AdapterSpec{c.NewAdapter("")}
		spec.Adapters[0].Ports[0].Bandwidth = c.Link.Bandwidth / model.Bandwidth(rapid.IntRange(2, 5).Draw(t, "slower by"))
		c.Overrides = append(c.Overrides, model.Override{Nodes: model.Set{{First: node, Last: node}}, NodeSpec: spec})
	}
	return &c
}

// drawTraffic returns messages in the order of their times, with one stream for each pair of nodes.
func drawTraffic(t *rapid.T, sizes ...int64) []probe {
	senders := rapid.SampledFrom([]int{2, 24}).Draw(t, "senders")
	apart := rapid.SampledFrom([]sim.Time{us / 100, us / 10}).Draw(t, "apart")
	traffic := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) probe {
		p := probe{
			from: rapid.IntRange(0, senders-1).Draw(t, "from"), to: 5 * rapid.IntRange(0, 4).Draw(t, "to"),
			bytes: rapid.SampledFrom(sizes).Draw(t, "bytes"), at: sim.Time(rapid.IntRange(0, 300).Draw(t, "at")) * apart,
		}
		p.stream = uint64(1 + 24*p.from + p.to)
		return p
	}), 8, 150).Draw(t, "traffic")
	slices.SortStableFunc(traffic, func(a, b probe) int { return cmp.Compare(a.at, b.at) })
	return traffic
}

// carry runs a copy of the traffic, and checks that each message ends once.
func carry(t *rapid.T, m *model.Machine, traffic []probe) []*probe {
	probes := make([]*probe, len(traffic))
	for i := range traffic {
		probes[i] = new(traffic[i])
	}
	send(m, probes...)
	if err := m.Kernel.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, p := range probes {
		if p.ends != 1 {
			t.Fatalf("%d bytes from %d to %d ended %d times", p.bytes, p.from, p.to, p.ends)
		}
	}
	return probes
}

func TestRandomTrafficArrivesInOrderOnAnyPartitioning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, traffic := drawCluster(t), drawTraffic(t, 0, 8, 4096, 5000, 70_000, 300_000)
		c.Topology.Routing = rapid.SampledFrom([]string{"static", "adaptive"}).Draw(t, "routing")
		whole := carry(t, build(t, c, model.Config{}), traffic)
		split := carry(t, build(t, c, model.Config{Split: true, Threads: 2, Lanes: 4}), traffic)
		latest := map[uint64]sim.Time{}
		for i, p := range whole {
			if p.arrived != split[i].arrived || p.lost != "" {
				t.Fatalf("one cell gives %v and many give %v; %s", p.arrived, split[i].arrived, p.lost)
			}
			if p.arrived < latest[p.stream] && !c.Topology.Adaptive() {
				t.Fatalf("%d bytes sent at %v came at %v; the one before at %v", p.bytes, p.at, p.arrived, latest[p.stream])
			}
			latest[p.stream] = p.arrived
		}
	})
}

// spell is an impairment of a link for a stretch of time.
type spell struct {
	model.Impairment

	link        model.LinkID
	from, until sim.Time
}

func (s *spell) inflict(m *model.Machine, key sim.Key) {
	m.Foresee(&s.Impairment)
	m.Kernel.Background(s.from, 2*key, sim.HandlerFunc(func(*sim.Partition) { m.Impair(&s.Impairment, []model.LinkID{s.link}) }))
	m.Kernel.Background(s.until, 2*key+1, sim.HandlerFunc(func(*sim.Partition) { m.Repair(&s.Impairment) }))
}

// drawSpells afflicts links that the traffic takes.
func drawSpells(t *rapid.T, m *model.Machine, traffic []probe, kinds []model.Impairment) []*spell {
	spells := make([]*spell, rapid.IntRange(0, 6).Draw(t, "faults"))
	for i := range spells {
		s := &spell{Impairment: rapid.SampledFrom(kinds).Draw(t, "fault"), from: sim.Time(rapid.IntRange(0, 200).Draw(t, "from")) * us}
		s.link = rapid.SampledFrom(pathOf(m, &traffic[rapid.IntRange(0, len(traffic)-1).Draw(t, "beneath")])).Draw(t, "link")
		s.until = s.from + sim.Time(rapid.IntRange(1, 1000).Draw(t, "for"))*us
		s.inflict(m, sim.Key(i))
		spells[i] = s
	}
	return spells
}

func pathOf(m *model.Machine, p *probe) []model.LinkID {
	return m.Path(m.Node(p.from).Port(0), m.Node(p.to).Port(0))
}

// capacity returns the bytes that can cross all of some links in a stretch of time.
func capacity(m *model.Machine, spells []*spell, links []model.LinkID, from, until sim.Time) (bytes float64) {
	healthy := map[model.LinkID]model.Bandwidth{}
	for port := range model.PortID(m.Ports()) {
		for _, id := range m.PortCable(port).Links {
			healthy[id] = m.PortInfo(port).Bandwidth
		}
	}
	changes := []sim.Time{from, until}
	for _, s := range spells {
		changes = append(changes, min(max(s.from, from), until), min(max(s.until, from), until))
	}
	slices.Sort(changes)
	for i, at := range changes[:len(changes)-1] {
		least := m.Cluster().Link.Bandwidth
		for _, id := range links {
			rate, free := cmp.Or(healthy[id], m.Cluster().Link.Bandwidth), 1.0
			for _, s := range spells {
				if s.link == id && s.from <= at && at < s.until {
					rate = min(rate, cmp.Or(s.Bandwidth, rate))
					free *= float64(1 - s.Load)
				}
			}
			least = min(least, rate*model.Bandwidth(free))
		}
		bytes += float64(least) * float64(changes[i+1]-at) / float64(sim.Second)
	}
	return bytes
}

func TestNoTransferBeatsItsPathOrACut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, traffic := drawCluster(t), drawTraffic(t, 8, 4096, 70_000, 4*mib)
		traffic = traffic[:min(len(traffic), 12)]
		m := build(t, c, model.Config{Counters: true})
		spells := drawSpells(t, m, traffic, []model.Impairment{{Bandwidth: model.Gbps}, {Bandwidth: 20 * model.Gbps}, {Load: 0.9}})
		// When a rate changes, a link ends the train in hand, and each buffer on the way may be full.
		var train, buffer float64
		if len(spells) > 0 {
			train = float64(len(spells)) * float64(c.Switch.Buffer+32<<10) / 2
			buffer = 2 * float64(c.Switch.Buffer+32<<10)
		}
		onLink := map[model.LinkID][]*probe{}
		for _, p := range carry(t, m, traffic) {
			path := pathOf(m, p)
			if most := capacity(m, spells, path, p.at, p.arrived); float64(p.bytes) > most+train+buffer*float64(len(path)-1) {
				t.Fatalf("%d bytes took from %v to %v, in which their path carries %.0f", p.bytes, p.at, p.arrived, most)
			}
			for _, id := range path {
				onLink[id] = append(onLink[id], p)
			}
		}
		for id, probes := range onLink {
			var bytes, wire int64
			var last sim.Time
			for _, p := range slices.Backward(probes) {
				mtu := int64(c.Node.Adapters[0].Ports[0].MTU)
				wire = wire + p.bytes + (p.bytes+mtu-1)/mtu*int64(c.Link.Header)
				bytes += p.bytes
				last = max(last, p.arrived)
				if most := capacity(m, spells, []model.LinkID{id}, p.at, last); float64(bytes) > most+train {
					t.Fatalf("%d bytes crossed link %d from %v to %v, in which it carries %.0f", bytes, id, p.at, last, most)
				}
			}
			if load := m.Loads()[id]; load.Bytes != wire || load.Messages != int64(len(probes)) || load.Dropped > 0 {
				t.Fatalf("%d messages of %d bytes took a link that counts %+v", len(probes), wire, load)
			}
		}
	})
}

func TestLossesEndEachMessageOnceAndLeakNoCredit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, traffic := drawCluster(t), drawTraffic(t, 8, 4096, 70_000, 300_000)
		m := build(t, c, model.Config{})
		drawSpells(t, m, traffic, []model.Impairment{{Down: true, Cause: "down"}, {Loss: 0.3, Cause: "loss"}})
		late := traffic[0]
		late.bytes, late.at = mib, sim.Second
		after := carry(t, m, append(traffic, late))
		fresh := carry(t, build(t, c, model.Config{}), []probe{late})
		if got := after[len(traffic)]; got.arrived != fresh[0].arrived {
			t.Fatalf("a message takes %v ps after the faults, and %v on a new machine", got.took(), fresh[0].took())
		}
	})
}

func TestLinksThatAreSlowOneAfterTheOtherBothHoldAMessage(t *testing.T) {
	for _, order := range [][2]int{{0, 1}, {1, 0}} {
		m, p := build(t, edr(2, topology.Spec{}), model.Config{}), &probe{to: 1, bytes: 64 * mib}
		path := pathOf(m, p)
		(&spell{model.Impairment{Bandwidth: model.Gbps}, path[order[0]], 0, 6000 * us}).inflict(m, 0)
		(&spell{model.Impairment{Bandwidth: model.Gbps}, path[order[1]], 6000 * us, sim.Second}).inflict(m, 1)
		send(m, p)
		if err := m.Kernel.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
		near(t, "at 1 Gb/s throughout", p.took(), float64(model.Gbps.PerByte().Of(64*mib/4096*(4096+26))), 0.002)
	}
}

// The victim shares only an uplink, with one of seven senders to another node.
func TestAnIncastHoldsABystanderToItsPace(t *testing.T) {
	victim := func(preset string, buffer model.Bytes, pieces int64) float64 {
		c, _ := model.Preset(preset)
		c.Nodes, c.Topology = 16, topology.Spec{Kind: "fat-tree", Down: []int{8, 2}, Up: []int{1}}
		c.Switch.Buffer = cmp.Or(buffer, c.Switch.Buffer)
		probes := []*probe{{from: 1, to: 9, bytes: 8 * mib}}
		for _, from := range []int{0, 10, 11, 12, 13, 14, 15} {
			for range pieces {
				probes = append(probes, &probe{from: from, to: 8, bytes: 16 * mib / pieces, stream: uint64(1 + from)})
			}
		}
		run(t, &c, probes...)
		return probes[0].took() / alone(t, &c, 9, 8*mib)
	}
	near(t, "with credits", victim("ib-edr", 0, 1), 7, 0.1)
	near(t, "with pauses", victim("roce-100", 0, 1), 7, 0.1)
	near(t, "beside lone packets", victim("ib-edr", 0, 4096), 7, 0.1)
	near(t, "with unlimited buffers", victim("ib-edr", model.Unlimited, 1), 2, 0.05)
}
