package model

import "github.com/simrun/simrun/sim"

// Key returns the node's next key, for a [Node.Report] that another cell may have to make.
func (n *Node) Key() sim.Key { return n.source.Next() }

// Report schedules an event on the node from any cell, a [Machine.Lag] from now. It uses no link.
func (n *Node) Report(from *sim.Partition, key sim.Key, h sim.Handler) {
	from.Send(n.cell, from.Now()+n.machine.Lag(), key, h)
}

// Lag returns how soon one cell can affect another. It is 0 on a machine that is not split.
func (m *Machine) Lag() sim.Time {
	if m.Kernel.Serial() {
		return 0
	}
	return m.lookahead
}
