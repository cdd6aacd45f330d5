package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/simrun/simrun/internal/words"
	"github.com/simrun/simrun/model"
)

// Communicator is the shape of the ranks that take part in a collective.
type Communicator struct {
	Ranks int `yaml:"ranks" required:"true" min:"1" max:"16777216" help:"How many ranks take part. They are numbered from 0, also for root."`
	Nodes int `yaml:"nodes" required:"true" min:"1" max:"16777216" help:"Over how many of the job's nodes they are spread, as evenly as those allow: the first ranks of the fullest nodes."`
}

// Part is the steps that share a communicator, as a job of just its ranks. Every row starts on an
// idle fabric, so the other ranks make no difference. Steps keep their places in the workload,
// and those of other parts have no sizes.
type Part struct {
	*Scenario

	// JobRanks has the job's rank for each of the part's. It is nil if they are all.
	JobRanks []int
}

// HasCommunicators reports whether some step leaves ranks out.
func (s *Scenario) HasCommunicators() bool {
	return slices.ContainsFunc(s.Workload, func(step Step) bool { return step.Communicator != nil })
}

// Parts returns a part for each shape, in the order of their first steps. Only the whole has expectations.
func (s *Scenario) Parts() ([]Part, error) {
	placement, err := s.Place()
	if err != nil {
		return nil, err
	}
	var parts []Part
	nodes, byShape := placement.fullestNodes(), map[Communicator]Part{}
	for i, step := range s.Workload {
		shape := *cmp.Or(step.Communicator, &Communicator{})
		part, known := byShape[shape]
		if !known {
			part = s.emptyPart()
			if step.Communicator != nil {
				if misfit := shape.misfit(nodes); misfit != "" {
					return nil, s.Errorf(communicatorKey(i), "%s", misfit)
				}
				part.narrow(placement, shape.spread(nodes))
			}
			byShape[shape] = part
			parts = append(parts, part)
		}
		step.Communicator = nil
		part.Workload[i] = step
	}
	return parts, nil
}

func (s *Scenario) emptyPart() Part {
	own := *s
	own.Expect = nil
	own.Workload = slices.Repeat([]Step{{Op: Compute}}, len(s.Workload))
	return Part{Scenario: &own}
}

func communicatorKey(step int) string { return "workload." + strconv.Itoa(step) + ".communicator" }

// fullestNodes returns the nodes with their numbers of ranks, from the most, and else in the job's order.
func (p Placement) fullestNodes() (nodes []Member) {
	places := map[int32]int{}
	for _, slot := range p.Slots {
		if _, seen := places[slot.Node]; !seen {
			places[slot.Node] = len(nodes)
			nodes = append(nodes, Member{Node: int(slot.Node)})
		}
		nodes[places[slot.Node]].Slots++
	}
	slices.SortStableFunc(nodes, func(a, b Member) int { return b.Slots - a.Slots })
	return nodes
}

// misfit says why a job's nodes cannot hold the shape, or returns "".
func (c Communicator) misfit(nodes []Member) string {
	if c.Nodes > c.Ranks {
		return fmt.Sprintf("%s cannot be on %d nodes; give no more nodes than ranks", words.Count(c.Ranks, "rank"), c.Nodes)
	}
	if c.Nodes > len(nodes) {
		return fmt.Sprintf("%d nodes, but the job has ranks on only %d; lower it, or give the job more nodes", c.Nodes, len(nodes))
	}
	room := 0
	for _, node := range nodes[:c.Nodes] {
		room += node.Slots
	}
	if c.Ranks > room {
		return fmt.Sprintf("%d ranks, but the job has at most %d on %s; lower it, spread them over more nodes, or raise job.ranks_per_node",
			c.Ranks, room, words.Count(c.Nodes, "node"))
	}
	return ""
}

// spread returns how many ranks each node gives to a shape that fits.
func (c Communicator) spread(nodes []Member) map[int32]int {
	counts, left := map[int32]int{}, c.Ranks
	for i, node := range slices.Backward(nodes[:c.Nodes]) {
		count := min(node.Slots, left/(i+1))
		counts[int32(node.Node)], left = count, left-count
	}
	return counts
}

// narrow leaves the job the first so many ranks of each node, on their cores and in their containers.
func (p *Part) narrow(whole Placement, counts map[int32]int) {
	job, taken := p.Job, map[int32]int{}
	job.Ranks = 0
	job.RanksPerNode = nil
	job.Members = nil
	job.Containers = slices.Clone(job.Containers)
	for i := range job.Containers {
		job.Containers[i].Ranks = nil
	}
	for rank, slot := range whole.Slots {
		if taken[slot.Node] == counts[slot.Node] {
			continue
		}
		if taken[slot.Node] == 0 {
			job.Members = append(job.Members, Member{Node: int(slot.Node), Slots: counts[slot.Node]})
		}
		if i := p.Job.ContainerOf(rank); i >= 0 {
			job.Containers[i].Ranks = append(job.Containers[i].Ranks, model.Span{First: len(p.JobRanks), Last: len(p.JobRanks)})
		}
		taken[slot.Node]++
		p.JobRanks = append(p.JobRanks, rank)
	}
	p.Job = job
}

// checkCommunicators refuses the shapes that the job cannot hold, and forgets those that are the whole job.
func (r *reader) checkCommunicators(s *Scenario) {
	if !s.HasCommunicators() {
		return
	}
	placement, err := s.Place()
	if err != nil {
		return // it has been reported
	}
	nodes, refused := placement.fullestNodes(), map[Communicator]bool{}
	for i := range s.Workload {
		step := &s.Workload[i]
		_, collective := step.Op.Collective()
		switch shape := step.Communicator; {
		case shape == nil || refused[*shape]:
		case !collective || *shape == Communicator{len(placement.Slots), placement.Nodes} && s.Backend != Real:
			step.Communicator = nil
		case shape.Ranks <= step.Root:
			r.Add(s.Errorf("workload."+strconv.Itoa(i)+".root", "there is no rank %d; the communicator's ranks are 0 to %d", step.Root, shape.Ranks-1))
		default:
			if cause := cmp.Or(s.needsOneJob(), shape.misfit(nodes)); cause != "" {
				refused[*shape] = true
				r.Add(s.Errorf(communicatorKey(i), "%s", cause))
			}
		}
	}
}

// needsOneJob says what keeps the scenario from running in parts, or returns "".
func (s *Scenario) needsOneJob() string {
	if s.Backend == Real {
		return "on real every rank that is started takes part; use sim or emu, or remove the key and start a job of this shape"
	}
	for _, key := range [...]string{"faults", "expect.transports", "expect.counters", "expect.ports", "expect.links"} {
		if s.Has(key) && (key != "faults" || len(s.Faults) > 0) {
			return fmt.Sprintf("its ranks run as a job of their own, and the key %s is about the whole job; remove one of the two, or give the job this shape", key)
		}
	}
	return ""
}
