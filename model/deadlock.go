package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/sim"
)

// DeadlockError is a cycle of links, each of which waits for room in a buffer whose packets wait for the next.
type DeadlockError struct {
	// Links are named by the ports that send on them, as in "leaf1:7".
	Links []string
}

func (e *DeadlockError) Error() string {
	return fmt.Sprintf("the fabric is deadlocked: each of the ports %s waits for credit that the next holds, in a cycle; "+
		"the forwarding tables make a credit loop, so route the fabric up and down, or remove cluster.topology.routes",
		strings.Join(e.Links, ", "))
}

// Deadlock returns a [*DeadlockError] if a cycle of links has stood still since a time. Once the
// kernel is idle, any time will do that is no earlier than its own.
func (m *Machine) Deadlock(since sim.Time) error {
	stuck := func(o *output) bool { return o != nil && o.stalled && o.stalledSince <= since }
	awaits := map[int32]int32{} // from a link to one for which its packets wait
	for _, o := range m.outputs {
		if !stuck(o) {
			continue
		}
		for l := range o.vls {
			for _, turn := range l.line.turns {
				awaits[turn.Value.via] = o.link
			}
		}
	}
	first := slices.IndexFunc(m.outputs, stuck)
	var walk []int32
	id, waiting := int32(first), first >= 0
	for waiting && !slices.Contains(walk, id) {
		walk = append(walk, id)
		id, waiting = awaits[id]
	}
	if !waiting {
		return nil
	}
	e := &DeadlockError{}
	for _, id := range walk[slices.Index(walk, id):] {
		from, _ := m.ends(id)
		e.Links = append(e.Links, from)
	}
	return e
}
