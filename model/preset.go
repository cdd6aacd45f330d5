package model

import (
	"slices"

	"github.com/simrun/simrun/sim"
)

const ns = sim.Nanosecond

// generation is what tells one preset from another. docs/model.md gives the source
// of each figure.
type generation struct {
	name, device                              string
	rate                                      Bandwidth
	header, mtu, buffer                       Bytes
	layer                                     LinkLayer
	switchLatency, adapterLatency, messageGap sim.Time
}

const (
	infiniBandHeader = 8 + 12 + 4 + 2                // LRH, BTH, ICRC, VCRC
	roceHeader       = 20 + 14 + 20 + 8 + 12 + 4 + 4 // preamble and gap, Ethernet, IPv4, UDP, BTH, ICRC, FCS
)

var generations = [...]generation{
	{"ib-fdr", "mlx4_0", 56.25 * 64 / 66 * Gbps, infiniBandHeader, 4096, 64 << 10, InfiniBand, 200 * ns, 350 * ns, 25 * ns},
	{"ib-edr", "mlx5_0", 100 * Gbps, infiniBandHeader, 4096, 64 << 10, InfiniBand, 90 * ns, 310 * ns, 8500},
	{"ib-hdr", "mlx5_0", 200 * Gbps, infiniBandHeader, 4096, 128 << 10, InfiniBand, 130 * ns, 350 * ns, 8500},
	{"ib-ndr", "mlx5_0", 400 * Gbps, infiniBandHeader, 4096, 256 << 10, InfiniBand, 230 * ns, 440 * ns, 6 * ns},
	{"roce-100", "mlx5_0", 100 * Gbps, roceHeader, 4096, 128 << 10, Ethernet, 540 * ns, 310 * ns, 14 * ns},
	{"opa-100", "hfi1_0", 100 * Gbps, 64, 10240, 128 << 10, InfiniBand, 110 * ns, 300 * ns, 12500},
}

// DefaultPreset is the preset of a cluster that names none.
const DefaultPreset = "ib-edr"

// Presets returns the names of the presets.
func Presets() []string {
	names := make([]string, len(generations))
	for i, g := range generations {
		names[i] = g.name
	}
	return names
}

// Preset returns a one-node cluster in which every figure has that preset's value.
func Preset(name string) (Cluster, bool) {
	if !slices.Contains(Presets(), name) {
		return Cluster{}, false
	}
	c := Cluster{Preset: name, Nodes: 1}
	g := c.generation()
	c.Link = LinkSpec{Bandwidth: g.rate, Latency: 50 * ns, Header: g.header}
	c.Switch = SwitchSpec{Latency: g.switchLatency, Buffer: g.buffer, Aggregation: AggregationSpec{Radix: 64, Latency: 400 * ns}}
	if slices.Contains([]string{"ib-edr", "ib-hdr", "ib-ndr"}, name) {
		c.Switch.Aggregation.Payload = 256
	}
	c.Node = NodeSpec{
		ShmSize: Unlimited, Memlock: Unlimited, SingleCopy: true, PSM2Version: "11.2.185",
		Adapters: []AdapterSpec{c.NewAdapter(g.device)},
	}
	c.UseCPU(processors[0].name)
	return c, true
}

func (c *Cluster) generation() *generation {
	i := slices.Index(Presets(), c.Preset)
	if i < 0 {
		i = slices.Index(Presets(), DefaultPreset)
	}
	return &generations[i]
}

// NewAdapter returns a one-port adapter with the figures of the cluster's preset.
// Without a name, it is the preset's own kind.
func (c *Cluster) NewAdapter(name string) AdapterSpec {
	g := c.generation()
	if name == "" {
		name = g.device
	}
	return AdapterSpec{
		Name: name, Openable: true, Latency: g.adapterLatency, MessageGap: g.messageGap,
		Ports: []PortSpec{c.NewPort(name)},
		Limits: Limits{ // of a ConnectX adapter, as ibv_devinfo shows them
			MaxQP: 1 << 18, MaxQPWR: 1 << 15, MaxSGE: 30, MaxCQ: 1 << 24, MaxCQE: 1<<22 - 1,
			MaxMR: 1 << 24, MaxMRSize: Unlimited, MaxPD: 1 << 24, MaxQPRdAtom: 16,
			MaxSRQ: 1 << 23, MaxSRQWR: 1<<15 - 1, MaxSRQSGE: 31, MaxInlineData: 512, XRC: true,
		},
	}
}

// NewPort returns an active port for the adapter of that name.
func (c *Cluster) NewPort(adapter string) PortSpec {
	g := c.generation()
	port := PortSpec{State: PortActive, MTU: g.mtu, LID: AutoLID, LinkLayer: g.layer}
	kind := AdapterSpec{Name: adapter}
	switch {
	case kind.OmniPath():
		port.MTU, port.LinkLayer = 10240, InfiniBand
	case kind.IWARP():
		port.MTU, port.LinkLayer = 4096, Ethernet
	case adapter != "":
		port.MTU = min(port.MTU, 4096)
	}
	return port
}
