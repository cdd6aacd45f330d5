package scenario

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/model/topology"
)

// readHosts fills in the job's members from job.hosts or job.hostfile.
func (s *Scenario) readHosts() error {
	job := &s.Job
	switch {
	case job.Hosts != "" && job.Hostfile != "":
		return s.Errorf("job.hostfile", "job.hosts names the nodes too; keep one")
	case job.Hosts != "":
		m := newMembership(s)
		if err := m.add(job.Hosts, 0); err != nil {
			return s.Errorf("job.hosts", "%v", err)
		}
		if m.repeated != "" {
			return s.Errorf("job.hosts", "%s is named twice; name it once, and give its slots in job.ranks_per_node", m.repeated)
		}
		job.Members = m.members(false)
	case job.Hostfile != "":
		text, err := readFile(job.Hostfile)
		if err != nil {
			return s.Errorf("job.hostfile", "%v", err)
		}
		if job.Members, err = parseHostfile(s, job.Hostfile, string(text)); err != nil {
			return err
		}
	default:
		return nil
	}
	if len(job.Members) == 0 {
		return s.Errorf("job", "no host is named; name at least one")
	}
	return nil
}

// hostLine is a line of Open MPI's, MPICH's or a batch system's host file.
var hostLine = regexp.MustCompile(`^([^\s:=]+)(?:(?:\s*:\s*|\s+(?i:slots|cpu)\s*=\s*|\s+)([1-9]\d{0,5}))?(?:\s+(?i:max[-_]slots)\s*=\s*\d+)?$`)

func parseHostfile(s *Scenario, name, text string) ([]Member, error) {
	m := newMembership(s)
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		pos := tree.Pos{File: name, Line: i + 1}
		parts := hostLine.FindStringSubmatch(line)
		if parts == nil {
			return nil, pos.Errorf("", "%.60q is no line of a host file; write a name, and then slots=N if you wish", line)
		}
		slots, _ := strconv.Atoi(parts[2])
		if err := m.add(parts[1], slots); err != nil {
			return nil, pos.Errorf("", "%v", err)
		}
	}
	return m.members(m.repeated != ""), nil
}

// membership gathers the nodes that a job names.
type membership struct {
	s        *Scenario
	byName   map[string]int
	order    []int
	mentions map[int]mention // by node
	names    int
	repeated string // a host that was named twice
}

// mention counts a host's slots, and the times that it was named without any.
type mention struct{ slots, bare int }

func newMembership(s *Scenario) *membership {
	m := &membership{s: s, byName: map[string]int{}, mentions: map[int]mention{}}
	for node := range min(s.Cluster.Nodes, len(s.Cluster.Topology.Hosts)) {
		m.byName[strings.ToLower(s.hostName(node))] = node
	}
	return m
}

// find returns the node of a name, which is the topology's or ends in the node's number.
func (m *membership) find(name string) (int, bool) {
	if node, named := m.byName[strings.ToLower(name)]; named {
		return node, true
	}
	node, err := strconv.Atoi(strings.TrimLeftFunc(name, unicode.IsLetter))
	return node, err == nil && node >= 0 && node < m.s.Cluster.Nodes && strings.EqualFold(m.s.hostName(node), name)
}

func (m *membership) add(list string, slots int) error {
	names, err := topology.ExpandHosts(list, topology.MaxNodes-m.names)
	m.names += len(names)
	for _, name := range names {
		node, known := m.find(name)
		if !known {
			short, _, _ := strings.Cut(name, ".") // without its domain
			node, known = m.find(short)
			if !known {
				return fmt.Errorf("the cluster has no host %q; its hosts go from %s to %s", name, m.s.hostName(0), m.s.hostName(m.s.Cluster.Nodes-1))
			}
		}
		count, seen := m.mentions[node]
		if seen {
			m.repeated = name
		} else {
			m.order = append(m.order, node)
		}
		count.slots += slots
		if slots == 0 {
			count.bare++
		}
		m.mentions[node] = count
	}
	return err
}

// members returns the nodes in the order first named. If lines are slots, as in a
// batch system's file, each bare name counts as one.
func (m *membership) members(linesAreSlots bool) []Member {
	members := make([]Member, len(m.order))
	for i, node := range m.order {
		members[i] = Member{Node: node, Slots: m.mentions[node].slots}
		if linesAreSlots {
			members[i].Slots += m.mentions[node].bare
		}
	}
	return members
}
