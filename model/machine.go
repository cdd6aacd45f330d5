package model

import (
	"sync/atomic"

	"github.com/simrun/simrun/model/topology"
	"github.com/simrun/simrun/sim"
)

// Config is what a run chooses about its machine.
type Config struct {
	Seed uint64
	// Shuffle is [sim.Config.Shuffle].
	Shuffle uint64
	// Split makes each node and link a cell of its own, which is faster, but forbids one to touch
	// another. It changes no result unless something is lost: see [sim.Partition.Alone].
	// Only then do Threads and Lanes count, which are those of [sim.Config]. The first Busy nodes are dealt evenly among the
	// lanes; 0 means all nodes.
	Split                bool
	Threads, Lanes, Busy int
	// Faulty says that links or cores may fail as it runs, so nothing about them is settled ahead of time.
	Faulty bool
	// CopyRate stands in where the cluster's costs give no rate for a copy.
	CopyRate Bandwidth
	// Counters makes every link count its traffic.
	Counters bool
}

// Machine is a cluster running on an event kernel.
type Machine struct {
	Kernel *sim.Kernel

	cluster *Cluster
	costs   Costs
	seed    uint64
	nodes   []Node
	anySolo bool // some node is solo
	faulty  bool
	fabric

	coreFaults map[*Core]*coreFaults
	underWay   []atomic.Int32 // messages by sending node; nil unless activity is tracked
	recorder   *recorder      // nil unless a timeline is kept
}

// New builds the machine. The cluster must not change afterwards.
func New(c *Cluster, config Config) (*Machine, error) {
	shape, err := c.Topology.Build(c.Nodes)
	if err != nil {
		return nil, err
	}
	return newMachine(c, shape, config)
}

func newMachine(c *Cluster, shape topology.Topology, config Config) (*Machine, error) {
	m := &Machine{cluster: c, costs: c.Costs, seed: config.Seed, faulty: config.Faulty, nodes: sim.Table[Node](c.Nodes)}
	if m.costs.Copy == 0 {
		m.costs.Copy = config.CopyRate.PerByte()
	}
	busy := c.Nodes
	if config.Busy > 0 {
		busy = config.Busy
	}
	kernel := sim.Config{Threads: min(config.Threads, busy), Lanes: min(config.Lanes, busy), Deep: c.Nodes, Lookahead: c.Lookahead(), Shuffle: config.Shuffle}
	if config.Split {
		kernel.Cells = c.Nodes + max(shape.Links(), shape.Switches())
	}
	k := sim.New(kernel)
	m.Kernel = k
	sim.Fill(k, m.nodes, func(i int, n *Node) {
		cell := k.Cell(i, min(i*k.Lanes()/busy, k.Lanes()-1))
		*n = Node{machine: m, spec: c.Spec(i), index: int32(i), cell: cell, partition: k.Partition(cell), source: k.Source(i)}
	})
	return m, m.cable(shape, config.Counters)
}

// Lookahead is the least time from one link to the next. Only there does a message
// pass from one cell to another.
func (c *Cluster) Lookahead() sim.Time {
	least := c.Link.Latency
	for _, latency := range c.Link.Tiers {
		least = min(least, latency)
	}
	return least + c.Switch.Latency
}

// Cluster returns the machine's description.
func (m *Machine) Cluster() *Cluster { return m.cluster }

// Node returns the i-th node.
func (m *Machine) Node(i int) *Node { return &m.nodes[i] }

// Node is one computer. Its cores and adapters are all in one cell.
type Node struct {
	machine   *Machine
	partition *sim.Partition
	source    sim.Source
	index     int32
	firstPort PortID
	spec      *NodeSpec
	memory    *memoryUse // made when a core first moves or lends much
	due       sim.Time   // its latest event so far, but for its links' own
	cell      sim.Cell
	solo      bool
	tenant    uint16 // 1 + the only core in use, or severalTenants
}

// Index returns the node's number.
func (n *Node) Index() int { return int(n.index) }

// Name returns the node's host name.
func (n *Node) Name() string { return n.machine.cluster.Topology.HostName(int(n.index)) }

// Spec returns the node's description.
func (n *Node) Spec() *NodeSpec { return n.spec }

// Machine returns the machine that the node is part of.
func (n *Node) Machine() *Machine { return n.machine }

// Partition returns the partition that runs the node's events.
func (n *Node) Partition() *sim.Partition { return n.partition }

// At schedules an event on the node. Only the node's own events may call it.
func (n *Node) At(t sim.Time, h sim.Handler) { n.schedule(t, n.source.Next(), h) }

func (n *Node) schedule(t sim.Time, key sim.Key, h sim.Handler) {
	n.due = max(n.due, t)
	n.partition.Send(n.cell, t, key, h)
}

// Solo says whether one core does all the node's work. If the node also has one port,
// most packets then enter and leave it with no event, and no result changes: with
// nothing else due there, nothing could come between.
func (n *Node) Solo(solo bool) {
	adapters := n.spec.Adapters
	n.solo = solo && !n.machine.Kernel.Serial() && !n.machine.faulty && len(adapters) == 1 && len(adapters[0].Ports) == 1
	n.machine.anySolo = n.machine.anySolo || n.solo
}

// idle reports whether the node is solo and has nothing due.
func (n *Node) idle() bool { return n.solo && n.due < n.partition.Now() }
