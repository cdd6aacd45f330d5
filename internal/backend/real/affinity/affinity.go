// Package affinity settles the ranks of a real run on their hosts: a CPU for each, and one
// clock for all.
package affinity

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/simrun/simrun/hw/host/posix"
	"github.com/simrun/simrun/internal/ladder"
)

// Site is where a rank finds itself.
type Site struct {
	// Host is equal for the ranks of one kernel, and Clock for those that share CLOCK_MONOTONIC.
	Host, Clock string
	CPUs        []posix.CPU
}

// Find returns this process's site.
func Find() (Site, error) {
	cpus, err := posix.Allowed()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	name, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/time") // absent before Linux 5.6
	host := cmp.Or(strings.TrimSpace(string(boot)), name)
	return Site{Host: host, Clock: host + namespace, CPUs: cpus}, err
}

// Hosts counts the hosts of a job.
func Hosts(sites []Site) int {
	hosts := map[string]bool{}
	for _, s := range sites {
		hosts[s.Host] = true
	}
	return len(hosts)
}

// Binding is a rank's share of its host.
type Binding struct {
	// CPU is the one that the rank is to be pinned to, unless it is Crowded.
	CPU int
	// Crowded says that the rank is one of so many Ranks that have fewer CPUs.
	Crowded     bool
	Ranks, CPUs int
}

// Bind deals the CPUs that some ranks of a host have in common to those ranks, in
// order: filling the host, or alternating between its sockets, domains or caches. So a rank stays within
// whatever a launcher has bound it to.
func Bind(sites []Site, rank int, alternate ladder.Level) Binding {
	own, turn, sharers := sites[rank], 0, 0
	for other, s := range sites {
		if s.Host == own.Host && slices.Equal(s.CPUs, own.CPUs) {
			sharers++
			if other < rank {
				turn++
			}
		}
	}
	b := Binding{Crowded: sharers > len(own.CPUs), Ranks: sharers, CPUs: len(own.CPUs)}
	if !b.Crowded {
		b.CPU = across(own.CPUs, alternate)[turn].ID
	}
	return b
}

func across(cpus []posix.CPU, level ladder.Level) []posix.CPU {
	place, taken := map[int]int{}, map[ladder.Position]int{}
	for _, c := range cpus {
		place[c.ID] = taken[c.Within(level)]
		taken[c.Within(level)]++
	}
	return slices.SortedStableFunc(slices.Values(cpus), func(a, b posix.CPU) int { return place[a.ID] - place[b.ID] })
}
