package scenario

import (
	"fmt"
	"strings"

	"github.com/simrun/simrun/runtime/coll"
)

// checkLogGP refuses what describes the fabric model, since cluster.loggp replaces it.
func (r *reader) checkLogGP(s *Scenario) {
	if s.Cluster.LogGP == nil {
		return
	}
	const noEffect = "this has no effect with cluster.loggp, which replaces the fabric model; remove one of them"
	if s.Backend != Sim {
		r.Add(s.Errorf("cluster.loggp", "only the backend sim runs LogGP, not %s; remove one of them", s.Backend))
	}
	keys := []string{
		"cluster.topology", "cluster.link", "cluster.switch", "cluster.costs", "cluster.noise", "cluster.overrides",
		"cluster.node.adapters", "cluster.node.shm_size", "cluster.node.memlock", "cluster.node.single_copy",
		"cluster.node.boot_id", "cluster.node.psm2_version", "cluster.node.modules", "job.containers", "faults", "neighbors",
	}
	for _, setting := range s.Params.All() {
		if !strings.HasPrefix(setting.Key, "coll.") {
			keys = append(keys, setting.Key)
		}
	}
	for i, step := range s.Workload {
		if step.Op == Goal && (step.Iterations > 1 || step.Warmup != nil && *step.Warmup > 0) {
			r.Add(s.Errorf(fmt.Sprint("workload.", i), "with cluster.loggp a schedule runs once, as in LogGOPSim; remove iterations and warmup"))
		}
	}
	for _, key := range keys {
		if s.Has(key) {
			r.Add(s.Errorf(key, noEffect))
		}
	}
	// Most scenarios name a preset out of habit.
	if s.Has("cluster.preset") {
		s.warnf("cluster.preset", noEffect)
	}
	s.warnOfParams(coll.SharedMemoryParams, "this has no effect with cluster.loggp, under which no ranks share memory; remove it")
}
