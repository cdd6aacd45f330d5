// Package direct is a tagged endpoint straight on the model, with no device between.
// It sends the messages and charges the work that the runtime's transports would,
// in a few hundred bytes a rank.
package direct

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/match"
	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/sim"
)

// Route is how one rank's messages reach another. Many pairs may share one.
type Route struct {
	// Rails is empty between ranks that share memory. Messages take the first.
	Rails []Rail
	// EagerLimit is the largest message that goes without a rendezvous.
	EagerLimit int64
	// RendezvousThreshold is the size below which a larger one goes in fragments, if it is [host.Blocking].
	RendezvousThreshold int64
	// StripeFrom is the size above which a rendezvous is spread over all rails.
	StripeFrom int64
	// Credits is how many eager messages may be on their way before the peer takes any in. 0 is no limit.
	Credits int
	// ReadDepth is how many reads each rail has in flight. 0 is no limit.
	ReadDepth int
	// SingleCopy lets a rendezvous in shared memory read the sender's buffer.
	SingleCopy bool
	// RingSlots, if set, returns how many messages of a size fit in shared memory on their way to one peer.
	RingSlots func(size int64) int
	// SDMA marks Omni-Path rails: the core writes a small eager message to the
	// adapter (PIO), and has the driver fetch one above [PIOLimit].
	SDMA bool
}

// PIOLimit is libpsm2's threshold for sends that do not block.
const PIOLimit = 16384

// Rail is a pair of ports, each counted from 0 across its node's adapters.
type Rail struct {
	From, To int
	// MTU lowers the packet size below that of both ports, unless it is 0.
	MTU int
	// Rate, in Mb/s, gives the rail its share of a striped message.
	Rate int64
}

// Router finds the route between two different ranks. It is called for each
// message, from several threads. The way back has the same rails, reversed.
type Router interface {
	Route(from, to int) *Route
}

// Network is the endpoints of one job.
type Network struct {
	// Arrived, if set, is told of each message that a rank takes in, and whether a receive awaited it.
	Arrived func(rank, from int, size int64, expected bool)

	world     *emu.World
	router    Router
	endpoints []Endpoint
	lanes     []lane
	resender  *resender // nil unless messages may be lost
}

// lane is what the endpoints of one of the kernel's lanes share.
type lane struct {
	*Network

	envelopes *sim.Stock[envelope]
	entries   *sim.Stock[entry]
	transfers *sim.Stock[transfer]
	reads     map[uint64]reads // by stream
	sequencer *sequencer       // nil unless routes are adaptive
	// These are nil unless messages may be lost.
	streams  map[uint64]*stream
	attempts *sim.Stock[attempt]
	acks     *sim.Stock[ack]
}

// NewNetwork gives every rank of the world an endpoint.
func NewNetwork(w *emu.World, r Router) *Network {
	k := w.Machine().Kernel
	n := &Network{world: w, router: r, endpoints: sim.Table[Endpoint](w.Size())}
	envelopes := sim.NewPool[envelope](k)
	entries := sim.NewPool[entry](k)
	transfers := sim.NewPool[transfer](k)
	lanes := make([]lane, k.Lanes())
	n.lanes = lanes
	for i := range lanes {
		lanes[i] = lane{
			Network: n, envelopes: envelopes.Stock(i), entries: entries.Stock(i), transfers: transfers.Stock(i),
			reads: map[uint64]reads{},
		}
		if w.Machine().Cluster().Topology.Adaptive() {
			lanes[i].sequencer = new(sequencer)
		}
	}
	ranksOn := make([]int32, w.Machine().Cluster().Nodes)
	for rank := range n.endpoints {
		ranksOn[w.NodeIndex(rank)]++
	}
	for node, ranks := range ranksOn {
		if ranks > 0 {
			w.Machine().Node(node).Solo(ranks == 1) // whatever an earlier world on the machine said
		}
	}
	sim.Fill(k, n.endpoints, func(rank int, e *Endpoint) {
		e.lane = &lanes[w.Node(rank).Partition().Lane()]
		e.host = w.Host(rank)
		e.rank = int32(rank)
	})
	return n
}

// Endpoint returns a rank's endpoint.
func (n *Network) Endpoint(rank int) *Endpoint { return &n.endpoints[rank] }

// entry is a posted receive, an unexpected message, an unfinished send or a completion.
type entry = match.Entry[request]

type request struct {
	id       host.RequestID
	buf      host.Buffer
	size     int64     // of the message
	transfer *transfer // of an unexpected message
}

// transfer is what a message needs beyond its envelope: a copy of its payload, or
// the state of its rendezvous.
type transfer struct {
	payload []byte
	receipt messaging.Receipt
	credits uint16 // if not 0, it returns those up to this number
	missing int64  // bytes of an eager message whose fragments are still to come

	rendezvous bool
	data       host.Buffer // the sender's
	send       *entry
	receive    *entry
	parts      int // still to come
}
