package coll

import (
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/subgroup"
)

const (
	page     = 4096
	maxRadix = 1 << 24
)

// UserBuffersKey is the parameter that lets shared memory copy straight out of users' buffers.
const UserBuffersKey = "coll.can_use_user_buffers"

// RulesKey is the parameter that names a rules file. Whoever reads it passes the rules to [Settings.WithRules].
const RulesKey = "coll.rules"

func levelNames() []string {
	var names []string
	for _, level := range subgroup.Levels() {
		names = append(names, level.String())
	}
	return names
}

func basesmuma(names ...string) []string {
	for i, name := range names {
		names[i] = "OMPI_MCA_bcol_basesmuma_" + name
	}
	return names
}

func radixParam(name string, byDefault []int, help string) param.Ints {
	return param.Ints{
		Key: "coll." + name, Default: byDefault, Min: 2, Max: maxRadix, Levels: levelNames(), Env: basesmuma(name),
		Help: help + " A list gives one per round.",
	}
}

var (
	radixFanIn     = radixParam("radix_fanin", []int{2}, "Children of each parent on the way up a barrier, reduce or allreduce.")
	radixFanOut    = radixParam("radix_fanout", []int{2}, "Children of each parent on the way down a barrier or allreduce.")
	radixReduction = radixParam("order_reduction_tree", nil, "If set, replaces radix_fanin where data is reduced.")
	radixRead      = radixParam("radix_read_tree", nil, "If set, replaces radix_fanout where reduced data is released.")
	radixKnomial   = radixParam("k_nomial_radix", []int{3}, "Radix of bcast, gather, the exchange and dissemination.")
	radixScatter   = radixParam("scatter_kary_radix", []int{4}, "Radix of scatter, and of the scatter in a large bcast.")

	radixRabenseifner = param.Ints{
		Key: "coll.rabenseifner_radix", Min: 2, Max: maxRadix, Levels: levelNames(),
		Help: "If set, the radix of allreduce rabenseifner, which otherwise has Open MPI's shape. A list gives one per round.",
	}

	levelAlgorithm = param.Text{
		Key: "coll.algorithm", Levels: levelNames(),
		Help: "The algorithm that a hierarchical collective runs at a level, such as knomial or exchange.",
	}
	hierarchyParam = param.List{
		Key: "coll.hierarchy", Default: []string{"socket", "node", "network"},
		Check: func(names []string) error { _, err := subgroup.ParseGroupers(names); return err },
		Help:  "The groupers, from the bottom: group, cache, numa, socket, node, switch, network, or network:TRANSPORT.",
	}
	groupSize = param.Int{
		Key: "coll.group_size", Default: 8, Min: 1, Max: maxRadix,
		Help: "Consecutive ranks of a node that the grouper named group joins, unless it is written as group:SIZE.",
	}
	rulesParam = param.Text{
		Key: RulesKey, Path: true,
		Help: "A rules file, as `simrun tune --out` writes. It chooses for the calls whose algorithm is auto.",
	}
	largeMessage = param.Bytes{
		Key: "coll.large_message", Default: 256 << 10, Min: 1,
		Help: "From this size, the top of a hierarchical bcast, reduce or allreduce between nodes scatters and gathers in place of a tree. An allgather takes a ring there once each leader has as much.",
	}
	pipelineDepth = param.Int{
		Key: "coll.pipeline_depth", Default: 4, Min: 1, Max: maxDepth, Env: []string{"OMPI_MCA_coll_ml_pipeline_depth"},
		Help: "Segments in flight.",
	}
	groupPriority = param.Int{
		Key: "coll.p2p_priority", Default: subgroup.DefaultP2PPriority, Min: -1, Max: 1 << 20, Env: []string{"OMPI_MCA_sbgp_p2p_priority"},
		Help: "Priority of the network grouper. Below 0 it declines.",
	}

	sharedPriority = param.Int{
		Key: "coll.priority", Default: 90, Min: -1, Max: 1 << 20, Env: basesmuma("priority"),
		Help: "Priority of the shared-memory engine. Below the message engine's 50, messages serve within nodes too.",
	}
	bankCount = param.Int{
		Key: "coll.num_ctl_banks", Default: 2, Min: 1, Max: 1 << 16, Env: basesmuma("num_ctl_banks", "basesmuma_num_ctl_banks"),
		Help: "Banks of buffers, rounded up to a power of two.",
	}
	bankBuffers = param.Int{
		Key: "coll.num_buffs_per_bank", Default: 16, Min: 1, Max: 1 << 16, Env: basesmuma("num_buffs_per_bank", "basesmuma_num_buffs_per_bank"),
		Help: "Buffers in each bank, rounded up to a power of two.",
	}
	groupsSupported = param.Int{
		Key: "coll.n_groups_supported", Default: 100, Min: 1, Max: 1 << 20, Env: basesmuma("n_groups_supported"),
		Help: "Shared-memory groups that a rank has control slots for. A communicator takes one for each level within a node.",
	}
	payloadGroups = param.Int{
		Key: "coll.payload_groups", Default: 2, Min: 1, Max: 1 << 20,
		Help: "How many of those groups also have buffers, for each hierarchy that the rules use. The others send what does not fit a control slot as messages. Unless set, it grows to the most levels that a hierarchy has within a node.",
	}
	controlSize = param.Bytes{
		Key: "coll.ctl_size_per_proc", Default: 128, Min: 24, Max: 1 << 20, Env: basesmuma("ctl_size_per_proc", "basesmuma_ctl_size_per_proc"),
		Help: "Size of a control slot, rounded up to 8. All but 16 bytes of it carry small data beside the flag.",
	}
	controlAlignment = param.Bytes{
		Key: "coll.ctl_alignment", Default: page, Min: 1, Max: 1 << 30, Env: basesmuma("ctl_alignment", "basesmuma_ctl_alignment"),
		Help: "The control segment is a multiple of this, and of a page.",
	}
	minFragment = param.Bytes{
		Key: "coll.min_frag_size", Default: page, Min: 8, Max: 1 << 30, Env: basesmuma("min_frag_size"),
		Help: "Least size of a shared buffer, and so of the fragments that a large message is cut into.",
	}
	maxFragment = param.Bytes{
		Key: "coll.max_frag_size", Default: -1, Min: 8, Max: 1 << 30, Unset: "-1", Env: basesmuma("max_frag_size"),
		Help: "If set, lowers the size of fragments.",
	}
	usePipeline = param.Bool{
		Key: "coll.use_pipeline", Default: true, Env: basesmuma("use_pipeline"),
		Help: "Lets a fragment start before the whole group has done with the one before.",
	}
	userBuffers = param.Bool{
		Key: UserBuffersKey, Env: basesmuma("can_use_user_buffers"),
		Help: "Copies a message larger than a fragment once, straight from its sender's buffer.",
	}
	probeCount = param.Int{
		Key: "coll.num_to_probe", Default: 10, Min: 1, Max: 1 << 20, Env: basesmuma("num_to_probe"),
		Help: "Looks at a flag before a collective yields to the progress loop.",
	}
	pollLoops = param.Int{
		Key: "coll.n_poll_loops", Default: 4, Min: 1, Max: 1 << 20, Env: basesmuma("n_poll_loops"),
		Help: "The same for the barrier that recycles a bank.",
	}
	verbosity = param.Int{
		Key: "coll.verbose", Max: 100, Env: basesmuma("verbose"),
		Help: "From 1, reports the algorithm, radix and engine of each level among the warnings.",
	}
)

// Params returns the declarations of the collectives' parameters.
func Params() []param.Decl {
	return append(append([]param.Decl{
		radixFanIn, radixFanOut, radixReduction, radixRead, radixKnomial, radixScatter, radixRabenseifner,
		levelAlgorithm, hierarchyParam, groupSize, rulesParam, largeMessage, pipelineDepth, groupPriority,
	}, SharedMemoryParams()...), verbosity)
}

// UsesUserBuffers reports whether [UserBuffersKey] is on.
func UsesUserBuffers(v *param.Values) bool { return userBuffers.Get(v) }

// SharedMemoryParams returns those of [Params] that matter only where ranks share memory.
func SharedMemoryParams() []param.Decl {
	return []param.Decl{
		sharedPriority, bankCount, bankBuffers, groupsSupported, payloadGroups, controlSize, controlAlignment,
		minFragment, maxFragment, usePipeline, userBuffers, probeCount, pollLoops,
	}
}
