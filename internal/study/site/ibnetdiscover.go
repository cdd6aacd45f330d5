package site

import (
	"regexp"
	"strconv"
	"strings"
)

// deviceKind is what sits at the end of a cable.
type deviceKind byte

const (
	switchDevice  deviceKind = 'S'
	adapterDevice deviceKind = 'H'
	routerDevice  deviceKind = 'R'
)

func kindOf(word string) deviceKind {
	switch word[0] {
	case 'S', 's':
		return switchDevice
	case 'R', 'r':
		return routerDevice
	}
	return adapterDevice
}

// portID names a port within one dump.
type portID struct {
	device uint64 // a GUID
	port   int
}

// portRecord is what ibnetdiscover says of one port with a cable. Both ends have one.
type portRecord struct {
	at          place
	id, peer    portID
	kind        deviceKind
	description string
	system      uint64 // shared by the ports of one card
	guid        uint64 // of an adapter's port
	lid         int
	rate        rate
}

// The patterns hold every number to a length that cannot overflow.
var (
	deviceStart = regexp.MustCompile(`(?i)^(switch|ca|rt)(\s|$)`)
	deviceLine  = regexp.MustCompile(`(?i)^(switch|ca|rt)\s+\d+\s+"[SHR]-([0-9a-f]{1,16})"\s*(?:#\s*"(.*)")?`)
	portLine    = regexp.MustCompile(`(?i)^\[(\d{1,3})\](?:\[ext \d+\])?(?:\(([0-9a-f]{1,16})\))?\s*"[SHR]-([0-9a-f]{1,16})"\s*\[(\d{1,3})\][^#]*(?:#\s*(?:lid\s+(\d{1,5}))?(.*))?$`)
	systemLine  = regexp.MustCompile(`(?i)^sysimgguid=0x([0-9a-f]{1,16})`)
	headerLine  = regexp.MustCompile(`(?i)^(#|(vendid|devid|switchguid|caguid|rtguid)=|dr path|chassis|non-chassis|hostname:)`)

	listStart    = regexp.MustCompile(`(?i)^(sw|ca|rt)(\s|$)`)
	listLine     = regexp.MustCompile(`(?i)^(sw|ca|rt)\s+(\d{1,5})\s+(\d{1,3})\s+0x([0-9a-f]{1,16})\s+([^'-]*)(?:-\s+(?:sw|ca|rt)\s+\d+\s+(\d{1,3})\s+0x([0-9a-f]{1,16})\s+\(\s*'(.*)'\s+-\s+'.*'\s*\)|'.*')$`)
	discoverLine = regexp.MustCompile(`(?i)^(#|dr path)`)
)

// decimal and hex convert what a pattern has matched; no match is 0.
func decimal(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func hex(digits string) uint64 {
	n, _ := strconv.ParseUint(digits, 16, 64)
	return n
}

const dumpAgain = "the file seems cut short or edited; save the whole output again"

// readTopologyFile reads ibnetdiscover's default form: a paragraph for each device.
func (s *Site) readTopologyFile(src source) error {
	var (
		records []portRecord
		device  portRecord
		system  uint64
		other   strays
		last    place
	)
	for at, line := range src.lines {
		last = at
		switch {
		case line[0] == '[':
			m := portLine.FindStringSubmatch(line)
			if m == nil || device.kind == 0 {
				return at.errorf("%.60q is not a whole port line under a Switch or Ca line: %s", line, dumpAgain)
			}
			p := device
			p.at, p.id.port, p.peer = at, decimal(m[1]), portID{hex(m[3]), decimal(m[4])}
			p.guid, p.lid, p.rate = hex(m[2]), decimal(m[5]), findRate(m[6][strings.LastIndexByte(m[6], '"')+1:])
			records = append(records, p)
		case deviceStart.MatchString(line):
			m := deviceLine.FindStringSubmatch(line)
			if m == nil {
				return at.errorf("%.60q is not a whole device line: %s", line, dumpAgain)
			}
			device = portRecord{kind: kindOf(m[1]), id: portID{device: hex(m[2])}, description: m[3], system: system}
			if system = 0; device.system == 0 {
				device.system = device.id.device
			}
		case systemLine.MatchString(line):
			system = hex(systemLine.FindStringSubmatch(line)[1])
		case !headerLine.MatchString(line):
			other.add(at, line)
		}
	}
	other.tell(&s.report)
	return s.takeDump(records, last)
}

// readPortList reads ibnetdiscover -p: a line for each port.
func (s *Site) readPortList(src source) error {
	var (
		records []portRecord
		other   strays
		last    place
	)
	for at, line := range src.lines {
		last = at
		if !listStart.MatchString(line) {
			if !discoverLine.MatchString(line) {
				other.add(at, line)
			}
			continue
		}
		m := listLine.FindStringSubmatch(line)
		if m == nil {
			return at.errorf("%.60q is not a whole port line: %s", line, dumpAgain)
		}
		if cabled := m[7] != ""; cabled {
			guid := hex(m[4])
			records = append(records, portRecord{
				at: at, id: portID{guid, decimal(m[3])}, peer: portID{hex(m[7]), decimal(m[6])}, kind: kindOf(m[1]),
				description: m[8], system: guid, guid: guid, lid: decimal(m[2]), rate: findRate(m[5]),
			})
		}
	}
	other.tell(&s.report)
	return s.takeDump(records, last)
}

// takeDump checks that every cable was seen from both ends, which is what shows that a dump is whole.
func (s *Site) takeDump(records []portRecord, last place) error {
	if s.cabled != nil {
		return place{last.file, 1}.errorf("%s has described the fabric already; give one output of ibnetdiscover", s.cabled.origin.file)
	}
	if len(records) == 0 {
		return last.errorf("the file ends before any cable: %s", dumpAgain)
	}
	byID := make(map[portID]*portRecord, len(records))
	for i := range records {
		p := &records[i]
		if earlier := byID[p.id]; earlier != nil {
			return p.at.errorf("port %d of 0x%x was listed on line %d already; keep one dump in a file", p.id.port, p.id.device, earlier.at.line)
		}
		if p.id.port == 0 {
			return p.at.errorf("port 0 cannot have a cable: %s", dumpAgain)
		}
		byID[p.id] = p
	}
	for _, p := range records {
		switch peer := byID[p.peer]; {
		case peer == nil:
			return last.errorf("the file ends without port %d of 0x%x, where the cable on line %d leads: %s", p.peer.port, p.peer.device, p.at.line, dumpAgain)
		case peer.peer != p.id:
			return p.at.errorf("line %d has another cable in the port where this one leads: %s", peer.at.line, dumpAgain)
		}
	}
	s.cabled = assemble(records, byID, &s.report)
	return nil
}
