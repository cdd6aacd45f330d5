package site

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/words"
)

// Limits on one node's description.
const (
	maxXMLDepth     = 64
	maxAdapterPorts = 16
)

// hwlocReader gathers a node from the elements of lstopo's XML, versions 1 to 3.
type hwlocReader struct {
	machine
	cores, threads []int    // of each package, after those outside any
	open           []string // the types of the enclosing elements
	device         *adapter // the enclosing OS device
}

func (s *Site) readHwloc(src source) error {
	d := xml.NewDecoder(strings.NewReader(src.text))
	d.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	h := &hwlocReader{machine: machine{origin: place{src.name, 1}}, cores: []int{0}, threads: []int{0}}
	for {
		token, err := d.Token()
		line, _ := d.InputPos()
		at := place{src.name, line}
		if errors.Is(err, io.EOF) {
			return s.takeHwloc(h, at)
		}
		if err != nil {
			if syntax := (*xml.SyntaxError)(nil); errors.As(err, &syntax) {
				err = errors.New(syntax.Msg)
			}
			return at.errorf("the XML is broken (%v): %s", err, dumpAgain)
		}
		switch e := token.(type) {
		case xml.StartElement:
			if len(h.open) == maxXMLDepth {
				return at.errorf("elements nest deeper than %d, which is the limit; give what lstopo --of xml prints", maxXMLDepth)
			}
			h.start(e)
		case xml.EndElement:
			h.end()
		}
	}
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (h *hwlocReader) start(e xml.StartElement) {
	kind := ""
	switch e.Name.Local {
	case "object":
		kind = attribute(e, "type")
	case "info":
		h.info(attribute(e, "name"), attribute(e, "value"))
	}
	h.open = append(h.open, kind)
	switch kind {
	case "Package", "Socket":
		h.cores, h.threads = append(h.cores, 0), append(h.threads, 0)
	case "Core":
		h.cores[len(h.cores)-1]++
	case "PU":
		h.threads[len(h.threads)-1]++
	case "OSDev":
		h.device = &adapter{Name: plainName(attribute(e, "name"))}
	}
}

func (h *hwlocReader) end() {
	// Only an OpenFabrics device has ports with states; the number for its type differs between versions.
	if last := len(h.open) - 1; h.open[last] == "OSDev" && h.device != nil {
		if len(h.device.Ports) > 0 || h.device.guid != 0 {
			h.adapters = append(h.adapters, *h.device)
		}
		h.device = nil
	}
	h.open = h.open[:len(h.open)-1]
}

var portInfo = regexp.MustCompile(`^Port(\d{1,2})(State|LID)$`)

func (h *hwlocReader) info(name, value string) {
	m := portInfo.FindStringSubmatch(name)
	switch {
	case name == "HostName":
		h.hostName = plainName(value)
	case h.device == nil:
	case name == "NodeGUID":
		h.device.guid = parseGUID(value)
	case m != nil && decimal(m[1]) >= 1 && decimal(m[1]) <= maxAdapterPorts:
		for len(h.device.Ports) < decimal(m[1]) {
			h.device.Ports = append(h.device.Ports, port{})
		}
		p := &h.device.Ports[decimal(m[1])-1]
		if m[2] == "State" {
			p.State = stateName(decimal(value))
		} else if value == "0x0" && p.State == active {
			p.LinkLayer = ethernet // hwloc does not say, but an active InfiniBand port has a LID
		}
	}
}

// parseGUID reads a GUID in the form 0002:c903:0001:0203.
func parseGUID(text string) uint64 { return hex(strings.ReplaceAll(text, ":", "")) }

func stateName(state int) string {
	if state < 1 || state > len(portStates) {
		state = 1
	}
	return portStates[state-1]
}

func (s *Site) takeHwloc(h *hwlocReader, end place) error {
	var sockets []int
	threads := 0
	for i := range h.cores {
		// A virtual machine may show threads but no cores, and a restricted view empty packages.
		if n := cmp.Or(h.cores[i], h.threads[i]); n > 0 {
			sockets = append(sockets, n)
		}
		threads += h.threads[i]
	}
	if sockets == nil {
		return end.errorf("the topology has no cores; give what lstopo --of xml prints")
	}
	h.sockets, h.machine.cores = len(sockets), slices.Min(sockets)
	if h.sockets > 64 || h.machine.cores > 1024 {
		return end.errorf("%d sockets of %d cores are beyond the limit of 64 of 1024; give the topology of one node", h.sockets, h.machine.cores)
	}
	s.report.found("%s: %s of %s, and %s", end.file, words.Count(h.sockets, "socket"), words.Count(h.machine.cores, "core"), listAdapters(h.adapters))
	if slices.Max(sockets) > h.machine.cores {
		s.report.warn("%s: the sockets have %v cores; left out those beyond %d on each, since a node's sockets are alike", end.file, sockets, h.machine.cores)
	} else if threads > h.sockets*h.machine.cores {
		s.report.found("%s: a rank takes a whole core, so the %d hardware threads are not counted", end.file, threads)
	}
	s.machines = append(s.machines, &h.machine)
	return nil
}

func listAdapters(adapters []adapter) string {
	if len(adapters) == 0 {
		return "no adapter"
	}
	names := make([]string, len(adapters))
	for i, a := range adapters {
		names[i] = a.Name
	}
	return words.Count(len(names), "adapter") + ": " + strings.Join(names, ", ")
}
