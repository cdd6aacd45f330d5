package site

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/words"
)

// importedLimits are the limits that the emulated devices enforce.
var importedLimits = []string{
	"max_qp", "max_qp_wr", "max_sge", "max_cq", "max_cqe", "max_mr", "max_pd",
	"max_qp_rd_atom", "max_srq", "max_srq_wr", "max_srq_sge",
}

// speedCodes names the speeds by the number that follows active_speed in brackets.
var speedCodes = map[int]string{1: "SDR", 2: "DDR", 4: "QDR", 8: "FDR10", 16: "FDR", 32: "EDR", 64: "HDR", 128: "NDR", 256: "XDR"}

var (
	leadingNumber = regexp.MustCompile(`^\d{1,9}`)
	bracketedCode = regexp.MustCompile(`\((\d{1,4})\)$`)
)

// attributes are the lines under one heading of ibv_devinfo. Of two with one key the
// first counts: max_sge comes again among the tag-matching limits.
type attributes struct {
	at     place
	values map[string]string
}

func (a attributes) number(key string) int { return decimal(leadingNumber.FindString(a.values[key])) }

func (a attributes) code(key string) (int, bool) {
	m := bracketedCode.FindStringSubmatch(a.values[key])
	if m == nil {
		return 0, false
	}
	return decimal(m[1]), true
}

func (s *Site) readDevinfo(src source) error {
	var (
		devices [][]attributes // each device's own, then its ports'
		other   skippedLines
		last    place
	)
	for at, line := range src.lines {
		last = at
		key, value, _ := strings.Cut(line, ":")
		key = strings.ToLower(strings.TrimSpace(key))
		value = strings.TrimSpace(value)
		if key == "hca_id" {
			devices = append(devices, nil)
		}
		if len(devices) == 0 {
			other.add(at, line)
			continue
		}
		device := &devices[len(devices)-1]
		if key == "hca_id" || key == "port" {
			*device = append(*device, attributes{at, map[string]string{}})
		}
		if values := (*device)[len(*device)-1].values; values[key] == "" {
			values[key] = cmp.Or(value, key)
		}
	}
	other.tell(&s.report)

	m := &machine{origin: place{src.name, 1}}
	for i, device := range devices {
		end := last
		if i+1 < len(devices) {
			end = devices[i+1][0].at
		}
		a, err := parseDevice(device[0], device[1:], end)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(m.adapters, func(b adapter) bool { return a.Name == b.Name }) || len(m.adapters) == maxAdapters {
			return device[0].at.errorf("%s comes twice, or after %d other devices; give the output of one node, or of ibv_devinfo -d for each device that matters", a.Name, maxAdapters)
		}
		m.adapters = append(m.adapters, a)
	}
	if len(m.adapters) == 0 {
		return last.errorf("the file lists no device: %s", dumpAgain)
	}
	s.report.found("%s: %s", src.name, listAdapters(m.adapters))
	if m.adapters[0].Limits == nil {
		s.report.warn("%s has no device limits or rates, so they are assumed; ibv_devinfo -v prints them", src.name)
	}
	s.machines = append(s.machines, m)
	return nil
}

func parseDevice(device attributes, ports []attributes, end place) (adapter, error) {
	a := adapter{Name: plainName(device.values["hca_id"]), guid: parseGUID(device.values["node_guid"])}
	if want := device.number("phys_port_cnt"); want == 0 || want != len(ports) || want > maxAdapterPorts || a.Name == "" {
		return a, end.errorf("the device on line %d ends after %s: %s", device.at.line, words.Count(len(ports), "port"), dumpAgain)
	}
	verbose := device.values["device_cap_flags"] != ""
	if verbose {
		xrc := device.values["xrc"] != ""
		a.Limits, a.XRC = map[string]int{}, &xrc
		for _, key := range importedLimits {
			n, err := strconv.ParseUint(device.values[key], 10, 31)
			// A device without shared receive queues does not print their sizes.
			if err != nil && (device.values["max_srq"] != "0" || !strings.HasPrefix(key, "max_srq_")) {
				return a, device.at.errorf("this device has no number for %s: %s", key, dumpAgain)
			}
			a.Limits[key] = int(n)
		}
	}
	for _, lines := range ports {
		state, hasState := lines.code("state")
		speed, hasSpeed := lines.code("active_speed")
		layer := strings.ToLower(lines.values["link_layer"])
		if !hasState || verbose && !hasSpeed || !slices.Contains([]string{"infiniband", "ib", ethernet, "unknown", "unspecified"}, layer) {
			return a, end.errorf("the port on line %d lacks its state, link_layer or active_speed: %s", lines.at.line, dumpAgain)
		}
		p := port{State: stateName(state)}
		if mtu := lines.number("active_mtu"); slices.Contains([]int{256, 512, 1024, 2048, 4096}, mtu) {
			p.MTU = mtu
		}
		if name := speedCodes[speed]; name != "" && p.isActive() && lines.number("active_width") > 0 {
			p.rate = rate{lines.number("active_width"), name, laneGbps[name]}
		}
		if layer == ethernet {
			p.LinkLayer = ethernet
			if p.rate.speed == "QDR" {
				p.rate.laneGbps = 10 // Ethernet's lanes borrow the code, but not the line coding
			}
		}
		a.Ports = append(a.Ports, p)
	}
	return a, nil
}
