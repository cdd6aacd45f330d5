package tune

import (
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/virtual"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/topology"
	"github.com/simrun/simrun/runtime/param"
)

// simulatedJob returns the job that an instance's estimates run.
func (at *instance) simulatedJob() (*backend.Job, error) {
	s := *at.scenario
	s.Backend = scenario.Sim
	s.Shuffle = false
	s.Workload = nil
	s.Expect = nil
	s.Cluster.Noise = model.Noise{Skew: s.Cluster.Noise.Skew}
	if at.scenario.Backend != scenario.Sim {
		s.Faults = nil // some need devices
	}
	if launched, ok := at.layout.(blocks); ok {
		launched.impose(&s)
	}
	job, err := backend.NewJob(&s, backend.Options{Library: at.launch.Library})
	if err != nil || at.scenario.Backend != scenario.Real {
		return job, err
	}
	if _, err := virtual.Layout(job); err != nil {
		// The transports' settings may name devices that only the real hosts have.
		s.Params = param.Must(param.New(scenario.Params()))
		s.Job.Env = nil
	}
	return job, nil
}

// impose gives a scenario this layout, and room for it.
func (l blocks) impose(s *scenario.Scenario) {
	perNode := make([]int, max(l.nodes, s.Cluster.Nodes))
	for rank := range l.ranks {
		perNode[l.Place(rank).Node]++
	}
	c := &s.Cluster
	if c.Nodes < l.nodes {
		c.Nodes, c.Topology = l.nodes, topology.Spec{}
	}
	c.Overrides = nil
	c.Node.Sockets = 1
	c.Node.CoresPerSocket = max(c.Node.CoresPerSocket, perNode[0])
	c.Node.NUMAPerSocket, c.Node.CoresPerCache = 1, 0
	s.Job = scenario.Job{RanksPerNode: perNode, MapBy: scenario.ByCore, Env: s.Job.Env}
}
