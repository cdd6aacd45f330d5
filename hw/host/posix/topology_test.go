package posix

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/simrun/simrun/internal/ladder"
)

// sysfsOf is two sockets of 8 cores, whose second threads are CPUs 16 to 31.
func sysfsOf(perDomain, perCache int) fstest.MapFS {
	root := fstest.MapFS{}
	for id := range 32 {
		core := id % 16
		put := func(name string, value any) {
			root["sys/devices/system/"+name] = &fstest.MapFile{Data: fmt.Appendln(nil, value)}
		}
		sharing := func(n int) string {
			first := core / n * n
			return fmt.Sprintf("%d-%d,%d-%d", first, first+n-1, first+16, first+n+15)
		}
		cpu, node := fmt.Sprint("cpu/cpu", id), fmt.Sprint("/node", core/perDomain)
		put(cpu+"/topology/physical_package_id", core/8)
		put(cpu+"/topology/core_id", core%8)
		put(cpu+"/topology/core_siblings_list", sharing(8))
		put(cpu+node, "")
		put("node"+node+"/cpulist", sharing(perDomain))
		put(cpu+"/cache/index2/level", 2)
		put(cpu+"/cache/index2/shared_cpu_list", fmt.Sprintf("%d,%d", core, core+16))
		put(cpu+"/cache/index3/level", 3)
		put(cpu+"/cache/index3/shared_cpu_list", sharing(perCache))
	}
	return root
}

func TestCachesAndDomainsAreReadFromSysfs(t *testing.T) {
	const cache, numa, socket, node = ladder.Cache, ladder.NUMA, ladder.Socket, ladder.Node
	for name, c := range map[string]struct {
		perDomain, perCache int
		want                [4]ladder.Level // from CPU 0 to 1, 2, 4 and 8
	}{
		"chiplets":             {4, 2, [...]ladder.Level{cache, numa, socket, node}},
		"chiplets, one domain": {8, 2, [...]ladder.Level{cache, socket, socket, node}},
		"sub-NUMA clusters":    {4, 8, [...]ladder.Level{numa, numa, socket, node}},
		"uniform sockets":      {8, 8, [...]ladder.Level{socket, socket, socket, node}},
		"NUMA switched off":    {16, 8, [...]ladder.Level{socket, socket, socket, node}},
	} {
		cpus := describe(sysfsOf(c.perDomain, c.perCache), []int{0, 1, 2, 4, 8})
		for i, want := range c.want {
			if got := cpus[0].Distance(cpus[i+1].Position); got != want {
				t.Errorf("%s: CPU %d is at the distance %v, want %v", name, cpus[i+1].ID, got, want)
			}
			if got := common(cpus[:i+2]); got != cpus[0].Within(want) {
				t.Errorf("%s: a rank bound to the CPUs up to %d is at %+v", name, cpus[i+1].ID, got)
			}
		}
	}
}
