package site

import (
	"encoding/xml"
	"regexp"
	"strconv"
	"strings"
)

var (
	opaCount = regexp.MustCompile(`(?i)^(\d{1,9})\s+(.*?)\s*links in fabric`)
	opaStart = regexp.MustCompile(`(?i)^(<->|[\d.]+g\b|\?\?\?)`)
	opaPort  = regexp.MustCompile(`(?i)^(\S+)\s+0x([0-9a-f]{16})\s+(\d{1,3})\s+(fi|sw)\b\s*(.*)$`)
)

const opaAllLinks = "give the output of opareport -o links or -o topology, with no focus"

// opaLinks gathers the links of an Omni-Path fabric, each of which opareport lists once.
type opaLinks struct {
	records []portRecord
	stated  int // how many the report says that the fabric has
}

func opaEnd(at place, guid, port, kind, description string) portRecord {
	id := portID{hex(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(guid)), "0x")), decimal(strings.TrimSpace(port))}
	return portRecord{at: at, id: id, kind: kindOf(strings.TrimSpace(kind) + " "), description: description, system: id.device}
}

// add takes a link whose rate is written as 100g.
func (o *opaLinks) add(a, b portRecord, rateText string) {
	gbps, _ := strconv.ParseFloat(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(rateText)), "g"), 64) // ??? is no known rate
	// The report gives only the product of width and speed. A lane carries 25 Gb/s, or more where there would be over four.
	if gbps >= 1 && gbps <= 1e4 {
		lanes := min(max(int(gbps/25), 1), 4)
		a.rate = rate{lanes, strconv.FormatFloat(gbps/float64(lanes), 'g', 4, 64) + "G", gbps / float64(lanes)}
	}
	a.peer, b.peer, b.rate = b.id, a.id, a.rate
	o.records = append(o.records, a, b)
}

func (s *Site) takeOpaLinks(o *opaLinks, last place) error {
	if len(o.records)/2 != o.stated {
		return last.errorf("the file lists %d links, and says that the fabric has %d; it may be cut short, so %s", len(o.records)/2, o.stated, opaAllLinks)
	}
	s.dumps.omniPath = true
	return s.dumps.add(o.records, last)
}

// readOpaText reads the link summary of opareport, which has two lines for each link. Other reports may surround it.
func (s *Site) readOpaText(src source) error {
	var (
		links    opaLinks
		inside   bool
		open     []string // the first line of a link
		openedAt place
		last     place
	)
	for at, line := range src.lines {
		last = at
		count := opaCount.FindStringSubmatch(line)
		switch {
		case count != nil && count[2] != "":
			return at.errorf("this report has only the %s links; %s", count[2], opaAllLinks)
		case count != nil:
			inside = true
			links.stated += decimal(count[1])
		case strings.HasPrefix(line, "-----"):
			inside = false
		case inside && opaStart.MatchString(line):
			m := opaPort.FindStringSubmatch(line)
			if m == nil || (m[1] == "<->") != (open != nil) {
				return at.errorf("%.60q is not the next end of a link: %s", line, dumpAgain)
			}
			if open == nil {
				open, openedAt = m, at
				continue
			}
			links.add(opaEnd(openedAt, open[2], open[3], open[4], open[5]), opaEnd(at, m[2], m[3], m[4], m[5]), open[1])
			open = nil
		}
	}
	if inside && !strings.HasSuffix(strings.TrimRight(src.text, " \t"), "\n") {
		return last.errorf("the file ends within a line of the links: %s", dumpAgain)
	}
	return s.takeOpaLinks(&links, last)
}

// readOpaXML reads the link summary of opareport -o topology, or of -o links -x.
func (s *Site) readOpaXML(src source) error {
	var (
		links opaLinks
		rate  string
		ends  []portRecord
		texts = map[string]string{} // of the elements of the port in hand
	)
	last, err := src.walkXML(func(xml.StartElement) {}, func(at place, path []string, text string) error {
		if len(path) < 3 || path[1] != "LinkSummary" {
			return nil
		}
		switch name := strings.Join(path[2:], "/"); name {
		case "LinkCount":
			links.stated += decimal(strings.TrimSpace(text))
		case "Link/Rate":
			rate = text
		case "Link/Port":
			ends = append(ends, opaEnd(at, texts["NodeGUID"], texts["PortNum"], texts["NodeType"], texts["NodeDesc"]))
			clear(texts)
		case "Link":
			if len(ends) != 2 || ends[0].id.device == 0 || ends[1].id.device == 0 {
				return at.errorf("this link does not have two ports, each with a NodeGUID; %s", opaAllLinks)
			}
			links.add(ends[0], ends[1], rate)
			ends, rate = ends[:0], ""
		default:
			texts[strings.TrimPrefix(name, "Link/Port/")] = text
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.takeOpaLinks(&links, last)
}
