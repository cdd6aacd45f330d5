package site

import (
	"cmp"
	"slices"
	"strings"
)

// graceID is the SoC0ID by which hwloc knows an NVIDIA Grace, which has no CPUModel.
const graceID = "jep106:036b:0241"

// presetFor returns the cluster.cpu for an item of hwloc's information, or "" if it names no such processor.
func presetFor(name, value string) string {
	model := strings.ToLower(value)
	switch {
	case name == "CPUModel" && strings.Contains(model, "xeon"):
		return "xeon"
	case name == "CPUModel" && strings.Contains(model, "epyc"):
		return "epyc"
	case name == "SoC0ID" && value == graceID:
		return "grace"
	}
	return ""
}

// chooseCPU names the commonest processor, as a scenario has one for all nodes.
func (s *Site) chooseCPU(c *cluster, nodes []node) {
	if !slices.ContainsFunc(nodes, func(n node) bool { return n.spec.Sockets > 0 }) {
		return
	}
	presets := make([]string, len(nodes))
	for i, n := range nodes {
		presets[i] = n.cpu
	}
	c.CPU = commonest(presets)
	switch {
	case c.CPU == "":
		s.report.warn("the processor is not known as a Xeon, an EPYC or a Grace: a node's costs are assumed from its shape; cluster.cpu picks others")
	case slices.ContainsFunc(presets, func(p string) bool { return p != c.CPU }):
		s.report.warn("the nodes' processors differ: all have the costs of the commonest, %s", c.CPU)
	default:
		s.report.found("the processor gives a node's costs: those of the preset %s", c.CPU)
	}
	if c.CPU == "epyc" { // whose own NUMA domains and caches would fill in what is left out
		for i := range nodes {
			spec := &nodes[i].spec
			spec.NUMA, spec.Cache = cmp.Or(spec.NUMA, 1), cmp.Or(spec.Cache, spec.Cores)
		}
	}
}
