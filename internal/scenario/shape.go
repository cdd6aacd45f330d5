package scenario

import (
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/internal/scenario/bind"
	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/param"
)

// checkShape reports whether a node's caches and NUMA domains divide its sockets evenly.
func (r *reader) checkShape(spec *model.NodeSpec, cluster *tree.Node, path string) bool {
	cores, cache, domain := spec.CoresPerSocket, spec.CoresPerCache, spec.CoresSharing(ladder.NUMA)
	fits := func(cache int) bool { return cores%cache == 0 && (domain%cache == 0 || cache%domain == 0) }
	refuse := func(key, format string, args ...any) {
		if path == "node" && cluster.Get("node").Get(key) == nil {
			format = "with the default of cluster.cpu, " + format
		}
		r.refuse(cluster, path+"."+key, format, args...)
	}
	switch {
	case cores%spec.NUMAPerSocket != 0:
		refuse("numa_per_socket", "%d NUMA domains cannot share the %d cores of a socket equally; use one of %s, or change cores_per_socket",
			spec.NUMAPerSocket, cores, those(cores, func(n int) bool { return cores%n == 0 }))
	case cache > cores:
		refuse("cores_per_cache", "a cache of %d cores is larger than a socket, which has %d; count cores, not threads, or raise cores_per_socket", cache, cores)
	case cache > 0 && cores%cache != 0:
		refuse("cores_per_cache", "caches of %d cores do not divide a socket of %d; use one of %s, or change cores_per_socket", cache, cores, those(cores, fits))
	case cache > 0 && !fits(cache):
		refuse("cores_per_cache", "caches of %d cores would straddle NUMA domains of %d; use one of %s, or change numa_per_socket", cache, domain, those(cores, fits))
	default:
		return true
	}
	return false
}

// those lists the numbers from 1 to most that fit.
func those(most int, fits func(int) bool) string {
	var list []string
	for n := 1; n <= most; n++ {
		if fits(n) {
			list = append(list, strconv.Itoa(n))
		}
	}
	return strings.Join(list, ", ")
}

func (r *reader) checkHome(spec *model.NodeSpec, a *model.AdapterSpec, cluster *tree.Node, path string) {
	switch domains := spec.Sockets * spec.NUMAPerSocket; {
	case a.Socket != nil && *a.Socket >= spec.Sockets:
		r.refuse(cluster, path+".socket", "%s is on socket %d, but the node's sockets are 0 to %d; move it, or raise sockets", a.Name, *a.Socket, spec.Sockets-1)
	case a.NUMA != nil && *a.NUMA >= domains:
		r.refuse(cluster, path+".numa", "%s is in NUMA domain %d, but the node's domains are 0 to %d; move it, or raise numa_per_socket", a.Name, *a.NUMA, domains-1)
	case a.NUMA != nil && a.Socket != nil && *a.NUMA/spec.NUMAPerSocket != *a.Socket:
		r.refuse(cluster, path+".numa", "%s is on socket %d, but NUMA domain %d is on socket %d, as domains count across the node; give only one of the two",
			a.Name, *a.Socket, *a.NUMA, *a.NUMA/spec.NUMAPerSocket)
	}
}

// chooseCPU gives the cluster the defaults of the processor that it names, or that its node's shape suggests.
func chooseCPU(c *model.Cluster, shape *bind.Shape, cluster *tree.Node) {
	if given := cluster.Get("cpu"); given != nil {
		if name, err := param.ParseChoice(given.Text, model.CPUs()); err == nil { // decoding reports a bad one
			c.UseCPU(name)
		}
		return
	}
	var ahead bind.Decoder // what it finds wrong is found again in its turn
	for _, key := range []string{"cores_per_socket", "numa_per_socket", "cores_per_cache"} {
		if value := cluster.Get("node").Get(key); value != nil {
			ahead.Over(&c.Node, shape.Key("node").Shape, (*tree.Node)(nil).With(key, value), "")
		}
	}
	c.InferCPU()
}

// refuseCPUOfNodes names the place of the key cpu, which people expect among a node's.
func (r *reader) refuseCPUOfNodes(cluster *tree.Node) {
	const mend = "one processor gives the costs of all nodes; name it in cluster.cpu"
	if cluster.Get("node").Get("cpu") != nil {
		r.refuse(cluster, "node.cpu", mend)
	}
	for i, override := range cluster.Get("overrides").Elements() {
		if override.Get("cpu") != nil {
			r.refuse(cluster, "overrides."+strconv.Itoa(i)+".cpu", mend)
		}
	}
}
