package site

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/simrun/simrun/model/topology"
)

// document is the part of the scenario format that an import fills.
type document struct {
	Version  int     `yaml:"version"`
	Name     string  `yaml:"name"`
	Cluster  cluster `yaml:"cluster"`
	Job      job     `yaml:"job,omitempty"`
	Workload []step  `yaml:"workload"`
}

type cluster struct {
	Preset    string     `yaml:"preset"`
	CPU       string     `yaml:"cpu,omitempty"`
	Nodes     int        `yaml:"nodes"`
	Link      link       `yaml:"link,omitempty,flow"`
	Switch    switchSpec `yaml:"switch,omitempty,flow"`
	Node      nodeSpec   `yaml:"node,omitempty"`
	Overrides []override `yaml:"overrides,omitempty"`
	Topology  graph      `yaml:"topology"`
}

type link struct {
	Bandwidth string `yaml:"bandwidth,omitempty"`
}

type switchSpec struct {
	Latency string `yaml:"latency,omitempty"`
}

type override struct {
	Nodes string   `yaml:"nodes"`
	Spec  nodeSpec `yaml:",inline"`
}

type graph struct {
	Kind     string           `yaml:"kind"`
	Switches []string         `yaml:"switches,omitempty"`
	Cables   []string         `yaml:"cables,omitempty"`
	Hosts    []hostLine       `yaml:"hosts,omitempty"`
	Routes   []topology.Table `yaml:"routes,omitempty"`
}

// hostLine is a host that prints on one line.
type hostLine topology.Host

func (h hostLine) MarshalYAML() (any, error) {
	text := func(s string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s} }
	ports := &yaml.Node{Kind: yaml.SequenceNode}
	for _, p := range h.Ports {
		ports.Content = append(ports.Content, text(p))
	}
	return &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle, Content: []*yaml.Node{text("name"), text(h.Name), text("ports"), ports}}, nil
}

type job struct {
	RanksPerNode int `yaml:"ranks_per_node,omitempty"`
}

type step struct {
	Op    string `yaml:"op"`
	Bytes []int  `yaml:"bytes,flow"`
	Data  string `yaml:"data"`
}

// Beyond manyRanks the sample job takes one core of each node, so that it runs in moments.
const (
	manyRanks   = 1 << 14
	presetCores = 32
)

func (s *Site) write(f *fabric, nodes []node) ([]byte, error) {
	out := document{
		Version: 1, Name: strings.TrimSuffix(filepath.Base(s.files[0]), filepath.Ext(s.files[0])),
		Cluster:  cluster{Nodes: len(nodes), Topology: graph{Kind: "switch"}},
		Workload: []step{{Op: "allreduce", Bytes: []int{8, 1024}, Data: "verify"}},
	}
	usual := s.choosePreset(&out.Cluster, f, nodes)
	s.chooseCPU(&out.Cluster, nodes)
	if err := out.Cluster.groupNodes(nodes, usual); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(f.switches, func(sw *networkSwitch) bool { return !sw.direct }) {
		out.Cluster.Switch.Latency = "0ns"
	}
	if !f.anonymous {
		out.Cluster.Topology = s.graph(f, nodes, usual)
		if err := out.Cluster.Topology.check(); err != nil {
			return nil, f.origin.errorf("the fabric cannot be modelled as it is: %v", err)
		}
	}
	ranks := 0
	for _, n := range nodes {
		ranks += cmp.Or(n.spec.Sockets*n.spec.Cores, presetCores)
	}
	if ranks > manyRanks {
		out.Job.RanksPerNode = 1
	}

	text := bytes.NewBufferString("# Written by simrun import, which reported:\n")
	for _, finding := range s.report {
		fmt.Fprintf(text, "#   %s\n", finding)
	}
	e := yaml.NewEncoder(text)
	e.SetIndent(2)
	if err := cmp.Or(e.Encode(out), e.Close()); err != nil {
		return nil, err
	}
	return text.Bytes(), nil
}

// choosePreset sets the preset and the links' bandwidth, and returns the rate that this stands for.
func (s *Site) choosePreset(c *cluster, f *fabric, nodes []node) rate {
	var names []string
	var ports []port
	for _, n := range nodes {
		for _, a := range n.spec.Adapters[:min(len(n.spec.Adapters), 1)] {
			names = append(names, a.Name)
			if i := slices.IndexFunc(a.Ports, port.isActive); i >= 0 {
				ports = append(ports, a.Ports[i])
			}
		}
	}
	port := commonest(ports)
	usual := cmp.Or(f.usualRate(), port.rate)
	switch {
	case f.omniPath || strings.HasPrefix(commonest(names), "hfi1"):
		c.Preset = "opa-100"
	case port.LinkLayer == ethernet:
		c.Preset = "roce-100"
	case usual.laneGbps >= laneGbps["NDR"]:
		c.Preset = "ib-ndr"
	case usual.speed == "HDR":
		c.Preset = "ib-hdr"
	case usual.speed == "EDR" || usual == rate{}:
		c.Preset = "ib-edr"
	default:
		c.Preset = "ib-fdr"
	}
	if usual == (rate{}) {
		s.report.warn("no file gives a link's rate: rates, latencies and costs are assumed, from the preset %s", c.Preset)
		return usual
	}
	c.Link.Bandwidth = usual.bandwidth()
	s.report.warn("latencies and costs are assumed, from the preset %s; simrun calibrate fits them to measurements", c.Preset)
	return usual
}

// groupNodes makes the commonest description that of every node, and the others overrides.
func (c *cluster) groupNodes(nodes []node, usual rate) error {
	keys, members := make([]string, len(nodes)), map[string][]int{}
	for i, n := range nodes {
		for _, a := range n.spec.Adapters {
			for j, p := range a.Ports {
				if p.rate != (rate{}) && p.rate.gbps() != usual.gbps() {
					a.Ports[j].Bandwidth = p.rate.bandwidth()
				}
			}
		}
		text, err := json.Marshal(n.spec)
		if err != nil {
			return err
		}
		keys[i] = string(text)
		members[keys[i]] = append(members[keys[i]], i)
	}
	common := commonest(keys)
	c.Node = nodes[members[common][0]].spec
	for i, key := range keys {
		if key == common || members[key][0] != i {
			continue
		}
		spec := nodes[i].spec
		if spec.Adapters == nil && c.Node.Adapters != nil {
			spec.Adapters = []adapter{{Name: c.Node.Adapters[0].Name}}
		}
		// An override inherits what it leaves out.
		if c.Node.NUMA > 0 {
			spec.NUMA = cmp.Or(spec.NUMA, 1)
		}
		if c.Node.Cache > 0 {
			spec.Cache = cmp.Or(spec.Cache, spec.Cores)
		}
		c.Overrides = append(c.Overrides, override{numberSet(members[key]), spec})
	}
	return nil
}

// numberSet writes rising numbers as in "3,8-9".
func numberSet(numbers []int) string {
	words := make([]string, len(numbers))
	for i, n := range numbers {
		words[i] = strconv.Itoa(n)
	}
	return strings.Trim(topology.FoldHosts(words), "[]")
}

func (s *Site) graph(f *fabric, nodes []node, usual rate) graph {
	withRate := func(text string, r rate) string {
		if r == (rate{}) || r.gbps() == usual.gbps() {
			return text
		}
		return text + " " + r.bandwidth()
	}
	g := graph{Kind: "graph"}
	for _, sw := range f.switches {
		g.Switches = append(g.Switches, sw.name)
	}
	for rest := slices.Concat(f.cables, f.bridges); len(rest) > 0; {
		var near, far []string
		first := rest[0]
		for ; len(rest) > 0 && rest[0].a.sw == first.a.sw && rest[0].b.sw == first.b.sw && rest[0].rate == first.rate; rest = rest[1:] {
			near = append(near, rest[0].a.String())
			far = append(far, rest[0].b.String())
		}
		g.Cables = append(g.Cables, withRate(topology.FoldHosts(near)+" "+topology.FoldHosts(far), first.rate))
	}
	var destinations []destination
	for _, n := range nodes {
		line := hostLine{Name: n.name}
		for i, p := range n.hostPorts {
			if p == nil {
				line.Ports = append(line.Ports, topology.NoCable)
				continue
			}
			line.Ports = append(line.Ports, withRate(p.into.String(), p.rate))
			destinations = append(destinations, destination{topology.PortName(n.name, i), *p})
		}
		g.Hosts = append(g.Hosts, line)
	}
	g.Routes = s.routes(f, destinations)
	return g
}

// check builds the graph as a run would, so that no scenario is printed that cannot run.
func (g graph) check() error {
	spec := topology.Spec{Kind: g.Kind, Switches: g.Switches, Cables: g.Cables, Routes: g.Routes}
	for _, h := range g.Hosts {
		spec.Hosts = append(spec.Hosts, topology.Host(h))
	}
	_, err := spec.Build(len(spec.Hosts))
	return err
}
