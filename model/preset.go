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
	c := Cluster{Preset: name, Nodes: 1, Costs: xeonCosts()}
	g := c.generation()
	c.Link = LinkSpec{Bandwidth: g.rate, Latency: 50 * ns, Header: g.header}
	c.Switch = SwitchSpec{Latency: g.switchLatency, Buffer: g.buffer, Aggregation: AggregationSpec{Radix: 64, Latency: 400 * ns}}
	if slices.Contains([]string{"ib-edr", "ib-hdr", "ib-ndr"}, name) {
		c.Switch.Aggregation.Payload = 256
	}
	c.Node = NodeSpec{
		Sockets: 2, CoresPerSocket: 16, NUMAPerSocket: 1,
		ShmSize: Unlimited, Memlock: Unlimited, SingleCopy: true, PSM2Version: "11.2.185",
		Adapters: []AdapterSpec{c.NewAdapter(g.device)},
	}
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

// xeonCosts is a two-socket Xeon Gold node. docs/model.md gives the source of each figure.
func xeonCosts() Costs {
	c := Costs{
		Call: 10 * ns, Reduce: 60, Uncached: 60, UncachedFrom: 32 << 20, Fresh: 150, FreshFrom: 32 << 20, SocketBandwidth: 100e9,
		Probe: 1 * ns, Doorbell: 10 * ns, SDMA: 2000 * ns, LineService: 10 * ns,
		Socket: LocalCosts{
			PathCosts: PathCosts{
				Send: 50 * ns, Receive: 100 * ns, SendPerByte: 98, ReceivePerByte: 99,
				Short: 16, Spill: 11 * ns, Inline: 64, Descriptor: 81 * ns, Rendezvous: 1900 * ns,
			},
			Latency: 41 * ns, Line: 40 * ns, Handover: 55 * ns, Fetch: 58, Contention: 54,
		},
		Cross: LocalCosts{
			PathCosts: PathCosts{
				Send: 110 * ns, Receive: 145 * ns, SendPerByte: 300, ReceivePerByte: 195,
				Short: 16, Spill: 37 * ns, Inline: 64, Descriptor: 330 * ns, Rendezvous: 4100 * ns,
			},
			Latency: 180 * ns, Line: 110 * ns, Handover: 140 * ns, Fetch: 55, Contention: 91,
		},
		Network: NetworkCosts{
			PathCosts: PathCosts{
				Send: 95 * ns, Receive: 80 * ns, SendPerByte: 50, ReceivePerByte: 90,
				Short: 32, Spill: 15 * ns, Inline: 128, Descriptor: 33 * ns, Rendezvous: 1600 * ns,
			},
			FarSend: 600 * ns, FarReceive: 70 * ns, DMA: 250 * ns, DMAPerByte: 130,
		},
	}
	c.Cache, c.NUMA = c.Socket.scaled(25.0/48), c.Socket.scaled(0.9)
	return c
}

// scaled returns the costs between cores whose cache lines take so many times as long.
func (l LocalCosts) scaled(by float64) LocalCosts {
	for _, t := range []*sim.Time{&l.Send, &l.Receive, &l.Spill, &l.Descriptor, &l.Latency, &l.Line, &l.Handover} {
		*t = sim.Time(float64(*t)*by/float64(ns)+0.5) * ns
	}
	return l
}
