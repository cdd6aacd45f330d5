package subgroup

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/ladder"
)

// Level is what the members of a group have in common.
type Level = ladder.Level

// The levels, from the nearest to the farthest.
const (
	// Run is the level named group: a run of consecutive ranks of a node.
	Run     = ladder.Group
	Cache   = ladder.Cache
	NUMA    = ladder.NUMA
	Socket  = ladder.Socket
	Node    = ladder.Node
	Switch  = ladder.Switch
	Network = ladder.Network
)

// Levels returns every level.
func Levels() []Level { return []Level{Run, Cache, NUMA, Socket, Node, Switch, Network} }

// Place says where a rank runs.
type Place struct {
	// Domain is equal for ranks that reach each other through shared memory, and -1
	// for a rank that has none.
	Domain int32
	ladder.Position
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
	// Size is the ranks of each run, for the grouper named group. It is 0 until it is settled.
	Size int
}

func (g Grouper) String() string {
	switch {
	case g.Transport != "":
		return g.Level.String() + ":" + g.Transport
	case g.Size > 0:
		return g.Level.String() + ":" + strconv.Itoa(g.Size)
	}
	return g.Level.String()
}

// ParseGroupers reads names such as "socket", "group:8" and "network:verbs".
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
		if slices.ContainsFunc(groupers, func(other Grouper) bool { return other.Level == g.Level && other.Transport == g.Transport }) {
			return nil, fmt.Errorf("grouper %s is named twice", Grouper{Level: g.Level, Transport: g.Transport})
		}
		groupers = append(groupers, g)
	}
	return groupers, nil
}

func parseGrouper(name string) (Grouper, error) {
	kind, key, keyed := strings.Cut(strings.ToLower(name), ":")
	level := slices.Index(ladder.Names[:], strings.TrimSpace(kind))
	g := Grouper{Level: Level(level), Transport: strings.TrimSpace(key)}
	switch {
	case strings.HasPrefix(name, "{"): // YAML has read "group: 8" as a map
		return g, errors.New("a grouper is one word; put no space after its colon, as in group:8")
	case level < 0:
		return g, fmt.Errorf("unknown grouper %q; use group, group:SIZE, cache, numa, socket, node, switch, network or network:TRANSPORT", name)
	case keyed && g.Level == Run:
		size, err := strconv.Atoi(g.Transport)
		if err != nil || size < 1 {
			return g, fmt.Errorf("grouper %q: the size must be a number of ranks, as in group:8", name)
		}
		return Grouper{Level: Run, Size: size}, nil
	case keyed && g.Level != Network:
		return g, fmt.Errorf("grouper %q: only network takes a transport, and only group a size", name)
	case keyed && !slices.Contains([]string{"shm", "verbs", "psm2"}, g.Transport):
		return g, fmt.Errorf("grouper %q: the transport must be shm, verbs or psm2", name)
	}
	return g, nil
}
