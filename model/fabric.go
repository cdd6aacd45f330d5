package model

import (
	"cmp"
	"slices"
	"sync"

	"github.com/simrun/simrun/model/topology"
	"github.com/simrun/simrun/sim"
)

// fabric is the links of a machine. They are numbered: those between switches as the
// topology has them, then each port's up and down, then each shared bus's out and in.
type fabric struct {
	shape          topology.Topology
	detourer       topology.Detourer // nil unless the shape is one
	adaptive       bool
	ports          []port
	links          []link
	classes        []linkClass
	outputs        []*output // by link
	lookahead      sim.Time
	ethernet       bool     // the switches of the topology are
	busNodes       []int32  // by pair of a bus's links
	oneLane        bool     // routes keep to one virtual lane
	portLinks      int32    // the first port's uplink
	switches       int32    // in the topology; each of networks is one more
	networks       []string // that stand apart from the topology
	switchLane     []uint8
	linkLane       []uint8
	routeAhead     bool // a switch's choice can be made as the message is sent to it
	perPacket      bool // every packet is counted, or may change its virtual lane
	counters       []LinkLoad
	linkFaults     []*linkFaults // by link; nil until one is impaired
	slowing        sync.Mutex    // guards each flow's slowedBy
	unreliable     []bool        // by link: it loses messages, or will
	unreliableCore bool          // some such link is between switches
	ratesVary      bool          // some impairment slows a link, or will
	rerouting      *rerouting    // nil unless some link is avoided
	flows          *sim.Pool[flow]
	trains         *sim.Pool[train]
	credits        *sim.Pool[credit]
	choices        [][]int32 // by lane
}

// place is where a message's head is: at a switch, at a link (from onLink on), or at one of these.
type place int32

const (
	atSender place = -1 - iota
	atUplink
	atBusIn
	atReceiver

	onLink place = 1 << 30
)

func (f *fabric) uplink(p PortID) int32   { return f.portLinks + 2*int32(p) }
func (f *fabric) downlink(p PortID) int32 { return f.portLinks + 2*int32(p) + 1 }

func (m *Machine) cable(shape topology.Topology, counters bool) error {
	c := m.cluster
	ports := 0
	for i := range m.nodes {
		m.nodes[i].firstPort = PortID(ports)
		for a := range m.nodes[i].spec.Adapters {
			ports += len(m.nodes[i].spec.Adapters[a].Ports)
		}
	}
	m.fabric = fabric{
		shape: shape, adaptive: c.Topology.Adaptive(),
		ports: sim.Table[port](ports), links: sim.Table[link](shape.Links() + 2*ports),
		portLinks: int32(shape.Links()), switches: int32(shape.Switches()),
		routeAhead: !m.Kernel.Serial() && !c.Topology.Adaptive() && !m.faulty, switchLane: make([]uint8, shape.Switches()),
		flows: sim.NewPool[flow](m.Kernel), trains: sim.NewPool[train](m.Kernel), credits: sim.NewPool[credit](m.Kernel),
		lookahead: c.Lookahead(), oneLane: c.Topology.OneLane(),
		choices: make([][]int32, m.Kernel.Lanes()),
	}
	m.detourer, _ = shape.(topology.Detourer)
	known := &classifier{buffer: c.Switch.Buffer, ids: map[linkKind]classID{}}
	for sw := range m.switchLane {
		m.switchLane[sw] = noLane
	}
	var inactive []PortID
	for i := range slices.Backward(m.nodes) {
		inactive = m.plugIn(&m.nodes[i], known, inactive)
	}
	m.joinSwitches(known)
	m.classes, m.outputs = known.all, make([]*output, len(m.links))
	m.perPacket = counters || !m.oneLane
	if counters {
		m.counters = make([]LinkLoad, len(m.links))
	}
	for _, id := range inactive {
		info := m.PortInfo(id)
		m.CutPort(id, "port "+info.String()+" is "+string(info.Spec.State))
	}
	return known.check()
}

const noLane = 0xff

// joinSwitches makes the links between switches. Each is on the lane of the nodes
// nearest to it, so that a message changes lanes at most once in a tree.
func (m *Machine) joinSwitches(known *classifier) {
	nearest := slices.Clone(m.switchLane)
	m.linkLane = make([]uint8, m.portLinks)
	var last topology.Link
	var class classID
	for id := range m.portLinks {
		cable := m.shape.Link(id)
		if id == 0 || cable.Tier != last.Tier || cable.BytesPerSecond != last.BytesPerSecond {
			last = cable
			class = known.of(m.kindOf(cable))
		}
		m.links[id] = link{to: place(cable.To), class: class}

		end := cable.From // switches are numbered from those with nodes upward
		if m.switchLane[end] == noLane {
			end = min(end, cable.To)
		}
		m.linkLane[id] = nearest[end] % uint8(m.Kernel.Lanes())
		if nearest[cable.To] == noLane {
			nearest[cable.To] = nearest[cable.From]
		}
	}
	for sw, lane := range m.switchLane {
		if lane == noLane {
			m.switchLane[sw] = uint8(sw % m.Kernel.Lanes())
		}
	}
}

// kindOf describes a link between switches.
func (m *Machine) kindOf(cable topology.Link) linkKind {
	c := m.cluster
	latency := c.Link.Latency
	if tiers := c.Link.Tiers; len(tiers) > 0 {
		latency = tiers[min(max(int(cable.Tier), 1), len(tiers))-1]
	}
	rate := cmp.Or(Bandwidth(cable.BytesPerSecond), c.Link.Bandwidth)
	return linkKind{perByte: rate.PerByte(), latency: latency + c.Switch.Latency, pauses: m.ethernet}
}

// plugIn makes a node's ports and their links, and appends those ports that are not active.
func (m *Machine) plugIn(node *Node, known *classifier, inactive []PortID) []PortID {
	c, id := m.cluster, node.firstPort
	for a := range node.spec.Adapters {
		adapter := &node.spec.Adapters[a]
		busTime := adapter.Bandwidth.PerByte()
		inward := atReceiver
		bus := int32(0)
		if busTime > 0 && len(adapter.Ports) > 1 {
			class := known.of(linkKind{perByte: busTime})
			busTime, inward, bus = 0, atBusIn, int32(len(m.links))
			m.links = append(m.links, link{class: class, to: atUplink}, link{class: class, to: atReceiver})
			m.busNodes = append(m.busNodes, node.index)
		}
		for p := range adapter.Ports {
			spec := &adapter.Ports[p]
			at := m.attach(node, int(id-node.firstPort), spec)
			m.ports[id] = port{sw: at.Switch, address: at.Address, cell: node.cell, node: node.index, mtu: int32(spec.MTU), bus: bus}
			if at.Switch < m.switches {
				m.switchLane[at.Switch] = uint8(node.partition.Lane())
				m.ethernet = spec.LinkLayer == Ethernet
			}
			down := linkKind{
				perByte: max(m.cableRate(spec, at).PerByte(), busTime), latency: c.Link.Latency + adapter.Latency,
				gap: adapter.MessageGap, pauses: spec.LinkLayer == Ethernet,
			}
			up := down
			up.latency += c.Switch.Latency
			m.links[m.uplink(id)] = link{class: known.of(up), to: place(at.Switch)}
			m.links[m.downlink(id)] = link{class: known.of(down), to: inward}
			if spec.State != PortActive {
				inactive = append(inactive, id)
			}
			id++
		}
	}
	return inactive
}

func (m *Machine) attach(node *Node, ordinal int, spec *PortSpec) topology.Attachment {
	if spec.Network == "" {
		return m.shape.Attach(int(node.index), ordinal)
	}
	network := slices.Index(m.networks, spec.Network)
	if network < 0 {
		network = len(m.networks)
		m.networks = append(m.networks, spec.Network)
	}
	return topology.Attachment{Switch: m.switches + int32(network), Port: int32(node.Port(ordinal)) + 1}
}

func (m *Machine) cableRate(spec *PortSpec, at topology.Attachment) Bandwidth {
	return cmp.Or(spec.Bandwidth, Bandwidth(at.BytesPerSecond), m.cluster.Link.Bandwidth)
}
