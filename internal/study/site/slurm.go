package site

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/simrun/simrun/model/topology"
)

// maxSlurmNames bounds the names that the lists of one topology.conf expand to.
const maxSlurmNames = 1 << 17

// slurmSwitch is one line of topology.conf.
type slurmSwitch struct {
	networkSwitch
	at              place
	hosts, children []string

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

// slurmTree turns topology.conf, which names no ports, into cables.
type slurmTree struct {
	fabric
	lines  []*slurmSwitch
	byName map[string]*slurmSwitch
	budget int // of names
	report *Report
}

var slurmKey = regexp.MustCompile(`(?:^|\s)([A-Za-z]+)\s*=`)

func (s *Site) readSlurm(src source) error {
	start := place{src.name, 1}
	if s.outlined != nil {
		return start.errorf("%s has listed the switches already; give one topology.conf", s.outlined.origin.file)
	}
	t := &slurmTree{fabric: fabric{origin: start}, byName: map[string]*slurmSwitch{}, budget: maxSlurmNames, report: &s.report}
	var (
		other    strays
		joined   strings.Builder
		first    place
		unusable []string
	)
	for at, line := range src.lines {
		if joined.Len() == 0 {
			first = at
		}
		line, _, _ = strings.Cut(line, "#")
		line, continues := strings.CutSuffix(strings.TrimSpace(line), `\`)
		if joined.WriteString(line + " "); continues {
			continue
		}
		line = strings.TrimSpace(joined.String())
		joined.Reset()
		switch keys := slurmKey.FindAllStringSubmatchIndex(line, 16); {
		case line == "":
		case strings.HasPrefix(strings.ToLower(line), "include "):
			return first.errorf("included files are not followed; put their lines in this one")
		case keys == nil || keys[0][0] != 0:
			if strings.EqualFold(line, fmt.Sprintf("%.*s", len(line), "SwitchName")) {
				return first.errorf("%q is not a whole line: %s", line, dumpAgain)
			}
			other.add(first, line)
		default:
			skipped, err := t.readLine(first, line, keys)
			if err != nil {
				return err
			}
			unusable = append(unusable, skipped...)
		}
	}
	if joined.Len() > 0 {
		return first.errorf("the file ends in a continued line: %s", dumpAgain)
	}
	other.tell(&s.report)
	if slices.Sort(unusable); unusable != nil {
		s.report.warn("%s: left out %s, which only guides Slurm's choice of nodes", src.name, some(slices.Compact(unusable)))
	}
	if err := t.connect(); err != nil {
		return err
	}
	s.outlined = &t.fabric
	return nil
}

// readLine reads the settings that start at keys, and returns the keys that mean nothing to a model.
func (t *slurmTree) readLine(at place, line string, keys [][]int) (skipped []string, err error) {
	sw, blocks := &slurmSwitch{at: at}, false
	for i, k := range keys {
		key, value := line[k[2]:k[3]], line[k[1]:]
		if i+1 < len(keys) {
			value = line[k[1]:keys[i+1][0]]
		}
		value = strings.Trim(value, " \t\"")
		switch lower := strings.ToLower(key); lower {
		case "switchname", "blockname":
			sw.name = plainName(value)
		case "nodes", "switches":
			names, err := topology.ExpandHosts(value, maxSlurmNames)
			if err != nil {
				return nil, at.errorf("%v", err)
			}
			if t.budget -= len(names); t.budget < 0 {
				return nil, at.errorf("the file lists more than %d names, which is the limit; leave some out", maxSlurmNames)
			}
			if lower == "nodes" {
				sw.hosts = append(sw.hosts, names...)
			} else {
				sw.children = append(sw.children, names...)
			}
		case "linkspeed", "blocksizes":
			skipped, blocks = append(skipped, key), lower == "blocksizes"
		default:
			return nil, at.errorf("topology.conf has no key %.40q; use SwitchName with Nodes or Switches", key)
		}
	}
	switch {
	case blocks && len(keys) == 1:
		return skipped, nil
	case sw.name == "" || len(sw.hosts)+len(sw.children) == 0:
		return nil, at.errorf("a line needs SwitchName, and Nodes or Switches; add what is missing")
	case t.byName[sw.name] != nil:
		return nil, at.errorf("switch %s was defined on line %d already; join the two lines", sw.name, t.byName[sw.name].at.line)
	}
	t.add(sw)
	return skipped, nil
}

func (t *slurmTree) add(sw *slurmSwitch) {
	t.byName[sw.name], t.lines, t.switches = sw, append(t.lines, sw), append(t.switches, &sw.networkSwitch)
}

func (sw *slurmSwitch) nextPort() socket {
	sw.ports++
	return socket{&sw.networkSwitch, sw.ports}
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
			t.hosts = append(t.hosts, &host{name: name, plugs: []plug{{into: sw.nextPort()}}})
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
		uplinks := max((child.below+child.parents-1)/child.parents, 1)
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
			sw.parents, root.children = 1, append(root.children, sw.name)
		}
	}
	t.report.warn("%s has no root switch: assumed one, %s, above %s", t.origin.file, root.name, some(root.children))
	t.add(root)
	return t.cableBelow(root)
}
