package tune

import (
	"maps"
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// Target is a library whose choices are the only ones to search.
type Target interface {
	Name() string
	// Runs reports whether the library can run a flat method on so many ranks, in the same shape.
	Runs(op schedule.Op, ranks int, m coll.Method) bool
	// JobWide names the library's setting for a method's radix, if that has one value for all calls.
	JobWide(op schedule.Op, m coll.Method) string
}

// agreeOnRadices gives each job-wide radix the value at which all cases together lose
// least, and returns which methods are then left.
func agreeOnRadices(a ask, target Target, cases []*verdict) func(schedule.Op, coll.Method) bool {
	if target == nil {
		return func(schedule.Op, coll.Method) bool { return true }
	}
	wanted := map[string][]int{}
	for _, v := range cases {
		if ranked := v.ranked(); len(ranked) > 0 {
			if m := ranked[0].method; target.JobWide(v.op, m) != "" && len(m.Radix) > 0 {
				name := target.JobWide(v.op, m)
				wanted[name] = append(wanted[name], m.Radix[0])
			}
		}
	}
	agreed := map[string]int{}
	allowed := func(op schedule.Op, m coll.Method) bool {
		name := target.JobWide(op, m)
		return name == "" || len(m.Radix) == 0 || m.Radix[0] == agreed[name]
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		best, least := 0, never
		for _, k := range slices.Compact(slices.Sorted(slices.Values(wanted[name]))) {
			var loss float64
			for _, l := range each(a, cases, func(a ask, v *verdict) float64 { return v.lossAt(a, name, k) }) {
				loss += l
			}
			if best == 0 || loss < least {
				best, least = k, loss
			}
		}
		agreed[name] = best
	}
	return allowed
}

// lossAt returns how many times slower a case gets if a job-wide radix is k.
func (v *verdict) lossAt(a ask, name string, k int) float64 {
	bound := func(e *entry) bool { return v.target.JobWide(v.op, e.method) == name && len(e.method.Radix) > 0 }
	ranked := v.ranked()
	i := slices.IndexFunc(ranked, bound)
	if i < 0 {
		return 1
	}
	m := ranked[i].method
	m.Radix = []int{k}
	var e *entry
	if c := v.considerMethod(m); c != nil {
		v.run(a, c, never)
		e = c.entry
	}
	if e != nil && bound(e) {
		e.method = m // on few ranks, other radices make the same tree
	}
	least := e.time()
	v.idle = 0
	v.settle(a, func(m coll.Method) bool { return !bound(&entry{method: m}) })
	ranked = v.ranked()
	if i := slices.IndexFunc(ranked, func(e *entry) bool { return !bound(e) }); i >= 0 {
		least = min(least, ranked[i].time())
	}
	return least / max(ranked[0].time(), 1)
}
