package model

import (
	"math"
	"slices"

	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/sim"
)

// processor is a preset for a node. docs/model.md gives the source of each figure.
type processor struct {
	name                        string
	sockets, cores, numa, cache int
	costs                       func() Costs
}

var processors = [...]processor{
	{"xeon", 2, 16, 1, 0, xeonCosts},
	{"epyc", 2, 64, 4, 8, epycCosts},
	{"grace", 4, 72, 1, 0, graceCosts},
}

// CPUs returns the names of the presets for a node.
func CPUs() []string {
	names := make([]string, len(processors))
	for i, p := range processors {
		names[i] = p.name
	}
	return names
}

// UseCPU gives the cluster the shape and the costs of one of the [CPUs].
func (c *Cluster) UseCPU(name string) {
	p, n := &processors[slices.Index(CPUs(), name)], &c.Node
	n.Sockets = p.sockets
	n.CoresPerSocket = p.cores
	n.NUMAPerSocket = p.numa
	n.CoresPerCache = p.cache
	c.CPU, c.Costs = name, p.costs()
}

// InferCPU takes the costs of a processor made of chiplets if the node has the shape of one,
// which is several last-level caches in a NUMA domain.
func (c *Cluster) InferCPU() {
	if c.Node.CoresSharing(ladder.Cache) < c.Node.CoresSharing(ladder.NUMA) {
		c.CPU, c.Costs = "epyc", epycCosts()
	}
}

// Half a round trip on one cache line, in nanoseconds, on a Xeon Gold 6242 and an EPYC 7742.
const (
	xeonSocket, xeonCross = 48.0, 141.0

	epycCache, epycNUMA, epycSocket, epycCross = 25.0, 110.0, 132.0, 267.0
)

func xeonCosts() Costs {
	c := Costs{
		Call: 10 * ns, Round: 80 * ns, Step: 15 * ns, ContentionFrom: 6 << 10, CacheSaving: 0.6, PrivateCache: 1 << 20,
		Reduce: 60, Uncached: 60, UncachedFrom: 32 << 20, Fresh: 150, FreshFrom: 32 << 20, TrimmedFrom: 2 << 20,
		SocketBandwidth: 100e9, MemoryBandwidth: 100e9, CachePerCore: 2432 << 10,
		Probe: 1 * ns, Doorbell: 10 * ns, SDMA: 2000 * ns, LineService: 2 * ns, LineGap: 24 * ns, WriteBack: true,
		Socket: LocalCosts{
			PathCosts: PathCosts{
				Send: 50 * ns, Receive: 100 * ns, SendPerByte: 98, ReceivePerByte: 99,
				Short: 16, Spill: 11 * ns, Inline: 64, Descriptor: 81 * ns, Rendezvous: 1900 * ns,
			},
			Latency: 41 * ns, Line: xeonSocket * ns, Handover: 55 * ns, Fetch: 58, Contention: 54,
		},
		Cross: LocalCosts{
			PathCosts: PathCosts{
				Send: 110 * ns, Receive: 145 * ns, SendPerByte: 300, ReceivePerByte: 195,
				Short: 16, Spill: 37 * ns, Inline: 64, Descriptor: 330 * ns, Rendezvous: 4100 * ns,
			},
			Latency: 180 * ns, Line: xeonCross * ns, Handover: 140 * ns, Fetch: 55, Contention: 91,
		},
		Network: NetworkCosts{
			PathCosts: PathCosts{
				Send: 95 * ns, Receive: 80 * ns, SendPerByte: 50, ReceivePerByte: 90,
				Short: 32, Spill: 15 * ns, Inline: 128, Descriptor: 33 * ns, Rendezvous: 1600 * ns,
			},
			FarSend: 600 * ns, FarReceive: 70 * ns, DMA: 250 * ns, DMAPerByte: 130,
		},
	}
	c.Cache, c.NUMA = c.Socket.scaled(epycCache/xeonSocket), c.Socket.scaled(0.9)
	return c
}

func epycCosts() Costs {
	c := xeonCosts()
	c.NUMA = c.Socket.scaled(epycNUMA / xeonSocket)
	c.Socket = c.Socket.scaled(epycSocket / xeonSocket)
	c.Cross = c.Cross.scaled(epycCross / xeonCross)
	c.SocketBandwidth, c.MemoryBandwidth, c.CachePerCore = 1000e9, 110e9, 4608<<10
	c.LineService, c.WriteBack = 10*ns, false
	return c
}

func graceCosts() Costs {
	c := xeonCosts()
	c.SocketBandwidth, c.MemoryBandwidth, c.CachePerCore = 1200e9, 330e9, 2645<<10
	c.Reduce, c.WriteBack = 28, false
	c.Socket.Latency = 57 * ns
	c.Socket.Line = 125 * ns
	c.Socket.ReceivePerByte = 59
	c.Socket.Fetch = 30
	c.Cross = c.Cross.scaled(3.4)
	c.Cross.Latency, c.Cross.Line = 225*ns, 850*ns
	return c
}

// scaled returns the costs between cores whose cache lines take so many times as long.
func (l LocalCosts) scaled(by float64) LocalCosts {
	for _, t := range []*sim.Time{&l.Send, &l.Receive, &l.Spill, &l.Descriptor, &l.Latency, &l.Line, &l.Handover} {
		*t = sim.Time(math.Round(float64(*t)*by/float64(ns))) * ns
	}
	return l
}
