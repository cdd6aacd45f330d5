package site

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/words"
	"github.com/simrun/simrun/model/topology"
)

// forwardingTable is one switch's unicast table.
type forwardingTable struct {
	at      place
	guid    uint64
	entries []tableEntry
}

type tableEntry struct {
	guid uint64 // of the destination port, or 0 if the dump does not say
	lid  uint16
	port uint8
}

var (
	tableStart = regexp.MustCompile(`(?i)^(unicast lids|multicast mlids)`)
	tableGUID  = regexp.MustCompile(`(?i)\bguid 0x([0-9a-f]{1,16})\b.*:$`)
	tableEnd   = regexp.MustCompile(`(?i)^(\d{1,5})\s+(valid\s+)?m?lids dumped`)
	tableTitle = regexp.MustCompile(`(?i)^(#|lid\s+out|port\s+info)`)
	// toolError is how the tools give up on a table, after the entries that they have read.
	toolError = regexp.MustCompile(`(?i)iberror:|^subnget\(.*\) failed`)
)

// noRoute is the port of a destination that a switch cannot reach.
const noRoute = 255

// readTables reads what ibroute and dump_fts print, and OpenSM's opensm-lfts.dump.
func (s *Site) readTables(src source) error {
	var (
		open       *forwardingTable
		multicast  bool
		other      skippedLines
		last       place
		failed     place // of the tool's error, which may come early since it is not buffered
		unfinished int
	)
	closeFailed := func() {
		if open != nil && failed.line > 0 {
			s.tables = append(s.tables, *open)
			open = nil
			failed = place{}
			unfinished++
		}
	}
	for at, line := range src.lines {
		last = at
		isEntry := strings.HasPrefix(line, "0x") || strings.HasPrefix(line, "0X")
		switch {
		case isEntry && open != nil:
			e, ok := parseEntry(line)
			if !ok {
				return at.errorf("%.60q is not a LID and a port: %s", line, dumpAgain)
			}
			open.entries = append(open.entries, e)
		case isEntry && !multicast:
			return at.errorf("this entry is under no \"Unicast lids\" line: %s", dumpAgain)
		case toolError.MatchString(line):
			failed = at
		case tableStart.MatchString(line):
			closeFailed()
			m := tableGUID.FindStringSubmatch(line)
			if open != nil || m == nil {
				return at.errorf("this line is not whole, or the table before it has no \"lids dumped\" line: %s", dumpAgain)
			}
			multicast = line[0] == 'M' || line[0] == 'm'
			if multicast {
				s.report.warn("%s: left out a multicast table: multicast is not modelled", at)
			} else {
				open = &forwardingTable{at: at, guid: hex(m[1])}
			}
		case multicast || tableTitle.MatchString(line):
		case open != nil && tableEnd.MatchString(line):
			// Without "valid" the number is the highest LID, not a count.
			if m := tableEnd.FindStringSubmatch(line); m[2] != "" && decimal(m[1]) != len(open.entries) {
				return at.errorf("the table has %d entries, not %s: %s", len(open.entries), m[1], dumpAgain)
			}
			s.tables = append(s.tables, *open)
			open = nil
			failed = place{}
		default:
			other.add(at, line)
		}
	}
	closeFailed()
	if unfinished > 0 {
		s.report.warn("%s: the tool ended %s with an error: took the entries that it had printed", src.name, words.Count(unfinished, "table"))
	}
	if open != nil {
		// A cut leaves no empty line at the end, but a table that was put together in an editor may.
		if tail := src.text[len(strings.TrimRight(src.text, " \t\r\n")):]; strings.Count(tail, "\n") < 2 {
			return last.errorf("the file ends inside the table that starts on line %d: %s", open.at.line, dumpAgain)
		}
		s.report.warn("%s: the table ends without its \"lids dumped\" line, so it may not be whole", last)
		s.tables = append(s.tables, *open)
	}
	other.tell(&s.report)
	return nil
}

func parseEntry(line string) (e tableEntry, ok bool) {
	words := strings.Fields(strings.ToLower(line))
	if len(words) < 2 {
		return e, false
	}
	lid, lidErr := strconv.ParseUint(words[0][2:], 16, 16)
	port, portErr := strconv.ParseUint(words[1], 10, 8)
	if words[1] == "unreachable" {
		port, portErr = noRoute, nil
	}
	if i := slices.Index(words, "portguid"); i > 0 && i+1 < len(words) {
		e.guid = hex(strings.Trim(strings.TrimPrefix(words[i+1], "0x"), ":)"))
	}
	e.lid, e.port = uint16(lid), uint8(port)
	return e, lidErr == nil && portErr == nil
}

// destination is a host's port, under the name that a scenario's tables give it.
type destination struct {
	name     string
	hostPort hostPort
}

// routes turns the tables into a scenario's, and reports how much of the routing they settle.
func (s *Site) routes(f *fabric, destinations []destination) []topology.Table {
	if len(s.tables) == 0 {
		if len(f.cables) > 0 && f.omniPath {
			s.report.warn("routes are assumed: balanced shortest paths")
		} else if len(f.cables) > 0 {
			s.report.warn("routes are assumed: balanced shortest paths; import the output of dump_fts with that of ibnetdiscover for the real ones")
		}
		return nil
	}
	cabled := map[switchPort]bool{}
	for _, c := range f.cables {
		cabled[c.a], cabled[c.b] = true, true
	}
	tables := s.tablesBySwitch(f)
	var (
		routes   []topology.Table
		lacking  []string
		imported int
	)
	for _, sw := range f.switches {
		t := tables[sw.guid]
		if sw.direct {
			continue
		}
		if t == nil {
			lacking = append(lacking, sw.name)
			continue
		}
		imported++
		route, assumed := t.translate(sw, destinations, cabled)
		if len(route.Forward) > 0 {
			routes = append(routes, route)
		}
		if assumed != nil {
			s.report.warn("%s: the table of %s gives no cabled port for %s, so shortest paths are assumed: %s",
				t.at, sw.name, words.Count(len(assumed), "host port"), topology.FoldHosts(assumed))
		}
	}
	s.report.found("routes are imported for %d of %s", imported, words.Count(len(f.switches), "switch"))
	if lacking != nil {
		s.report.warn("routes are assumed for %s without a table: %s", words.Count(len(lacking), "switch"), some(lacking))
	}
	return routes
}

func (s *Site) tablesBySwitch(f *fabric) map[uint64]*forwardingTable {
	tables := map[uint64]*forwardingTable{}
	for _, sw := range f.switches {
		tables[sw.guid] = nil
	}
	for i := range s.tables {
		t := &s.tables[i]
		switch earlier, known := tables[t.guid]; {
		case !known:
			s.report.warn("%s: left out the table of switch 0x%016x, which is not in the fabric", t.at, t.guid)
		case earlier == nil:
			tables[t.guid] = t
		case !slices.Equal(earlier.entries, t.entries):
			s.report.warn("%s: left out this table, which differs from the same switch's at %s", t.at, earlier.at)
		}
	}
	return tables
}

// translate groups the destinations by the port they leave by, and returns those that have none.
func (t *forwardingTable) translate(sw *networkSwitch, destinations []destination, cabled map[switchPort]bool) (route topology.Table, assumed []string) {
	// GUIDs are preferred, since LIDs may have changed between the dumps. A port
	// that has several LIDs is reached by its first.
	byGUID, byLID := make(map[uint64]int, len(t.entries)), make(map[uint16]tableEntry, len(t.entries))
	for _, e := range slices.Backward(t.entries) {
		byGUID[e.guid], byLID[e.lid] = int(e.port), e
	}
	delete(byGUID, 0)
	names := map[int][]string{}
	for _, d := range destinations {
		port, ok := byGUID[d.hostPort.guid]
		if e := byLID[uint16(d.hostPort.lid)]; !ok && (e.guid == 0 || d.hostPort.guid == 0) {
			port = int(e.port)
		}
		switch {
		case d.hostPort.into.sw == sw, d.hostPort.into.sw.subnet != sw.subnet:
		case cabled[switchPort{sw, port}]:
			names[port] = append(names[port], d.name)
		default:
			assumed = append(assumed, d.name)
		}
	}
	route.Switch = sw.name
	for _, port := range slices.Sorted(maps.Keys(names)) {
		route.Forward = append(route.Forward, fmt.Sprint(port, " ", topology.FoldHosts(names[port])))
	}
	return route, assumed
}
