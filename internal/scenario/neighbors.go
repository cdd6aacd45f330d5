package scenario

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/simrun/simrun/sim"
)

// Neighbor is another job on the same fabric.
type Neighbor struct {
	Hosts        string `yaml:"hosts" required:"true" help:"Its nodes in order, as a host list such as node[64-79]. No node has two jobs."`
	RanksPerNode []int  `yaml:"ranks_per_node" help:"A number, or a list with one for each of its nodes. By default one per core."`
	Workload     []Step `yaml:"workload" required:"true" maxlen:"100" help:"What it repeats: collectives, pingpong, bandwidth and compute."`

	// Members is what Hosts names.
	Members []Member `yaml:"-"`
}

// Allocation is how a job's nodes are chosen from those that it may use.
type Allocation string

// The allocations.
const (
	FirstNodes     Allocation = "first"
	ScatteredNodes Allocation = "scattered"
)

// NeighborKey returns the path of the i-th neighbor, as in "neighbors.0".
func NeighborKey(i int) string { return "neighbors." + strconv.Itoa(i) }

// AsNeighbor returns the i-th neighbor as a scenario of its own, in which only sizes move.
func (s *Scenario) AsNeighbor(i int) *Scenario {
	n, own := &s.Neighbors[i], *s
	own.Backend = Sim
	own.Neighbors = nil
	own.Expect = nil
	own.Workload = slices.Clone(n.Workload)
	own.Job = Job{RanksPerNode: n.RanksPerNode, MapBy: ByCore, Members: n.Members, Env: s.Job.Env}
	own.under = NeighborKey(i)
	for i := range own.Workload {
		step := &own.Workload[i]
		step.Data = DataNone
		if step.Sync != SyncBarrier {
			step.Sync = SyncNone
		}
	}
	return &own
}

// readNeighbors finds each neighbor's nodes, and returns which neighbor has each.
func (s *Scenario) readNeighbors() (owners map[int]int, err error) {
	owners = map[int]int{}
	for i := range s.Neighbors {
		n := &s.Neighbors[i]
		m := newMembership(s)
		key := NeighborKey(i) + ".hosts"
		if err := m.add(n.Hosts, 0); err != nil {
			return nil, s.Errorf(key, "%v", err)
		}
		n.Members = m.members(false)
		switch {
		case m.repeated != "":
			return nil, s.Errorf(key, "%s is named twice; name it once", m.repeated)
		case len(n.Members) < 2:
			return nil, s.Errorf(key, "a job on fewer than two nodes does not use the fabric; name more")
		}
		for _, member := range n.Members {
			if other, taken := owners[member.Node]; taken {
				return nil, s.Errorf(key, "%s belongs to %s too; give each node to one job", s.hostName(member.Node), NeighborKey(other))
			}
			owners[member.Node] = i
		}
	}
	return owners, nil
}

// allocationStream keeps the allocation's random numbers apart from the model's and the faults'.
const allocationStream = 0x20

// allocate narrows the job's members to job.nodes of them that no neighbor has.
func (s *Scenario) allocate() error {
	job := &s.Job
	if job.Allocation == ScatteredNodes && job.Nodes == 0 {
		s.warnf("job.allocation", "the job has all the nodes that it may use, so this has no effect; set job.nodes")
	}
	if job.Nodes == 0 && len(s.Neighbors) == 0 {
		return nil
	}
	owners, err := s.readNeighbors()
	if err != nil {
		return err
	}
	free := job.Members
	for _, member := range job.Members {
		if owner, taken := owners[member.Node]; taken {
			return s.Errorf(NeighborKey(owner)+".hosts", "%s belongs to the job too; give each node to one job", s.hostName(member.Node))
		}
	}
	for node := 0; job.Members == nil && node < s.Cluster.Nodes; node++ {
		if _, taken := owners[node]; !taken {
			free = append(free, Member{Node: node})
		}
	}
	switch {
	case len(free) == 0:
		return s.Errorf("neighbors", "they leave the job no node; raise cluster.nodes")
	case job.Nodes > len(free):
		return s.Errorf("job.nodes", "%d nodes, but the job may use only %d; lower it, or raise cluster.nodes", job.Nodes, len(free))
	case job.Nodes == 0:
		job.Members = free
	case job.Allocation == ScatteredNodes:
		job.Members = scatter(free, job.Nodes, s.Seed)
	default:
		job.Members = free[:job.Nodes]
	}
	return nil
}

// scatter draws so many members, and keeps their order. A larger draw includes a smaller one.
func scatter(members []Member, count int, seed uint64) (drawn []Member) {
	stream := sim.NewStream(seed, allocationStream, 0)
	for i, place := range rand.New(&stream).Perm(len(members)) {
		if place < count {
			drawn = append(drawn, members[i])
		}
	}
	return drawn
}

func (r *reader) checkNeighbors(s *Scenario) {
	if len(s.Neighbors) > 0 && s.Backend == Real {
		s.warnf("neighbors", "the backend real starts no other jobs, so this has no effect; use sim or emu")
	}
	for i := range s.Neighbors {
		n, key := &s.Neighbors[i], NeighborKey(i)
		ranks, err := s.AsNeighbor(i).Ranks()
		if err != nil {
			r.Add(err)
			continue
		}
		if len(n.Workload) == 0 {
			r.Add(s.Errorf(key+".workload", "the list is empty; give a step, or remove the neighbor"))
		}
		for j := range n.Workload {
			c := stepCheck{r, s, &n.Workload[j], key + ".workload." + strconv.Itoa(j)}
			c.checkForNeighbor()
			c.checkKeys()
			c.checkData()
			c.checkRanks(ranks)
		}
	}
}

func (c stepCheck) checkForNeighbor() {
	op := c.step.Op
	if _, collective := op.Collective(); !collective && op != Pingpong && op != Bandwidth && op != Compute {
		c.refuse("op", "a neighbor cannot run %s; use a collective, pingpong, bandwidth or compute", op)
	}
	if c.step.Communicator != nil {
		c.refuse("communicator", "all of a neighbor's ranks take part; remove the key, and give the shape by hosts and ranks_per_node")
	}
	if c.step.Data == DataVerify {
		c.s.warnf(c.path+".data", "a neighbor moves only sizes, so this has no effect; remove it")
	}
	if c.step.Sync == SyncAligned {
		c.refuse("sync", "nothing starts a neighbor's ranks together; use barrier or none")
	}
}
