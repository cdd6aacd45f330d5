package site

import (
	"cmp"
	"regexp"
	"strings"
)

// The patterns hold every number to a length that cannot overflow.
var (
	deviceStart = regexp.MustCompile(`(?i)^(switch|h?ca|rt)(\s|$)`)
	deviceLine  = regexp.MustCompile(`(?i)^(switch|h?ca|rt)\s+\d+\s+"([^"]+)"\s*(?:#\s*"(.*)")?`)
	portLine    = regexp.MustCompile(`(?i)^\[(\d{1,3})\](?:\[ext \d+\])?(?:\(([0-9a-f]{1,16})\))?\s*"([^"]+)"\s*\[(\d{1,3})\][^#]*(?:#\s*(?:lid\s+(\d{1,5}))?(.*))?$`)
	systemLine  = regexp.MustCompile(`(?i)^sysimgguid=0x([0-9a-f]{1,16})`)
	headerLine  = regexp.MustCompile(`(?i)^(#|(vendid|devid|switchguid|h?caguid|rtguid)=|dr path|chassis|non-chassis|hostname:)`)

	listStart    = regexp.MustCompile(`(?i)^(sw|ca|rt)(\s|$)`)
	listLine     = regexp.MustCompile(`(?i)^(sw|ca|rt)\s+(\d{1,5})\s+(\d{1,3})\s+0x([0-9a-f]{1,16})\s+([^'-]*)(?:-\s+(?:sw|ca|rt)\s+\d+\s+(\d{1,3})\s+0x([0-9a-f]{1,16})\s+\(\s*'(.*)'\s+-\s+'.*'\s*\)|'.*')$`)
	discoverLine = regexp.MustCompile(`(?i)^(#|dr path)`)
)

// readTopologyFile reads ibnetdiscover's default form, which ibsim's networks share: a paragraph for each device.
func (s *Site) readTopologyFile(src source) error {
	var (
		records []portRecord
		device  portRecord
		system  uint64
		other   skippedLines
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
			peer, _ := deviceNamed(m[3])
			p.at = at
			p.id.port = decimal(m[1])
			p.peer = portID{peer, decimal(m[4])}
			p.guid = hex(m[2])
			p.lid = decimal(m[5])
			p.rate = findRate(m[6][strings.LastIndexByte(m[6], '"')+1:])
			records = append(records, p)
		case deviceStart.MatchString(line):
			m := deviceLine.FindStringSubmatch(line)
			if m == nil {
				return at.errorf("%.60q is not a whole device line: %s", line, dumpAgain)
			}
			guid, name := deviceNamed(m[2])
			device = portRecord{kind: kindOf(m[1]), id: portID{device: guid}, description: cmp.Or(m[3], name), system: cmp.Or(system, guid)}
			system = 0
		case systemLine.MatchString(line):
			system = hex(systemLine.FindStringSubmatch(line)[1])
		case !headerLine.MatchString(line):
			other.add(at, line)
		}
	}
	other.tell(&s.report)
	return s.dumps.add(records, last)
}

// readPortList reads ibnetdiscover -p: a line for each port.
func (s *Site) readPortList(src source) error {
	var (
		records []portRecord
		other   skippedLines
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
	return s.dumps.add(records, last)
}

// guidName is how ibnetdiscover names a device. A network for ibsim may use any name.
var guidName = regexp.MustCompile(`(?i)^[SHR]-([0-9a-f]{1,16})$`)

// deviceNamed returns a device's GUID, and its name if that is one that a person gave.
func deviceNamed(name string) (guid uint64, given string) {
	if m := guidName.FindStringSubmatch(name); m != nil {
		return hex(m[1]), ""
	}
	return madeUpGUID(name), name
}
