package posix

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/ladder"
)

// describe reads from sysfs where some CPUs are. What it does not show, the machine is taken to lack.
func describe(root fs.FS, ids []int) []CPU {
	cpus := make([]CPU, len(ids))
	threads := map[[2]int]int{}
	for i, id := range ids {
		dir := sysfsDir{root, fmt.Sprint("sys/devices/system/cpu/cpu", id)}
		at := dir.position()
		core := [2]int{at.Socket, dir.number("topology/core_id", id)}
		cpus[i] = CPU{ID: id, Position: at, Thread: threads[core]}
		threads[core]++
	}
	slices.SortStableFunc(cpus, func(a, b CPU) int {
		return cmp.Or(a.Thread-b.Thread, a.Socket-b.Socket, a.NUMA-b.NUMA, a.Cache-b.Cache)
	})
	return cpus
}

// common returns as much of their positions as all the CPUs share.
func common(cpus []CPU) ladder.Position {
	for level := ladder.Cache; level < ladder.Node; level++ {
		at := cpus[0].Within(level)
		if !slices.ContainsFunc(cpus, func(c CPU) bool { return c.Within(level) != at }) {
			return at
		}
	}
	return ladder.Unbound()
}

// sysfsDir is the folder of one CPU.
type sysfsDir struct {
	root fs.FS
	path string
}

func (d sysfsDir) position() ladder.Position {
	at := ladder.Position{Socket: d.number("topology/physical_package_id", 0)}
	_, inSocket := d.cpuList("topology/core_siblings_list")
	inDomain := inSocket
	for _, node := range d.glob("node[0-9]*") {
		number, _ := strconv.Atoi(strings.TrimPrefix(node, "node"))
		if _, n := d.cpuList("../../node/" + node + "/cpulist"); n > 0 && n < inSocket {
			at.NUMA, inDomain = 1+number, n
		}
	}
	if first, n := d.cpuList(d.lastLevelCache() + "/shared_cpu_list"); n > 0 && n < inSocket && n <= inDomain {
		at.Cache = 1 + first
	}
	return at
}

func (d sysfsDir) lastLevelCache() (last string) {
	highest := 0
	for _, cache := range d.glob("cache/index[0-9]*") {
		if level := d.number(cache+"/level", 0); level > highest {
			highest, last = level, cache
		}
	}
	return last
}

func (d sysfsDir) glob(pattern string) []string {
	names, _ := fs.Glob(d.root, d.path+"/"+pattern) // the patterns are well formed
	for i, name := range names {
		names[i] = strings.TrimPrefix(name, d.path+"/")
	}
	return names
}

func (d sysfsDir) text(name string) string {
	text, _ := fs.ReadFile(d.root, path.Join(d.path, name))
	return strings.TrimSpace(string(text))
}

func (d sysfsDir) number(name string, otherwise int) int {
	if n, err := strconv.Atoi(d.text(name)); err == nil && n >= 0 {
		return n
	}
	return otherwise
}

// cpuList returns the first member and the size of a list such as 0-3,64-67. The size is 0 if there is none.
func (d sysfsDir) cpuList(name string) (first, count int) {
	for span := range strings.SplitSeq(d.text(name), ",") {
		var from, to int
		switch n, _ := fmt.Sscanf(span, "%d-%d", &from, &to); n {
		case 0:
			return 0, 0
		case 1:
			to = from
		}
		if count == 0 {
			first = from
		}
		count += to - from + 1
	}
	return first, count
}
