package scenario

import (
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/model"
)

// Slot is where a rank runs.
type Slot struct {
	Node   int32
	Socket uint16
	// Core counts across the node, so socket 1 starts at its cores per socket.
	Core uint16
}

// Placement says where the ranks run.
type Placement struct {
	// Slots has an entry for each rank.
	Slots []Slot
	// Nodes is how many nodes have a rank.
	Nodes int

	layout layout
}

// Position returns where in its node a rank runs.
func (p *Placement) Position(rank int) ladder.Position {
	slot := p.Slots[rank]
	return p.layout.spec(int(slot.Node)).Position(int(slot.Core))
}

// hostName returns the name of a node.
func (s *Scenario) hostName(node int) string { return s.Cluster.Topology.HostName(node) }

// Place lays the job out on the cluster. It fails only if either has been changed
// since it was read, so that the ranks no longer fit.
func (s *Scenario) Place() (Placement, error) {
	l := newLayout(s)
	ranks, err := l.ranks()
	if err != nil {
		return Placement{}, err
	}
	p := Placement{Slots: make([]Slot, 0, ranks), layout: l}
	var open []Member // by node: those that still have a free slot
	for i := 0; i < l.members() && len(p.Slots) < ranks; i++ {
		m := l.member(i)
		if m.Slots == 0 {
			continue
		}
		p.Nodes++
		if s.Job.MapBy == ByNode {
			open, m.Slots = append(open, m), 1
		}
		for local := range min(m.Slots, ranks-len(p.Slots)) {
			p.Slots = append(p.Slots, l.slot(m.Node, local))
		}
	}
	for local := 1; len(p.Slots) < ranks; local++ {
		still := open[:0]
		for _, m := range open {
			if local < m.Slots && len(p.Slots) < ranks {
				p.Slots = append(p.Slots, l.slot(m.Node, local))
				still = append(still, m)
			}
		}
		open = still
	}
	return p, nil
}

// Ranks returns the size of the job, without laying it out. It fails as Place does.
func (s *Scenario) Ranks() (int, error) { return newLayout(s).ranks() }

// layout finds a node's description at once, however many overrides there are.
type layout struct {
	*Scenario

	overridden []*model.NodeSpec // by node; empty without overrides
}

func newLayout(s *Scenario) layout {
	l, c := layout{Scenario: s}, &s.Cluster
	if len(c.Overrides) > 0 {
		l.overridden = make([]*model.NodeSpec, c.Nodes)
	}
	for i := range c.Overrides {
		for _, span := range c.Overrides[i].Nodes {
			for node := span.First; node <= min(span.Last, c.Nodes-1); node++ {
				l.overridden[node] = &c.Overrides[i].NodeSpec
			}
		}
	}
	return l
}

func (l layout) spec(node int) *model.NodeSpec {
	if node < len(l.overridden) && l.overridden[node] != nil {
		return l.overridden[node]
	}
	return &l.Cluster.Node
}

// slot returns where the local-th rank of a node runs.
func (l layout) slot(node, local int) Slot {
	spec, core := l.spec(node), local
	if level := l.Job.MapBy.Alternates(); level < ladder.Node {
		size := spec.CoresSharing(level)
		parts := spec.Cores() / size
		core = local%parts*size + local/parts
	}
	return Slot{Node: int32(node), Socket: uint16(core / spec.CoresPerSocket), Core: uint16(core)}
}

func (l layout) ranks() (int, error) {
	job, nodes := &l.Job, l.members()
	if n := len(job.RanksPerNode); n > 1 && n != nodes {
		return 0, l.Errorf("job.ranks_per_node", "%d entries for %d nodes; give one number, or one for each node", n, nodes)
	}
	slots, alike := 0, 1
	if len(l.Cluster.Overrides) == 0 && job.Members == nil && len(job.RanksPerNode) <= 1 {
		alike = nodes
	}
	for i := 0; i < nodes; i += alike {
		m := l.member(i)
		if cores := l.spec(m.Node).Cores(); m.Slots > cores {
			return 0, l.Errorf(l.slotsKey(), "%d ranks on %s, which has %d cores; use fewer, or raise cluster.node.cores_per_socket",
				m.Slots, l.hostName(m.Node), cores)
		}
		slots += alike * m.Slots
	}
	switch {
	case job.Ranks > slots:
		return 0, l.Errorf("job.ranks", "%d ranks, but the job's %d nodes have %d slots; lower it, or add nodes or slots", job.Ranks, nodes, slots)
	case job.Ranks > 0:
		return job.Ranks, nil
	case slots == 0:
		return 0, l.Errorf(l.slotsKey(), "no node has a slot; give at least one")
	case slots > MaxRanks:
		return 0, l.Errorf("cluster.nodes", "%d slots make more than the limit of %d ranks; set job.ranks or job.ranks_per_node", slots, MaxRanks)
	}
	return slots, nil
}

func (l layout) slotsKey() string {
	if len(l.Job.RanksPerNode) == 0 {
		return "job.hostfile"
	}
	return "job.ranks_per_node"
}

func (l layout) members() int {
	if l.Job.Members != nil {
		return len(l.Job.Members)
	}
	return l.Cluster.Nodes
}

// member returns the job's i-th node, with the slots that it really has.
func (l layout) member(i int) Member {
	m := Member{Node: i}
	if l.Job.Members != nil {
		m = l.Job.Members[i]
	}
	if given := l.Job.RanksPerNode; len(given) > 0 {
		m.Slots = given[min(i, len(given)-1)]
	} else if m.Slots == 0 {
		m.Slots = l.spec(m.Node).Cores()
	}
	return m
}
