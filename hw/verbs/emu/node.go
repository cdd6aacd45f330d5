package emu

import (
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// node is the adapters of one computer. Only its own events change it; other nodes read
// no more than the names and specifications of its devices and ports.
type node struct {
	*model.Node
	fabric   *Fabric
	devices  []*device
	lag      sim.Time
	requests *sim.Stock[request]
	packets  *sim.Stock[packet]
	counters Counters
	spans    []verbs.SGE // of the receive in hand
	copier
}

// node returns a node's adapters, which whoever first needs them makes.
func (f *Fabric) node(of *model.Node) *node {
	slot := &f.nodes[of.Index()]
	if slot.Load() == nil {
		slot.CompareAndSwap(nil, f.newNode(of))
	}
	return slot.Load()
}

func (f *Fabric) newNode(of *model.Node) *node {
	lane := of.Partition().Lane()
	n := &node{Node: of, fabric: f, lag: f.machine.Lag(), requests: f.requests.Stock(lane), packets: f.packets.Stock(lane)}
	for a := range of.Spec().Adapters {
		spec, first := &of.Spec().Adapters[a], of.AdapterPort(a, 1)
		// Numbers differ between devices, so that a program which mixes them up fails.
		d := &device{node: n, spec: spec, guid: guidOf(first), iwarp: spec.IWARP(), firstQPN: 0x40 + uint32(first)*0x51%0x1000}
		d.keys.firstByte = uint8(d.firstQPN)
		d.lastSRQN = d.firstQPN << 4
		d.domains = map[string]*xrcDomain{}
		for i := range spec.Ports {
			d.ports = append(d.ports, &port{
				id: first + model.PortID(i), number: i + 1, device: d, spec: &spec.Ports[i], state: portState(spec.Ports[i].State),
			})
		}
		n.devices = append(n.devices, d)
	}
	return n
}

// eachNode yields the nodes whose adapters have been made.
func (f *Fabric) eachNode(yield func(*node) bool) {
	for i := range f.nodes {
		if n := f.nodes[i].Load(); n != nil && !yield(n) {
			return
		}
	}
}

func (f *Fabric) port(id model.PortID) *port {
	info := f.machine.PortInfo(id)
	for _, d := range f.node(info.Node).devices {
		if d.spec == info.Adapter {
			return d.ports[info.Number-1]
		}
	}
	panic("a port is on none of its node's adapters")
}

func (n *node) now() sim.Time { return n.Partition().Now() }
