package measure

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/backend/real"
	"github.com/simrun/simrun/internal/scenario"
)

// mostPairs is enough to saturate an adapter.
const mostPairs = 32

// networkRows plans the rows between the launcher's first two nodes, and says what its ranks leave unmeasured.
func (m *Machine) networkRows() (rows []*Row, missing []string) {
	two := layout{nodes: 2, ranks: 2, mapBy: scenario.ByCore}
	pair := m.ranksFor(two)
	if pair == nil {
		pair = []int{0, slices.IndexFunc(m.ranks, func(r real.Rank) bool { return r.Host == 1 })}
		missing = append(missing, "no two ranks are at the start of their nodes, so others stand in for them between nodes; start a rank on every core")
	}
	rows = two.rows(pointToPoint(), pair)

	// The mean of this and the first pair shows what the further socket pays.
	bothSockets := layout{nodes: 2, ranks: 4, mapBy: scenario.BySocket}
	if ranks := m.ranksFor(bothSockets); ranks != nil && m.shape.Sockets > 1 {
		rows = append(rows, bothSockets.rows([]benchmark{{op: scenario.Pingpong, sizes: sizes(8, 4*kib)}}, ranks)...)
	}
	several := false
	for pairs := 2; pairs <= mostPairs; pairs *= 4 {
		l := layout{nodes: 2, ranks: 2 * pairs, mapBy: scenario.ByCore}
		if ranks := m.ranksFor(l); ranks != nil {
			rows = append(rows, l.rows(manyPairs(), ranks)...)
			several = true
		}
	}
	if !several && m.shape.Cores() > 1 {
		missing = append(missing, "the adapter's message rate is not measured, as it takes several ranks on each node; start a rank on every core")
	}
	for _, mapBy := range []scenario.MapBy{scenario.ByCore, scenario.BySocket, scenario.ByNode} {
		whole := layout{nodes: m.Hosts(), ranks: len(m.ranks), mapBy: mapBy}
		if slices.Equal(m.ranksFor(whole), firstRanks(len(m.ranks))) {
			return append(rows, whole.rows(acrossNodes(), nil)...), missing
		}
	}
	return rows, append(missing, "no collective is measured between nodes, as the ranks are not laid out evenly by core, socket or node")
}

// ranksFor returns a rank of the launcher for each of a layout, on the same node and sharing
// the same cache. It is nil if there are not enough of those.
func (m *Machine) ranksFor(l layout) (ranks []int) {
	s, err := scenario.Read(m.cluster(l.nodes) + l.job())
	if err != nil {
		return nil
	}
	placement, err := s.Place()
	if err != nil {
		return nil
	}
	free := slices.Clone(m.ranks)
	for _, slot := range placement.Slots {
		rank := slices.Index(free, real.Rank{Host: int(slot.Node), Position: m.cores[slot.Core].Position})
		if rank < 0 {
			return nil
		}
		ranks = append(ranks, rank)
		free[rank].Host = -1
	}
	return ranks
}

// launchedJob is a scenario with as many ranks on each node as the launcher has started.
func (m *Machine) launchedJob() string {
	counts := make([]int, m.Hosts())
	for _, r := range m.ranks {
		counts[r.Host]++
	}
	return fmt.Sprintf("cluster: {nodes: %d, node: {sockets: 1, cores_per_socket: %d}}\njob: {ranks_per_node: %s}\n",
		len(counts), slices.Max(counts), strings.ReplaceAll(fmt.Sprint(counts), " ", ", "))
}
