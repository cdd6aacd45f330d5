package site

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	linkinfoHeading = regexp.MustCompile(`(?i)^(switch|ca|router):?\s+(?:0x([0-9a-f]{1,16})\b\s*)?(.*):$`)
	// The parts of a line: the near end, the link's state, and the far end. With --line both ends have a GUID.
	linkinfoNear = regexp.MustCompile(`(?i)^(?:0x([0-9a-f]{1,16})\s+)?(?:"(.*)"\s+)?(\d{1,5})\s+(\d{1,3})\[[^\]]*\]\s*$`)
	linkinfoRate = regexp.MustCompile(`(?i)^\s*(1|2|4|8|12)x\s+([\d.]+)\s*gbps(\s*\(fdr10\))?`)
	linkinfoFar  = regexp.MustCompile(`(?i)^\s*(?:0x([0-9a-f]{1,16})\s+)?(\d{1,5})\s+(\d{1,3})\[[^\]]*\]\s*"(.*)"\s*\(.*\)`)
	linkinfoNone = regexp.MustCompile(`(?i)^\s*(\[\s*\]\s*""\s*\(\s*\)|"port not available")`)
)

// linkEnd is how iblinkinfo names a port. Without --line, the far end of a link has no GUID.
type linkEnd struct {
	lid, port   int
	description string
}

// linkLine is a line of iblinkinfo that shows a cable.
type linkLine struct {
	portRecord
	far     linkEnd
	farGUID uint64
}

func (l *linkLine) near() linkEnd { return linkEnd{l.lid, l.id.port, l.description} }

// readLinkinfo reads what iblinkinfo prints, with or without --line.
func (s *Site) readLinkinfo(src source) error {
	var (
		links  []linkLine
		device portRecord
		ports  = map[uint64]int{} // how many each GUID has, with a cable or not
		other  skippedLines
		last   place
	)
	for at, line := range src.lines {
		last = at
		nearText, rest, isLink := strings.Cut(line, "==(")
		if m := linkinfoHeading.FindStringSubmatch(nearText); m != nil && !isLink {
			device = portRecord{kind: kindOf(m[1]), id: portID{device: hex(m[2])}, description: strings.TrimSpace(m[3])}
			continue
		}
		if !isLink && !linkinfoNear.MatchString(strings.TrimRight(line, "= ")) {
			other.add(at, line)
			continue
		}
		state, farText, _ := strings.Cut(rest, "==>")
		near := linkinfoNear.FindStringSubmatch(nearText)
		far := linkinfoFar.FindStringSubmatch(farText)
		if near == nil || far == nil && !linkinfoNone.MatchString(farText) || near[1] == "" && device.id.device == 0 {
			return at.errorf("%.60q is not a whole link line under a Switch or CA line: %s", line, dumpAgain)
		}
		l := linkLine{portRecord: device}
		if near[1] != "" {
			l.id.device = hex(near[1])
		}
		if strings.Contains(nearText, `"`) {
			l.description = strings.TrimSpace(near[2])
		}
		ports[l.id.device]++
		if far != nil {
			l.at = at
			l.lid, l.id.port = decimal(near[3]), decimal(near[4])
			l.guid, l.system = l.id.device, l.id.device
			l.rate = signalledRate(state)
			l.far = linkEnd{decimal(far[2]), decimal(far[3]), strings.TrimSpace(far[4])}
			l.farGUID = hex(far[1])
			links = append(links, l)
		}
	}
	other.tell(&s.report)
	// With --line no device is named for what it is, but only a switch's ports share a GUID.
	for i := range links {
		if l := &links[i]; l.kind == 0 && ports[l.id.device] > 1 {
			l.kind = switchDevice
		} else if l.kind == 0 {
			l.kind = adapterDevice
		}
	}
	records, err := joinLinks(links, last, &s.report)
	if err != nil {
		return err
	}
	return s.dumps.add(records, last)
}

// joinLinks finds the port at the far end of each line.
func joinLinks(links []linkLine, last place, r *Report) ([]portRecord, error) {
	type ends struct{ near, far linkEnd }
	byEnds, mentions := make(map[ends]*linkLine, len(links)), map[linkEnd]int{}
	for i := range links {
		l := &links[i]
		if twin := byEnds[ends{l.near(), l.far}]; twin != nil && twin.id != l.id && l.farGUID == 0 {
			return nil, l.at.errorf("line %d has the same LIDs, ports and names, so the cables cannot be told apart; give the output of iblinkinfo --line", twin.at.line)
		}
		byEnds[ends{l.near(), l.far}] = l
		mentions[linkEnd{lid: l.far.lid, description: l.far.description}]++
	}
	switchesOnly := !slices.ContainsFunc(links, func(l linkLine) bool { return l.kind != switchDevice })
	var records, adapters []portRecord
	for _, l := range links {
		l.peer = portID{l.farGUID, l.far.port}
		switch peer := byEnds[ends{l.far, l.near()}]; {
		case peer != nil && l.farGUID != 0:
		case peer != nil:
			l.peer = peer.id
		case switchesOnly && l.far.port <= 2 && mentions[linkEnd{lid: l.far.lid, description: l.far.description}] == 1:
			if l.farGUID == 0 {
				l.peer.device = madeUpGUID(fmt.Sprint(l.id))
			}
			adapters = append(adapters, portRecord{
				at: l.at, id: l.peer, peer: l.id, kind: adapterDevice, description: l.far.description, system: l.peer.device, guid: l.farGUID, lid: l.far.lid, rate: l.rate,
			})
		default:
			return nil, last.errorf("the file ends without port %d of %.60q, where the cable on line %d leads: %s", l.far.port, l.far.description, l.at.line, dumpAgain)
		}
		records = append(records, l.portRecord)
	}
	if adapters != nil {
		r.warn("%s lists only switches: took what else their cables lead to for adapters", last.file)
	}
	return append(records, adapters...), nil
}

// signalledSpeeds names the speeds by a lane's gigabits on the wire, rounded down.
var signalledSpeeds = map[int]string{
	2: "SDR", 5: "DDR", 10: "QDR", 14: "FDR", 25: "EDR", 50: "HDR", 53: "HDR", 100: "NDR", 106: "NDR", 200: "XDR", 212: "XDR",
}

// signalledRate returns the rate that text gives as 4X 25.78125 Gbps, if any.
func signalledRate(text string) rate {
	m := linkinfoRate.FindStringSubmatch(text)
	if m == nil {
		return rate{}
	}
	gbps, _ := strconv.ParseFloat(m[2], 64) // no number is no known speed
	speed := signalledSpeeds[int(min(gbps, 1000))]
	if m[3] != "" {
		speed = "FDR10"
	}
	return findRate(m[1] + "x" + speed)
}
