package scenario

import (
	"slices"
	"strconv"

	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/transport"
)

// warnOfIdleKeys names the settings that this backend or topology cannot feel. They are
// no errors, so that one file runs on every backend.
func (s *Scenario) warnOfIdleKeys() {
	if s.Cluster.LogGP != nil {
		return
	}
	if key := "cluster.link.tier_latency"; len(s.Cluster.Link.Tiers) > 0 && s.Has(key) && !s.Has("cluster.topology") {
		s.warnf(key, "one switch has no cables to others, so this has no effect; add cluster.topology, or remove it")
	}
	if key := "shm.directory"; s.Backend != Real && s.Has(key) {
		s.warnf(key, "the backend %s creates no files, so this has no effect; use the backend real", s.Backend)
	}
	if key := "cluster.costs.cache"; s.Has(key) && !s.Cluster.Has(ladder.Cache) {
		s.warnf(key, "no socket is divided into caches, so this has no effect; set cluster.node.cores_per_cache")
	}
	if key := "cluster.costs.numa"; s.Has(key) && !s.Cluster.Has(ladder.NUMA) {
		s.warnf(key, "no socket has several NUMA domains, so this has no effect; set cluster.node.numa_per_socket")
	}
	if key := "cluster.costs.mapped"; s.Cluster.Costs.Mapped && !coll.UsesUserBuffers(s.Params) {
		s.warnf(key, "no collective reads users' buffers through shared memory, so this has no effect; set %s", coll.UserBuffersKey)
	}
	if s.Backend != Real {
		s.warnOfParams(transport.QoSParams, "the model's switches treat all service levels and traffic classes alike, so this has no effect on any time; it has on the backend real")
	}
	if s.Backend != Sim {
		for i, step := range s.Workload {
			if step.Data == DataNone && step.Op.movesData() {
				s.warnf("workload."+strconv.Itoa(i)+".data", "the backend %s always carries payloads, so this has no effect", s.Backend)
			}
		}
		return
	}
	s.warnOfParams(transport.DeviceParams, "the backend sim opens no devices, so this has no effect; use the backend emu")
	if !s.Lossy() {
		s.warnOfParams(transport.RetryParams, "no fault loses a message, so this has no effect")
	}
	s.warnOfMemlock("cluster.node", &s.Cluster.Node)
	for i := range s.Cluster.Overrides {
		s.warnOfMemlock("cluster.overrides."+strconv.Itoa(i), &s.Cluster.Overrides[i].NodeSpec)
	}
}

func (s *Scenario) warnOfParams(idle func() []param.Decl, why string) {
	for _, setting := range s.Params.All() {
		if setting.Source != param.Default && slices.ContainsFunc(idle(), func(d param.Decl) bool { return slices.Contains(d.Describe().Keys(), setting.Key) }) {
			s.warnf(setting.Key, "%s", why)
		}
	}
}

func (s *Scenario) warnOfMemlock(path string, node *model.NodeSpec) {
	if key := path + ".memlock"; node.Memlock != model.Unlimited && s.Has(key) {
		s.warnf(key, "the backend sim locks no memory, so this has no effect; use the backend emu")
	}
}

func (s *Scenario) warnf(key, format string, args ...any) {
	s.Warnings = append(s.Warnings, s.Errorf(key, format, args...).Error())
}
