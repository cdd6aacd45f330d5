package model

import (
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/sim"
)

// Costs is what work costs on a node. None of it depends on the algorithm.
type Costs struct {
	Call            sim.Time  `yaml:"call" help:"Entering one operation of the library."`
	Round           sim.Time  `yaml:"round" help:"Ending a collective's wait for the messages of one round, and working out the next."`
	Step            sim.Time  `yaml:"step" help:"Beginning one copy or reduction, however short."`
	Copy            PerByte   `yaml:"copy" help:"Copying a byte within a rank. 0 takes the parameter shm.bandwidth."`
	Reduce          PerByte   `yaml:"reduce" help:"Reducing a byte."`
	CacheSaving     Fraction  `yaml:"cache_saving" max:"0.99" help:"The share of copy and reduce that is saved where an operation's buffers fit the core's own cache."`
	PrivateCache    Bytes     `yaml:"private_cache" min:"1" help:"The size of that cache."`
	Uncached        PerByte   `yaml:"uncached" help:"What a byte of a copy or reduction costs more if the caches cannot hold it."`
	UncachedFrom    Bytes     `yaml:"uncached_from" help:"Size from which they cannot."`
	Fresh           PerByte   `yaml:"fresh" help:"Faulting in a byte of a large temporary buffer."`
	FreshFrom       Bytes     `yaml:"fresh_from" help:"Size from which a temporary buffer is mapped anew for each call."`
	TrimmedFrom     Bytes     `yaml:"trimmed_from" help:"The same for the sum of a reduction's temporary buffers, if it has several."`
	ContentionFrom  Bytes     `yaml:"contention_from" help:"The first bytes of a single copy, which other readers do not slow, as they start one after another."`
	SocketBandwidth Bandwidth `yaml:"socket_bandwidth" help:"What the cores of a socket can copy and reduce together. 0 is no limit."`
	MemoryBandwidth Bandwidth `yaml:"memory_bandwidth" help:"The same, if it is less, for bytes that come from memory or from another last-level cache."`
	CachePerCore    Bytes     `yaml:"cache_per_core" min:"1" help:"A core's share of the caches. Where the buffers of an operation outgrow it, their bytes come from memory."`
	Probe           sim.Time  `yaml:"probe" min:"1" help:"One look at a flag or queue that has not changed."`
	Doorbell        sim.Time  `yaml:"doorbell" help:"Handing one request to an adapter."`
	SDMA            sim.Time  `yaml:"sdma" help:"The system call by which an Omni-Path adapter fetches an eager message above 16 KiB, in place of the sender's copy."`
	LineService     sim.Time  `yaml:"line_service" help:"How long one reader holds up the next reader of a cache line."`
	LineGap         sim.Time  `yaml:"line_gap" help:"The least that each further flag costs a core that reads several, whose misses overlap."`
	Mapped          bool      `yaml:"mapped" help:"Whether ranks keep each other's buffers mapped, as by XPMEM, so that a collective in shared memory pays no rendezvous for a single copy."`
	WriteBack       bool      `yaml:"write_back" help:"Whether data that another socket reads leaves the writer's, so that readers there pay the cross costs too."`

	Cache   LocalCosts   `yaml:"cache" help:"Between cores that share a last-level cache, if a socket has several."`
	NUMA    LocalCosts   `yaml:"numa" help:"Between other cores of one NUMA domain, if a socket has several."`
	Socket  LocalCosts   `yaml:"socket" help:"Between other cores of one socket."`
	Cross   LocalCosts   `yaml:"cross" help:"Between sockets of one node."`
	Network NetworkCosts `yaml:"network" help:"Between nodes."`
}

// PathCosts is the CPU time of messages to a peer at some distance.
type PathCosts struct {
	Send           sim.Time `yaml:"send" help:"Posting a message."`
	Receive        sim.Time `yaml:"receive" help:"Taking in a message."`
	SendPerByte    PerByte  `yaml:"send_per_byte" help:"The sender's copy of an eager byte."`
	ReceivePerByte PerByte  `yaml:"receive_per_byte" help:"The receiver's copy of an eager byte."`
	Short          Bytes    `yaml:"short" help:"Largest message that shares a cache line with its header."`
	Spill          sim.Time `yaml:"spill" help:"What a larger eager message costs each end more."`
	Inline         Bytes    `yaml:"inline" help:"Largest message that travels inside its descriptor."`
	Descriptor     sim.Time `yaml:"descriptor" help:"What a larger eager message costs its sender more."`
	Rendezvous     sim.Time `yaml:"rendezvous" help:"The receiver's set-up of a rendezvous."`
}

// LocalCosts adds what only shared memory has.
type LocalCosts struct {
	PathCosts `yaml:",inline"`

	Latency    sim.Time `yaml:"latency" help:"From a store until the other core can see it."`
	Line       sim.Time `yaml:"line" help:"Pulling a cache line from the other core."`
	Handover   sim.Time `yaml:"handover" help:"Writing to a rank's queue that a core this far away wrote last."`
	Fetch      PerByte  `yaml:"fetch" help:"A single-copy byte."`
	Contention PerByte  `yaml:"contention" help:"What it costs more for each other rank that reads the same process meanwhile."`
}

// NetworkCosts adds the delays of an adapter that keep no core busy.
type NetworkCosts struct {
	PathCosts `yaml:",inline"`

	FarSend    sim.Time `yaml:"far_send" help:"Delay of a request from another socket than the adapter's."`
	FarReceive sim.Time `yaml:"far_receive" help:"What taking in a message costs more on such a socket."`
	DMA        sim.Time `yaml:"dma" help:"The adapter's trip to memory for a message that is not inline."`
	DMAPerByte PerByte  `yaml:"dma_per_byte" help:"Delay of each byte of its first 8 KiB on the host buses. It does not lower the rate."`
}

// LeastOverheads returns the CPU time below which no message is sent, and none taken in:
// one that must cross the network, or any.
func (c *Cluster) LeastOverheads(remote bool) (send, receive sim.Time) {
	send, receive = c.Costs.Network.Send, c.Costs.Network.Receive
	for d := ladder.Cache; d <= ladder.Node && !remote; d++ {
		if d >= ladder.Socket || c.Has(d) {
			send = min(send, c.Costs.path(d).Send)
			receive = min(receive, c.Costs.path(d).Receive)
		}
	}
	return send, receive
}
