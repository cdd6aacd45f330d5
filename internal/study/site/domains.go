package site

import (
	"maps"
	"slices"
)

// hwlocCore is a core, or a thread where the file shows no cores.
type hwlocCore struct {
	cpus               cpuset
	pkg, cache, domain int
}

// maxDomains bounds the NUMA domains of a file, at the most that Linux can have.
const maxDomains = 1024

// sharing returns the distinct sizes, in cores, of the parts into which something divides the sockets.
func sharing(cores []hwlocCore, part func(hwlocCore) int) []int {
	sizes := map[[2]int]int{}
	for _, c := range cores {
		sizes[[2]int{c.pkg, part(c)}]++
	}
	return slices.Compact(slices.Sorted(maps.Values(sizes)))
}

// takeLadder finds the NUMA domains and last-level caches that divide the sockets evenly.
func (h *hwlocReader) takeLadder(r *Report) {
	cores := h.allCores
	if len(cores) == 0 {
		cores = h.allThreads
	}
	// Memory of another kind is a domain too, with the processors of one or more ordinary ones.
	slices.SortStableFunc(h.domains, func(a, b cpuset) int { return a.count() - b.count() })
	for i := range cores {
		cores[i].domain = slices.IndexFunc(h.domains, cores[i].cpus.overlaps)
	}
	even := func(what string, sizes []int) int {
		switch {
		case len(sizes) == 1 && h.cores%sizes[0] == 0:
			return sizes[0]
		case len(sizes) > 0 && sizes[0] < h.cores:
			r.warn("%s: left out the %s, which have %v cores, since a socket's are alike", h.origin.file, what, sizes)
		}
		return h.cores
	}
	domain := even("NUMA domains", sharing(cores, func(c hwlocCore) int { return c.domain }))
	if domain < h.cores {
		h.numa = h.cores / domain
		r.found("%s: each socket has %d NUMA domains", h.origin.file, h.numa)
	}
	cache := even("last-level caches", sharing(cores, func(c hwlocCore) int { return c.cache }))
	// A core's own cache is no level between cores.
	if cache > 1 && cache < h.cores && domain%cache == 0 {
		h.cache = cache
		r.found("%s: each %d cores share a last-level cache", h.origin.file, cache)
	}
	for i := range h.adapters {
		if h.numa > 1 {
			h.placeInDomain(&h.adapters[i], h.homes[i].cpus, cores)
		}
	}
}

// placeInDomain gives an adapter its NUMA domain, if it is local to just one. A scenario
// numbers them in the order of their cores.
func (h *hwlocReader) placeInDomain(a *adapter, local cpuset, cores []hwlocCore) {
	var order, near []int
	for _, c := range cores {
		domain := c.domain
		if !slices.Contains(order, domain) {
			order = append(order, domain)
		}
		if local.overlaps(c.cpus) && !slices.Contains(near, domain) {
			near = append(near, domain)
		}
	}
	if len(near) == 1 && len(order) == h.sockets*h.numa {
		a.NUMA = new(slices.Index(order, near[0]))
	}
}
