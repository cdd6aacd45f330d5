package scenario

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/simrun/simrun/internal/scenario/bind"
	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/topology"
	"github.com/simrun/simrun/runtime/param"
)

// clusterCache keeps the last good cluster of a document and of those derived from
// it. Most edits leave the cluster alone, and an imported one is slow to check.
type clusterCache struct {
	last      atomic.Pointer[decodedCluster]
	schedules scheduleCache
}

type decodedCluster struct {
	from    *tree.Node
	cluster model.Cluster
}

func (r *reader) readCluster(c *model.Cluster, shape *bind.Shape, n *tree.Node) {
	if last := r.cache.last.Load(); last != nil && last.from == n {
		*c = bind.Clone(last.cluster)
		return
	}
	name := model.DefaultPreset
	if given := n.Get("preset"); given != nil {
		chosen, _ := param.ParseChoice(given.Text, model.Presets()) // decoding reports a bad one
		name = cmp.Or(chosen, name)
	}
	*c, _ = model.Preset(name)
	chooseCPU(c, shape, n)
	r.cluster = c
	if hosts := n.Get("topology").Get("hosts").Elements(); len(hosts) > 0 {
		c.Nodes = len(hosts)
	}

	before := r.Len()
	r.refuseCPUOfNodes(n)
	if r.Len() > before {
		return
	}
	r.Over(c, shape, n, "cluster")
	if r.Len() > before {
		return
	}
	r.checkNode(&c.Node, n, "node")
	if _, err := c.Topology.Build(c.Nodes); err != nil {
		if fault, ok := errors.AsType[*topology.Error](err); ok {
			r.refuse(n, "topology."+fault.Key, "%s", fault.Problem)
		} else {
			r.refuse(n, "topology", "%v", err)
		}
	}
	if i := c.Noise.Interrupts; i.Duration > 0 && i.Duration >= i.Every {
		r.refuse(n, "noise.interrupts.duration", "the core would never run; make it shorter than `every`, which is %v", i.Every)
	} else if i.Every > 0 && i.Duration == 0 {
		r.refuse(n, "noise.interrupts", "the interruptions have no length; add a duration")
	}
	if r.Len() == before {
		r.cache.last.Store(&decodedCluster{n, bind.Clone(*c)})
	}
}

// refuse reports a mistake at a path beneath the cluster.
func (r *reader) refuse(cluster *tree.Node, path, format string, args ...any) {
	_, pos, _ := cluster.Find(path)
	r.Add(pos.Errorf("cluster."+path, format, args...))
}

func (r *reader) checkNode(spec *model.NodeSpec, cluster *tree.Node, path string) {
	if !r.checkShape(spec, cluster, path) {
		return
	}
	seen := map[string]bool{}
	for i, a := range spec.Adapters {
		at := path + ".adapters." + strconv.Itoa(i)
		switch {
		case !fs.ValidPath(a.Name) || a.Name != filepath.Base(a.Name) || a.Name == ".":
			r.refuse(cluster, at+".name", "%q is no device name; write one such as mlx5_0", a.Name)
		case seen[a.Name]:
			r.refuse(cluster, at+".name", "two adapters are named %s; give each its own name", a.Name)
		}
		seen[a.Name] = true
		r.checkHome(spec, &a, cluster, at)
		for p, port := range a.Ports {
			if port.MTU > 4096 && !a.OmniPath() {
				r.refuse(cluster, at+".ports."+strconv.Itoa(p)+".mtu", "only Omni-Path has an MTU of %d; use at most 4096", port.MTU)
			}
		}
	}
}
