package model

import (
	"strings"

	"github.com/simrun/simrun/sim"
)

// AdapterSpec describes a network adapter. Start from [Cluster.NewAdapter].
type AdapterSpec struct {
	Name       string     `yaml:"name" help:"The device's name, which gives its kind: mlx5_0, hfi1_0, cxgb4_0."`
	Socket     *int       `yaml:"socket" max:"63" help:"The socket whose PCI bus it is on, from 0. By default the adapter that a job uses is on socket 0."`
	NUMA       *int       `yaml:"numa" max:"65535" help:"The NUMA domain that it is in, counted across the node from 0. That gives its socket too."`
	Openable   bool       `yaml:"openable" help:"False lists the device but refuses to open it."`
	Bandwidth  Bandwidth  `yaml:"bandwidth" help:"Rate of the host bus in each direction, shared by the ports. 0 is as fast as they are."`
	Latency    sim.Time   `yaml:"latency" help:"Time through the adapter and its bus, paid at each end."`
	MessageGap sim.Time   `yaml:"message_gap" help:"Least time between messages through a port in each direction: one over the message rate."`
	Contexts   int        `yaml:"contexts" max:"4096" help:"Hardware contexts of an hfi1 unit. By default one per core."`
	Ports      []PortSpec `yaml:"ports" maxlen:"8" help:"The ports, numbered from 1."`

	Limits `yaml:",inline"`
}

// Limits are a verbs device's limits, by their verbs names.
type Limits struct {
	MaxQP         int   `yaml:"max_qp" help:"Queue pairs."`
	MaxQPWR       int   `yaml:"max_qp_wr" help:"Work requests on one queue."`
	MaxSGE        int   `yaml:"max_sge" help:"Elements of one work request."`
	MaxCQ         int   `yaml:"max_cq" help:"Completion queues."`
	MaxCQE        int   `yaml:"max_cqe" help:"Entries of one completion queue."`
	MaxMR         int   `yaml:"max_mr" help:"Memory regions."`
	MaxMRSize     Bytes `yaml:"max_mr_size" help:"Size of one memory region."`
	MaxPD         int   `yaml:"max_pd" help:"Protection domains."`
	MaxQPRdAtom   int   `yaml:"max_qp_rd_atom" help:"Reads and atomics outstanding on one queue pair."`
	MaxSRQ        int   `yaml:"max_srq" help:"Shared receive queues."`
	MaxSRQWR      int   `yaml:"max_srq_wr" help:"Work requests on one shared receive queue."`
	MaxSRQSGE     int   `yaml:"max_srq_sge" help:"Elements of one work request on a shared receive queue."`
	MaxInlineData int   `yaml:"max_inline_data" help:"Bytes of one inline send."`
	XRC           bool  `yaml:"xrc" help:"Whether the device reports the XRC capability."`
}

// PortSpec describes a port. Start from [Cluster.NewPort].
type PortSpec struct {
	State     PortState `yaml:"state" choices:"down,init,armed,active,active_defer" help:"Logical state."`
	MTU       Bytes     `yaml:"mtu" choices:"256,512,1024,2048,4096,8192,10240" help:"Active MTU. Above 4096 only on Omni-Path."`
	LID       int       `yaml:"lid" min:"-1" max:"49151" help:"Local identifier; 0 is unassigned, and -1 lets the subnet manager choose."`
	LinkLayer LinkLayer `yaml:"link_layer" choices:"infiniband,ethernet" help:"Ethernet makes it a RoCE port."`
	Bandwidth Bandwidth `yaml:"bandwidth" help:"Rate of this port's cable. 0 is that of cluster.link."`
	Network   string    `yaml:"network" help:"Puts the port on a switch of this name, apart from the topology."`
	PKeys     []int     `yaml:"pkeys" maxlen:"128" min:"0" max:"65535" help:"The table of partition keys, such as [0xffff, 0x8001]. By default 0xffff alone."`
	GIDs      []GIDSpec `yaml:"gids" maxlen:"256" help:"The GID table. By default a link-local entry, and on RoCE also IPv4 ones."`
}

// GIDSpec describes one entry of a port's GID table.
type GIDSpec struct {
	Type   GIDType `yaml:"type" choices:"ib,roce_v1,roce_v2" help:"Kind of the entry."`
	Subnet string  `yaml:"subnet" help:"Prefix, such as 10.1.0.0/16, in which the port gets an address. By default link-local."`
}

// PortState is a port's logical state.
type PortState string

// The states of a port.
const (
	PortDown        PortState = "down"
	PortInit        PortState = "init"
	PortArmed       PortState = "armed"
	PortActive      PortState = "active"
	PortActiveDefer PortState = "active_defer"
)

// LinkLayer is what a port speaks.
type LinkLayer string

// The link layers.
const (
	InfiniBand LinkLayer = "infiniband"
	Ethernet   LinkLayer = "ethernet"
)

// GIDType is the kind of a GID table's entry.
type GIDType string

// The kinds of GID.
const (
	GIDInfiniBand GIDType = "ib"
	GIDRoCEv1     GIDType = "roce_v1"
	GIDRoCEv2     GIDType = "roce_v2"
)

// AutoLID lets the subnet manager choose a port's LID.
const AutoLID = -1

// OmniPath reports whether the adapter is an hfi1 unit.
func (a *AdapterSpec) OmniPath() bool { return strings.HasPrefix(a.Name, "hfi1") }

// IWARP reports whether the adapter is a Chelsio one.
func (a *AdapterSpec) IWARP() bool { return strings.HasPrefix(a.Name, "cxgb") }
