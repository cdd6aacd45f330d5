package model

import (
	"fmt"
	"maps"
	"slices"

	"github.com/simrun/simrun/sim"
)

// LinkLoad is what one direction of a cable has carried.
type LinkLoad struct {
	// From and To name its ends, as in "leaf1:7" and "node3 mlx5_0:1".
	From, To string
	// Bytes includes the packets' headers.
	Messages, Bytes, Dropped int64
	// Busy is the time spent sending. Delay sums what the messages lost to others.
	Busy, Delay sim.Time
	// CreditWait is the time in which it had packets to send, and the buffer ahead no room for them.
	CreditWait sim.Time
	// WaitsFor splits that by the link out of the next switch which then made room.
	WaitsFor map[LinkID]sim.Time
}

func (m *Machine) countPacket(id int32, msg *Message, busy, delay sim.Time) {
	m.countMessage(id, msg, int64(msg.wire))
	m.counters[id].add(int64(msg.wire), busy, delay)
}

// count counts a train that starts then. A message counts on the links that its first one takes.
func (o *output) count(t *train, start, busy sim.Time) {
	m := o.machine
	if t.first {
		m.countMessage(o.link, t.msg, t.flow.wire)
	}
	m.counters[o.link].add(t.bytes, busy, max(start-t.since, 0))
}

func (m *Machine) countMessage(id int32, msg *Message, bytes int64) {
	m.counters[id].Messages++
	if m.recorder != nil {
		m.recorder.crossed(msg, m.healthy(id), bytes)
	}
}

func (l *LinkLoad) add(bytes int64, busy, delay sim.Time) {
	l.Bytes += bytes
	l.Busy += busy
	l.Delay += delay
}

// Loads returns a copy of each cable's counts, by [LinkID] and without the names. It needs [Config.Counters].
func (m *Machine) Loads() []LinkLoad {
	loads := slices.Clone(m.counters[:m.Links()])
	for i := range loads {
		loads[i].WaitsFor = maps.Clone(loads[i].WaitsFor)
	}
	return loads
}

// LoadSince returns what a link has carried since it had an earlier load, and names the port
// that it mostly waited for, if it waited. It needs [Config.Counters].
func (m *Machine) LoadSince(id LinkID, was *LinkLoad) (load LinkLoad, waitsFor string) {
	load = m.counters[id]
	load.From, load.To = m.ends(int32(id))
	load.Messages -= was.Messages
	load.Bytes -= was.Bytes
	load.Dropped -= was.Dropped
	load.Busy -= was.Busy
	load.Delay -= was.Delay
	load.CreditWait -= was.CreditWait
	var longest sim.Time
	for _, holder := range slices.Sorted(maps.Keys(load.WaitsFor)) {
		if wait := load.WaitsFor[holder] - was.WaitsFor[holder]; wait > longest && int(holder) < m.Links() {
			longest = wait
			waitsFor, _ = m.ends(int32(holder))
		}
	}
	load.WaitsFor = nil
	return load, waitsFor
}

func (m *Machine) ends(id int32) (from, to string) {
	if id < m.portLinks {
		cable := m.shape.Link(id)
		return m.switchPort(cable.From, cable.FromPort), m.switchPort(cable.To, cable.ToPort)
	}
	port := PortID(id-m.portLinks) / 2
	info := m.PortInfo(port)
	at := m.attach(info.Node, int(port-info.Node.firstPort), info.Spec)
	if id == m.uplink(port) {
		return info.String(), m.switchPort(at.Switch, at.Port)
	}
	return m.switchPort(at.Switch, at.Port), info.String()
}

func (m *Machine) switchPort(sw, port int32) string {
	if sw >= m.switches {
		return fmt.Sprintf("%s:%d", m.networks[sw-m.switches], port)
	}
	return fmt.Sprintf("%s:%d", m.shape.SwitchName(sw), port)
}
