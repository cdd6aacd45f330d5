package subgroup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Level is what the members of a group have in common.
type Level uint8

// The levels, from the nearest to the farthest.
const (
	Socket Level = iota
	Node
	Switch
	Network
)

var levelNames = [...]string{"socket", "node", "switch", "network"}

// Levels returns every level.
func Levels() []Level { return []Level{Socket, Node, Switch, Network} }

func (l Level) String() string { return levelNames[l] }

// Place says where a rank runs.
type Place struct {
	// Domain is equal for ranks that reach each other through shared memory, and -1
	// for a rank that has none.
	Domain int32
	// Socket counts within the node. It is -1 for an unbound rank.
	Socket int32
	// Switch is the leaf switch, or -1 if that is unknown.
	Switch int32
	// Node is equal for the ranks of one host.
	Node int32
}

// Layout describes the ranks of a communicator.
type Layout interface {
	Size() int
	Place(rank int) Place
	// Reaches reports whether a transport joins two ranks; "" means any transport.
	Reaches(a, b int, transport string) bool
}

// Grouper partitions the ranks that are still candidates at one level.
type Grouper struct {
	Level Level
	// Transport narrows a Network grouper to the ranks that it reaches.
	Transport string
}

func (g Grouper) String() string {
	if g.Transport == "" {
		return g.Level.String()
	}
	return g.Level.String() + ":" + g.Transport
}

// ParseGroupers reads names such as "socket" and "network:verbs".
func ParseGroupers(names []string) ([]Grouper, error) {
	if len(names) == 0 {
		return nil, errors.New("no grouper is named; the usual list is socket, node, network")
	}
	groupers := make([]Grouper, 0, len(names))
	for _, name := range names {
		g, err := parseGrouper(name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(groupers, g) {
			return nil, fmt.Errorf("grouper %s is named twice", g)
		}
		groupers = append(groupers, g)
	}
	return groupers, nil
}

func parseGrouper(name string) (Grouper, error) {
	kind, key, keyed := strings.Cut(strings.ToLower(name), ":")
	level := slices.Index(levelNames[:], strings.TrimSpace(kind))
	g := Grouper{Level: Level(level), Transport: strings.TrimSpace(key)}
	switch {
	case level < 0:
		return g, fmt.Errorf("unknown grouper %q; use socket, node, switch, network or network:TRANSPORT", name)
	case keyed && g.Level != Network:
		return g, fmt.Errorf("grouper %q: only network takes a transport", name)
	case keyed && !slices.Contains([]string{"shm", "verbs", "psm2"}, g.Transport):
		return g, fmt.Errorf("grouper %q: the transport must be shm, verbs or psm2", name)
	}
	return g, nil
}

// partition returns the classes of the ascending candidates, each ascending.
// Candidates that belong nowhere are left out.
func (g Grouper) partition(candidates []int32, l Layout) [][]int32 {
	if g.Level == Network {
		return byReach(candidates, l, g.Transport)
	}
	// Neighbours mostly share a class, so stretches of them are sorted, not each one.
	type stretch struct {
		key        int64
		first, end int32
	}
	stretches := make([]stretch, 0, len(candidates)) // only what is used is ever touched
	for i, rank := range candidates {
		if key, last := g.key(l.Place(int(rank))), len(stretches)-1; last >= 0 && stretches[last].key == key {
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
			classes, first = append(classes, slices.Clip(ranks[first:])), len(ranks)
		}
	}
	return classes
}

// key is equal within a class, and negative for a rank that is in none.
func (g Grouper) key(p Place) int64 {
	switch g.Level {
	case Socket:
		return int64(p.Domain)<<32 | int64(p.Socket)
	case Node:
		return int64(p.Domain)
	default:
		return int64(p.Switch)
	}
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
		classes, rest = append(classes, class), unreached
	}
	return classes
}
