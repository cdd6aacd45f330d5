package site

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var slurmKey = regexp.MustCompile(`(?:^|\s)([A-Za-z]+)\s*=`)

// readSlurmConf reads topology.conf, and what scontrol show topology prints.
func (s *Site) readSlurmConf(src source) error {
	t, err := s.newSlurmTree(src)
	if err != nil {
		return err
	}
	var (
		other    skippedLines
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
		joined.WriteString(line + " ")
		if continues {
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
	if unusable != nil {
		slices.Sort(unusable)
		s.report.warn("%s: left out %s, which only guides Slurm's choice of nodes", src.name, some(slices.Compact(unusable)))
	}
	return t.connect()
}

// readLine reads the settings that start at keys, and returns the keys that mean nothing to a model.
func (t *slurmTree) readLine(at place, line string, keys [][]int) (skipped []string, err error) {
	sw, summary := &slurmSwitch{at: at}, false
	for i, k := range keys {
		key, value := line[k[2]:k[3]], line[k[1]:]
		if i+1 < len(keys) {
			value = line[k[1]:keys[i+1][0]]
		}
		value = strings.Trim(value, " \t\"")
		if value == "(null)" {
			value = ""
		}
		switch lower := strings.ToLower(key); lower {
		case "switchname", "blockname", "ringname":
			sw.name = plainName(value)
			sw.uncabled = lower != "switchname"
		case "nodes":
			err = t.expand(at, value, &sw.hosts)
		case "switches":
			err = t.expand(at, value, &sw.children)
		case "level":
			summary = true
		case "linkspeed", "blocksizes", "blocksize", "blockindex", "ringindex", "size":
			skipped = append(skipped, key)
		default:
			err = at.errorf("topology.conf has no key %.40q; use SwitchName with Nodes or Switches", key)
		}
		if err != nil {
			return nil, err
		}
	}
	if summary && sw.children != nil { // scontrol repeats all the hosts beneath a switch
		t.budget, sw.hosts = t.budget+len(sw.hosts), nil
	}
	switch {
	case len(keys) == 1 && strings.HasPrefix(strings.ToLower(line), "blocksizes"):
		return skipped, nil
	case sw.name == "":
		return nil, at.errorf("a line needs SwitchName, BlockName or RingName, and a name; add it")
	}
	return skipped, t.define(sw)
}
