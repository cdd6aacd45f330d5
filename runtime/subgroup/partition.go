package subgroup

import (
	"cmp"
	"slices"
)

// partition returns the classes of the ascending candidates, each ascending.
// Candidates that belong nowhere are left out. The later groupers are those that follow g.
func (g Grouper) partition(candidates []int32, l Layout, later []Grouper) [][]int32 {
	switch g.Level {
	case Network:
		return byReach(candidates, l, g.Transport)
	case Run:
		return byRun(candidates, l, g.Size)
	}
	follows := func(level Level) bool { return slices.Contains(later, Grouper{Level: level}) }
	numaFollows, socketFollows := follows(NUMA), follows(Socket)
	return byKey(candidates, func(rank int) int64 {
		p := l.Place(rank)
		// A level that the machine lacks is the one above it, whose own grouper has the first claim.
		lacksCache := g.Level == Cache && p.Cache == 0
		lacksNUMA := (lacksCache || g.Level == NUMA) && p.NUMA == 0
		if lacksCache && numaFollows || lacksNUMA && socketFollows {
			return -1
		}
		return g.key(p)
	})
}

// byKey makes a class of the candidates of each key that is not negative.
func byKey(candidates []int32, keyOf func(rank int) int64) [][]int32 {
	// Neighbours mostly share a class, so stretches of them are sorted, not each one.
	type stretch struct {
		key        int64
		first, end int32
	}
	var stretches []stretch
	for i, rank := range candidates {
		key, last := keyOf(int(rank)), len(stretches)-1
		if last >= 0 && stretches[last].key == key {
			stretches[last].end++
		} else {
			stretches = append(stretches, stretch{key, int32(i), int32(i + 1)})
		}
	}
	slices.SortFunc(stretches, func(a, b stretch) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.first, b.first))
	})
	var classes [][]int32
	ranks, first := make([]int32, 0, len(candidates)), 0
	for i, s := range stretches {
		if s.key < 0 {
			continue
		}
		ranks = append(ranks, candidates[s.first:s.end]...)
		if i+1 == len(stretches) || stretches[i+1].key != s.key {
			classes = append(classes, slices.Clip(ranks[first:]))
			first = len(ranks)
		}
	}
	return classes
}

// key is equal within a class, and negative for a rank that is in none.
func (g Grouper) key(p Place) int64 {
	switch g.Level {
	case Cache, NUMA, Socket:
		if p.Socket < 0 {
			return -1
		}
		// Caches and domains are numbered across the node, so the nearest that is known tells the class.
		switch at := p.Within(g.Level); {
		case at.Cache != 0:
			return int64(p.Domain)<<32 | int64(at.Cache)<<2 | 2
		case at.NUMA != 0:
			return int64(p.Domain)<<32 | int64(at.NUMA)<<2 | 1
		}
		return int64(p.Domain)<<32 | int64(p.Socket)<<2
	case Node:
		return int64(p.Domain)
	default:
		return int64(p.Switch)
	}
}

// byRun cuts the ranks that share memory into runs of so many, of which the last may be shorter.
func byRun(candidates []int32, l Layout, size int) [][]int32 {
	run, seen := make([]int32, l.Size()), map[int32]int{}
	for rank := range run {
		domain := l.Place(rank).Domain
		run[rank] = int32(seen[domain] / size)
		seen[domain]++
	}
	return byKey(candidates, func(rank int) int64 { return int64(l.Place(rank).Domain)<<32 | int64(run[rank]) })
}

// byReach lets the lowest candidate take all that it reaches, and so on with the
// rest: one pass for each island of the network.
func byReach(candidates []int32, l Layout, transport string) [][]int32 {
	var classes [][]int32
	for rest := slices.Clone(candidates); len(rest) > 0; {
		leader := rest[0]
		class, unreached := []int32{leader}, rest[:0]
		for _, rank := range rest[1:] {
			if l.Reaches(int(leader), int(rank), transport) {
				class = append(class, rank)
			} else {
				unreached = append(unreached, rank)
			}
		}
		classes = append(classes, class)
		rest = unreached
	}
	return classes
}
