package model

import (
	"github.com/simrun/simrun/model/topology"
	"github.com/simrun/simrun/sim"
)

// Cluster describes a machine. Its tags declare the scenario keys under `cluster`.
// Start from a [Preset], which gives every figure a value.
type Cluster struct {
	Preset    string        `yaml:"preset" help:"Gives every other figure a default."`
	CPU       string        `yaml:"cpu" choices:"xeon,epyc,grace" help:"Gives the shape of a node and its costs a default. Without it, a node with several caches in a NUMA domain has the costs of epyc."`
	Nodes     int           `yaml:"nodes" min:"1" max:"2097152" help:"Number of nodes. A graph topology has all its hosts by default."`
	Node      NodeSpec      `yaml:"node" help:"What every node is like."`
	Overrides []Override    `yaml:"overrides" help:"Node keys for some nodes. A list replaces the list; later entries build on earlier ones."`
	Topology  topology.Spec `yaml:"topology" help:"How the switches are cabled and routed."`
	Link      LinkSpec      `yaml:"link" help:"Every cable."`
	Switch    SwitchSpec    `yaml:"switch" help:"Every switch."`
	Costs     Costs         `yaml:"costs" help:"What work costs on a node."`
	Noise     Noise         `yaml:"noise" help:"Seeded disturbance of the ranks. None by default."`
	LogGP     *LogGP        `yaml:"loggp" help:"Replaces the fabric and the costs with the textbook model, in which each rank has its own adapter. The defaults are LogGOPSim's."`
}

// Override replaces the description of some nodes; of two that name a node, the later wins.
type Override struct {
	Nodes    Set `yaml:"nodes" required:"true" help:"The nodes, as in \"3,8-9\"."`
	NodeSpec `yaml:",inline"`
}

// NodeSpec describes a node.
type NodeSpec struct {
	Sockets        int           `yaml:"sockets" min:"1" max:"64" help:"Sockets of the node."`
	CoresPerSocket int           `yaml:"cores_per_socket" min:"1" max:"1024" help:"Cores of each socket."`
	NUMAPerSocket  int           `yaml:"numa_per_socket" min:"1" max:"1024" help:"NUMA domains of each socket, which share its cores equally."`
	CoresPerCache  int           `yaml:"cores_per_cache" max:"1024" help:"Consecutive cores that share a last-level cache. 0 is the whole socket."`
	ShmSize        Bytes         `yaml:"shm_size" help:"Free space for shared-memory segments, or unlimited."`
	Memlock        Bytes         `yaml:"memlock" help:"Memory that each rank may lock, or unlimited."`
	SingleCopy     bool          `yaml:"single_copy" help:"Whether the kernel lets one process read another's memory."`
	BootID         string        `yaml:"boot_id" help:"The kernel's boot id. By default each node has its own."`
	PSM2Version    string        `yaml:"psm2_version" help:"Version of libpsm2, or none if it is not installed."`
	Modules        []string      `yaml:"modules" help:"Kernel modules listed in /sys/module, such as nvidia."`
	Adapters       []AdapterSpec `yaml:"adapters" maxlen:"32" help:"Network adapters."`
}

// Spec returns the description of a node.
func (c *Cluster) Spec(node int) *NodeSpec {
	for i := len(c.Overrides) - 1; i >= 0; i-- {
		if c.Overrides[i].Nodes.Contains(node) {
			return &c.Overrides[i].NodeSpec
		}
	}
	return &c.Node
}

// LinkSpec describes a cable.
type LinkSpec struct {
	Bandwidth Bandwidth  `yaml:"bandwidth" min:"1" help:"Data rate in each direction, after line coding."`
	Latency   sim.Time   `yaml:"latency" help:"Time across one cable."`
	Tiers     []sim.Time `yaml:"tier_latency" help:"Latency of the cables between switches instead, by level of a fat tree from the bottom; for a dragonfly, local then global. The last serves all further tiers."`
	Header    Bytes      `yaml:"header" max:"4096" help:"Bytes that each packet adds on the wire."`
}

// SwitchSpec describes a switch.
type SwitchSpec struct {
	Latency     sim.Time        `yaml:"latency" help:"Time from a packet's head entering to its leaving."`
	Buffer      Bytes           `yaml:"buffer" min:"4096" help:"What each port can hold for each virtual lane, beyond what covers its cable's round trip, or unlimited. A full buffer stops the link that feeds it."`
	Aggregation AggregationSpec `yaml:"aggregation" help:"Reduction in the switches, for the algorithm in_switch. Given any of its keys, tune also weighs that."`
}

// Noise describes random disturbance. Each rank draws from its own stream.
type Noise struct {
	Jitter     Fraction   `yaml:"jitter" max:"1" help:"Each CPU cost is spread evenly within this share of itself."`
	Skew       sim.Time   `yaml:"skew" help:"Each rank arrives at each collective up to this much late."`
	Interrupts Interrupts `yaml:"interrupts" help:"The operating system taking a core away."`
}

// Interrupts describes detours that recur on each core, at a random phase.
type Interrupts struct {
	Every    sim.Time `yaml:"every" help:"Period."`
	Duration sim.Time `yaml:"duration" help:"Length of each; less than the period."`
}
