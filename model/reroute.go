package model

import "sync/atomic"

// rerouting is what the switches know of dead links, and the routes that follow from it.
type rerouting struct {
	avoided map[int32]int             // by link: how many times over
	out     [][]int32                 // by switch: its links
	hops    []atomic.Pointer[[]int32] // by destination switch, then by switch; made on first use
}

// unreachable is the distance of a switch that is cut off.
const unreachable = -1

// Avoid makes routes go round links, wherever another path exists, until undo is called.
// It needs what [Machine.Impair] does.
func (m *Machine) Avoid(links []LinkID) (undo func()) {
	m.countAvoided(links, 1)
	return func() { m.countAvoided(links, -1) }
}

func (m *Machine) countAvoided(links []LinkID, change int) {
	if m.rerouting == nil {
		m.rerouting = &rerouting{avoided: map[int32]int{}, out: make([][]int32, m.switches)}
		for id := range m.portLinks {
			from := m.shape.Link(id).From
			m.rerouting.out[from] = append(m.rerouting.out[from], id)
		}
	}
	m.oneLane, m.perPacket = false, true
	d := m.rerouting
	for _, link := range links {
		if id := int32(link); id < m.portLinks {
			d.avoided[id] += change
			if d.avoided[id] == 0 {
				delete(d.avoided, id)
			}
		}
	}
	d.hops = make([]atomic.Pointer[[]int32], m.switches)
	if len(d.avoided) == 0 {
		m.rerouting = nil
	}
}

// reroute appends the links that msg may take out of sw, the preferred one first. A static
// route that is still whole stays. Any other step comes closer over live links, so none loops.
// Where no path is left, the message keeps to its route and is lost there.
func (m *Machine) reroute(sw int32, msg *Message, into []int32) []int32 {
	hops := m.hopsTo(msg.sw)
	if hops[sw] == unreachable || !m.adaptive && m.intact(sw, msg) {
		return append(into, m.shape.Next(sw, msg.address))
	}
	for _, id := range m.rerouting.out[sw] {
		if m.rerouting.avoided[id] == 0 && hops[m.links[id].to] == hops[sw]-1 {
			into = append(into, id)
		}
	}
	mine := int(msg.address) % len(into) // spreads the destinations
	into[0], into[mine] = into[mine], into[0]
	return into
}

// intact reports whether the static route from sw on avoids all that it should.
func (m *Machine) intact(sw int32, msg *Message) bool {
	for sw != msg.sw {
		id := m.shape.Next(sw, msg.address)
		if m.rerouting.avoided[id] > 0 {
			return false
		}
		sw = int32(m.links[id].to)
	}
	return true
}

// hopsTo returns each switch's distance from a target over live links, by breadth-first search.
func (m *Machine) hopsTo(target int32) []int32 {
	d := m.rerouting
	if hops := d.hops[target].Load(); hops != nil {
		return *hops
	}
	hops := make([]int32, m.switches)
	for sw := range hops {
		hops[sw] = unreachable
	}
	hops[target] = 0
	for queue := []int32{target}; len(queue) > 0; queue = queue[1:] {
		for _, id := range d.out[queue[0]] {
			if l := m.shape.Link(id); hops[l.To] == unreachable && d.avoided[l.Reverse] == 0 {
				hops[l.To] = hops[queue[0]] + 1
				queue = append(queue, l.To)
			}
		}
	}
	d.hops[target].Store(&hops)
	return hops
}
