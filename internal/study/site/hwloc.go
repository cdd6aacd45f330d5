package site

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/words"
)

// Limits on one node's description, which are a scenario's.
const (
	maxSockets      = 64
	maxSocketCores  = 1024
	maxAdapters     = 32
	maxAdapterPorts = 8
)

// hwlocPackage is a processor package, or what lies outside any.
type hwlocPackage struct {
	cores, threads int
	cpus, complete cpuset // those that are shown, and with those that the process could not use
}

// hwlocElement is an element that has not ended yet.
type hwlocElement struct {
	kind  string
	pkg   int    // the enclosing package, from 1
	cache int    // the outermost enclosing cache, from 1
	cpus  cpuset // of the nearest object that has some
}

// hwlocReader gathers a node from the elements of lstopo's XML, versions 1 to 3.
type hwlocReader struct {
	machine
	packages []hwlocPackage
	open     []hwlocElement
	device   *adapter       // the enclosing OS device
	homes    []hwlocElement // where each adapter hangs

	allCores, allThreads []hwlocCore
	domains              []cpuset
	caches               int

	shown, present int  // processors of the machine
	coreThreads    int  // of the cores that are shown, usable or not
	hidesMemory    bool // the machine has NUMA nodes that are not shown
}

func (s *Site) readHwloc(src source) error {
	h := &hwlocReader{machine: machine{origin: place{src.name, 1}}, packages: make([]hwlocPackage, 1), open: make([]hwlocElement, 1)}
	last, err := src.walkXML(h.start, func(place, []string, string) error {
		h.end()
		return nil
	})
	if err != nil {
		return err
	}
	return s.takeHwloc(h, last)
}

func (h *hwlocReader) start(e xml.StartElement) {
	element := h.open[len(h.open)-1]
	element.kind = ""
	set := func(name string) cpuset { return parseCPUSet(attribute(e, name)) }
	switch e.Name.Local {
	case "object":
		element.kind = attribute(e, "type")
	case "info":
		h.info(attribute(e, "name"), attribute(e, "value"))
	}
	if cpus := set("cpuset"); cpus != nil {
		element.cpus = cpus
	}
	switch element.kind {
	case "Machine":
		// Only version 1 says which processors are online.
		h.shown = set("cpuset").count()
		h.present = cmp.Or(set("online_cpuset").count(), set("complete_cpuset").count())
		h.hidesMemory = set("nodeset").count() < set("complete_nodeset").count()
	case "Package", "Socket":
		element.pkg = len(h.packages)
		h.packages = append(h.packages, hwlocPackage{cpus: set("cpuset"), complete: set("complete_cpuset")})
	case "NUMANode":
		if len(h.domains) < maxDomains {
			h.domains = append(h.domains, element.cpus)
		}
	case "Cache", "L2Cache", "L3Cache", "L4Cache", "L5Cache":
		if element.cache == 0 {
			h.caches++
			element.cache = h.caches
		}
	case "Core":
		h.allCores = append(h.allCores, hwlocCore{cpus: element.cpus, pkg: element.pkg, cache: element.cache})
		h.packages[element.pkg].cores++
		h.coreThreads += set("complete_cpuset").count()
	case "PU":
		h.allThreads = append(h.allThreads, hwlocCore{cpus: element.cpus, pkg: element.pkg, cache: element.cache})
		h.packages[element.pkg].threads++
	case "OSDev":
		h.device = &adapter{Name: plainName(attribute(e, "name"))}
	}
	h.open = append(h.open, element)
}

func (h *hwlocReader) end() {
	element := h.open[len(h.open)-1]
	h.open = h.open[:len(h.open)-1]
	if element.kind != "OSDev" || h.device == nil {
		return
	}
	// Only an OpenFabrics device has ports with states; the number for its type differs between versions.
	if len(h.device.Ports) > 0 || h.device.guid != 0 {
		h.adapters = append(h.adapters, *h.device)
		h.homes = append(h.homes, element)
	}
	h.device = nil
}

var portInfo = regexp.MustCompile(`^Port(\d{1,2})(State|LID)$`)

func (h *hwlocReader) info(name, value string) {
	h.cpu = cmp.Or(h.cpu, presetFor(name, value))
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

// socketOf returns the one socket that a device is local to, if there is one. In version 1,
// and with groups, a device hangs beside its package and not beneath it.
func socketOf(home hwlocElement, sockets []int, packages []hwlocPackage) *int {
	var near []int
	for socket, pkg := range sockets {
		if home.pkg > 0 && pkg == home.pkg || home.pkg == 0 && home.cpus.overlaps(packages[pkg].cpus) {
			near = append(near, socket)
		}
	}
	if len(near) != 1 || len(sockets) == 1 {
		return nil
	}
	return &near[0]
}

// checkWhole refuses the view of a node that a process has from inside a cpuset.
func (s *Site) checkWhole(h *hwlocReader) error {
	if h.shown == 0 || h.shown >= h.present || h.coreThreads >= h.present {
		return nil
	}
	// A processor that is offline belongs to no package. One outside the cpuset stays in its
	// package's complete set, unless that is gone with its memory.
	offline := len(h.packages) > 1 && !h.hidesMemory &&
		!slices.ContainsFunc(h.packages[1:], func(p hwlocPackage) bool { return p.complete == nil || p.complete.count() > p.cpus.count() })
	switch {
	case s.PartialNodes:
		s.report.warn("%s shows %d of %d processors: took those for the whole node", h.origin.file, h.shown, h.present)
	case offline:
		s.report.warn("%s shows %d of %d processors: took the others to be offline", h.origin.file, h.shown, h.present)
	default:
		return h.origin.errorf("the file shows %d of %d processors, as from inside a job or a container, or with some offline; "+
			"run lstopo --whole-system --of xml, or import with --partial-nodes if jobs get no more", h.shown, h.present)
	}
	return nil
}

func (s *Site) takeHwloc(h *hwlocReader, end place) error {
	var sockets, packages []int // the cores of each socket, and its package
	threads := 0
	for i, p := range h.packages {
		// A virtual machine may show threads but no cores, and a restricted view empty packages.
		if n := cmp.Or(p.cores, p.threads); n > 0 {
			sockets = append(sockets, n)
			packages = append(packages, i)
		}
		threads += p.threads
	}
	if sockets == nil {
		return end.errorf("the topology has no cores; give what lstopo --of xml prints")
	}
	h.cores = slices.Min(sockets)
	h.sockets = len(sockets)
	if h.sockets > maxSockets || h.cores > maxSocketCores {
		return end.errorf("%d sockets of %d cores are beyond the limit of %d of %d; give the topology of one node", h.sockets, h.cores, maxSockets, maxSocketCores)
	}
	if err := s.checkWhole(h); err != nil {
		return err
	}
	if len(h.adapters) > maxAdapters {
		s.report.warn("%s: left out %s after the first %d, which is the limit", end.file, words.Count(len(h.adapters)-maxAdapters, "adapter"), maxAdapters)
		h.adapters = h.adapters[:maxAdapters]
	}
	for i := range h.adapters {
		h.adapters[i].Socket = socketOf(h.homes[i], packages, h.packages)
	}
	s.report.found("%s: %s of %s, and %s", end.file, words.Count(h.sockets, "socket"), words.Count(h.cores, "core"), listAdapters(h.adapters))
	if slices.Max(sockets) > h.cores {
		s.report.warn("%s: the sockets have %v cores; left out those beyond %d on each, since a node's sockets are alike", end.file, sockets, h.cores)
	} else if threads > h.sockets*h.cores {
		s.report.found("%s: a rank takes a whole core, so the %d hardware threads are not counted", end.file, threads)
	}
	h.takeLadder(&s.report)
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
		if a.Socket != nil {
			names[i] += fmt.Sprint(" on socket ", *a.Socket)
		}
	}
	return words.Count(len(names), "adapter") + ": " + strings.Join(names, ", ")
}
