package site

import (
	"cmp"
	"slices"

	"github.com/simrun/simrun/internal/words"
	"github.com/simrun/simrun/model/topology"
)

// maxSlurmNames bounds the names that the lists of one file expand to.
const maxSlurmNames = 1 << 17

// slurmSwitch is a switch, block, ring or torus of Slurm's.
type slurmSwitch struct {
	networkSwitch
	at              place
	hosts, children []string
	uncabled        bool // it is no switch, but a group of hosts

	parents int
	ports   int // in use
	below   int // the uplinks that would carry all it has under it
	state   visit
}

type visit uint8

const (
	unvisited visit = iota
	visiting
	visited
)

// slurmTree turns Slurm's topology, which names no ports, into cables.
type slurmTree struct {
	fabric
	lines  []*slurmSwitch
	byName map[string]*slurmSwitch
	budget int // of names
	report *Report
}

// newSlurmTree starts the site's outline.
func (s *Site) newSlurmTree(src source) (*slurmTree, error) {
	start := place{src.name, 1}
	if s.outlined != nil {
		return nil, start.errorf("%s has listed the switches already; give one of Slurm's topology files", s.outlined.origin.file)
	}
	t := &slurmTree{fabric: fabric{origin: start}, byName: map[string]*slurmSwitch{}, budget: maxSlurmNames, report: &s.report}
	s.outlined = &t.fabric
	return t, nil
}

// expand appends the names of a host list.
func (t *slurmTree) expand(at place, list string, into *[]string) error {
	names, err := topology.ExpandHosts(list, maxSlurmNames)
	if err != nil {
		return at.errorf("%v", err)
	}
	t.budget -= len(names)
	if t.budget < 0 {
		return at.errorf("the file lists more than %d names, which is the limit; leave some out", maxSlurmNames)
	}
	*into = append(*into, names...)
	return nil
}

func (t *slurmTree) define(sw *slurmSwitch) error {
	if earlier := t.byName[sw.name]; earlier != nil {
		return sw.at.errorf("switch %s was defined on line %d already; join the two", sw.name, earlier.at.line)
	}
	t.add(sw)
	return nil
}

func (t *slurmTree) add(sw *slurmSwitch) {
	t.byName[sw.name] = sw
	t.lines = append(t.lines, sw)
	t.switches = append(t.switches, &sw.networkSwitch)
}

func (sw *slurmSwitch) nextPort() switchPort {
	sw.ports++
	return switchPort{&sw.networkSwitch, sw.ports}
}

func (t *slurmTree) connect() error {
	t.plugHosts()
	for _, sw := range t.lines {
		for i, name := range sw.children {
			sw.children[i] = plainName(name)
			child := t.byName[sw.children[i]]
			if child == nil {
				return sw.at.errorf("no line defines switch %.60q; add one, or remove the name", name)
			}
			child.parents++
		}
	}
	for _, sw := range t.lines {
		if err := t.cableBelow(sw); err != nil {
			return err
		}
	}
	t.dropEmpty()
	if len(t.hosts) == 0 {
		return t.origin.errorf("the file lists no host; give a topology that has Nodes")
	}
	if slices.ContainsFunc(t.lines, func(sw *slurmSwitch) bool { return sw.uncabled }) {
		t.report.warn("%s groups hosts without naming their network: assumed one switch for each block, ring or torus", t.origin.file)
	}
	if err := t.assumeRoot(); err != nil {
		return err
	}
	if len(t.cables) > 0 {
		t.report.warn("%s gives no cables: assumed as many up from each switch as come into it from below, so no taper", t.origin.file)
	}
	return nil
}

func (t *slurmTree) plugHosts() {
	home := map[string]*slurmSwitch{}
	for _, sw := range t.lines {
		for _, name := range sw.hosts {
			name = cmp.Or(plainName(name), "unnamed")
			if first := home[name]; first != nil {
				t.report.warn("%s: host %s is listed twice, under %s and %s; kept it under %s", sw.at, name, first.name, sw.name, first.name)
				continue
			}
			home[name] = sw
			sw.below++
			t.hosts = append(t.hosts, &host{name: name, hostPorts: []hostPort{{into: sw.nextPort()}}})
		}
	}
}

// cableBelow joins a switch to its children, each of which shares its uplinks among its parents.
func (t *slurmTree) cableBelow(sw *slurmSwitch) error {
	switch sw.state {
	case visiting:
		return sw.at.errorf("switch %s is below itself; remove it from the Switches of those under it", sw.name)
	case visited:
		return nil
	}
	sw.state = visiting
	for _, name := range sw.children {
		child := t.byName[name]
		if err := t.cableBelow(child); err != nil {
			return err
		}
		uplinks := (child.below + child.parents - 1) / child.parents
		if len(t.cables)+uplinks > 4*maxSlurmNames {
			return sw.at.errorf("the tree needs more than %d cables, which is the limit; leave out some levels", 4*maxSlurmNames)
		}
		for range uplinks {
			t.cables = append(t.cables, cable{a: child.nextPort(), b: sw.nextPort()})
		}
		sw.below += uplinks
	}
	sw.state = visited
	return nil
}

// dropEmpty leaves out the switches that have no host beneath them, and so no cable.
func (t *slurmTree) dropEmpty() {
	var names []string
	t.switches = nil
	t.lines = slices.DeleteFunc(t.lines, func(sw *slurmSwitch) bool {
		if sw.below == 0 {
			names = append(names, sw.name)
		} else {
			t.switches = append(t.switches, &sw.networkSwitch)
		}
		return sw.below == 0
	})
	if names != nil {
		t.report.warn("%s: left out %s with no host beneath: %s", t.origin.file, words.Count(len(names), "switch"), some(names))
	}
}

// assumeRoot puts one switch above the top ones, if the file leaves some unjoined.
func (t *slurmTree) assumeRoot() error {
	part := t.parts()
	if !slices.ContainsFunc(t.switches, func(sw *networkSwitch) bool { return part[sw] != t.switches[0] }) {
		return nil
	}
	root := &slurmSwitch{networkSwitch: networkSwitch{name: "assumed-root"}, at: t.origin}
	for t.byName[root.name] != nil {
		root.name += "+"
	}
	for _, sw := range t.lines {
		if sw.parents == 0 {
			sw.parents = 1
			root.children = append(root.children, sw.name)
		}
	}
	t.report.warn("%s has no root switch: assumed one, %s, above %s", t.origin.file, root.name, some(root.children))
	t.add(root)
	return t.cableBelow(root)
}
