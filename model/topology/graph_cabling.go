package topology

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Limits on a graph, whose routes take time and memory to work out.
const (
	maxGraphSwitches = 1 << 14
	maxGraphCables   = 1 << 19
	maxSwitchPort    = 1<<16 - 2
	maxHostPorts     = 256
	maxTableEntries  = 1 << 27 // switches times plugs
	maxRoutingSteps  = 1 << 33 // links times plugs
)

// end is a port of a switch.
type end struct{ sw, port int32 }

// cabling reads a graph's keys.
type cabling struct {
	*graph
	switchByName map[string]int32 // unnumbered until first used
	taken        map[end]bool
}

const unnumbered = -1

func newGraph(s *Spec, nodes int) (Topology, error) {
	if len(s.Hosts) < nodes {
		return nil, badKey("hosts", "the topology has %d hosts, too few for %d nodes; add hosts or lower cluster.nodes", len(s.Hosts), nodes)
	}
	c := cabling{graph: &graph{}, switchByName: map[string]int32{}, taken: map[end]bool{}}
	declared, err := c.declare(s.Switches)
	if err != nil {
		return nil, err
	}
	if err := c.plugHosts(s.Hosts); err != nil {
		return nil, err
	}
	for _, name := range declared {
		c.number(name)
	}
	for i, text := range s.Cables {
		if err := c.connect(text); err != nil {
			return nil, badKey(fmt.Sprint("cables.", i), "%v", err)
		}
	}
	if plugs := int64(len(c.plugs)); plugs > MaxNodes || int64(len(c.names))*plugs > maxTableEntries || int64(len(c.links))*plugs > maxRoutingSteps {
		return nil, badKey("hosts", "%d host ports, %d switches and %d cables are more than a graph can route; describe the network as a fat-tree, dragonfly or torus",
			plugs, len(c.names), len(c.links)/2)
	}
	c.orderLinks()
	if err := c.prepareRoutes(s); err != nil {
		return nil, err
	}
	return c.graph, nil
}

func (c *cabling) declare(lists []string) ([]string, error) {
	var all []string
	for i, list := range lists {
		key := fmt.Sprint("switches.", i)
		names, err := ExpandHosts(list, maxGraphSwitches)
		if err != nil {
			return nil, badKey(key, "%v", err)
		}
		all = append(all, names...)
		if len(all) > maxGraphSwitches {
			return nil, badKey(key, "there are more than %d switches, which is the limit; leave some out", maxGraphSwitches)
		}
		for _, name := range names {
			if _, twice := c.switchByName[name]; twice {
				return nil, badKey(key, "switch %s is listed twice; remove one", name)
			}
			c.switchByName[name] = unnumbered
		}
	}
	return all, nil
}

// number gives a declared switch the next number, unless it has one.
func (c *cabling) number(name string) int32 {
	if c.switchByName[name] == unnumbered {
		c.switchByName[name] = int32(len(c.names))
		c.names = append(c.names, name)
	}
	return c.switchByName[name]
}

// take claims the port that text names, as in leaf0:17.
func (c *cabling) take(text string) (end, error) {
	colon := strings.LastIndexByte(text, ':')
	port, err := strconv.Atoi(text[colon+1:])
	if colon < 0 || err != nil || port < 1 || port > maxSwitchPort {
		return end{}, fmt.Errorf("%.60q is not a switch and a port from 1 to %d; write it as leaf0:17", text, maxSwitchPort)
	}
	if _, ok := c.switchByName[text[:colon]]; !ok {
		return end{}, fmt.Errorf("there is no switch %.60q; add it to switches", text[:colon])
	}
	e := end{c.number(text[:colon]), int32(port)}
	if c.taken[e] {
		return end{}, fmt.Errorf("%s has two cables; move one to a free port", text)
	}
	c.taken[e] = true
	return e, nil
}

var ratePattern = regexp.MustCompile(`(?i)^(\d{1,6}(?:\.\d+)?)(?:gb/s|gbps|gbit/s)$`)

// parseRate returns the bytes per second that some words give, or 0 for no words.
func parseRate(words []string) (float64, error) {
	if len(words) == 0 {
		return 0, nil
	}
	// A capital B means bytes everywhere else in a scenario.
	if m := ratePattern.FindStringSubmatch(strings.Join(words, "")); m != nil && !strings.HasSuffix(m[0], "B/s") {
		if gbps, err := strconv.ParseFloat(m[1], 64); err == nil && gbps >= 0.001 {
			return gbps * 1e9 / 8, nil
		}
	}
	return 0, fmt.Errorf("%.60q is not a rate in gigabits; write it as 100Gb/s", strings.Join(words, " "))
}

func (c *cabling) plugHosts(hosts []Host) error {
	// First ports go first, so that switches are numbered in node order.
	for _, h := range hosts {
		if len(h.Ports) > 0 {
			name := h.Ports[0][:max(strings.LastIndexByte(h.Ports[0], ':'), 0)]
			if _, ok := c.switchByName[name]; ok {
				c.number(name)
			}
		}
	}
	named := map[string]bool{}
	for i, h := range hosts {
		key := fmt.Sprint("hosts.", i)
		if h.Name == "" || len(h.Name) > maxName || strings.ContainsAny(h.Name, " \t\r\n,[]/") {
			return badKey(key, "%.60q is not one host's name; give 1 to %d characters without spaces, commas, brackets or slashes", h.Name, maxName)
		}
		if named[h.Name] {
			return badKey(key, "host %s is listed twice; give all its ports in one entry", h.Name)
		}
		named[h.Name] = true
		if err := c.plugHost(h); err != nil {
			return badKey(key, "host %s: %v", h.Name, err)
		}
	}
	return nil
}

func (c *cabling) plugHost(h Host) error {
	if len(h.Ports) > maxHostPorts {
		return fmt.Errorf("it has %d ports; give at most %d", len(h.Ports), maxHostPorts)
	}
	host := graphHost{home: int32(len(c.plugs))}
	for i, text := range h.Ports {
		words := strings.Fields(text)
		if len(words) == 0 || strings.EqualFold(text, NoCable) {
			host.ports = append(host.ports, unplugged)
			continue
		}
		e, err := c.take(words[0])
		rate, rateErr := parseRate(words[1:])
		if err := cmp.Or(err, rateErr); err != nil {
			return err
		}
		address := int32(len(c.plugs))
		host.ports = append(host.ports, address)
		c.plugs = append(c.plugs, plug{Attachment{e.sw, e.port, address, rate}, PortName(h.Name, i)})
	}
	if int(host.home) == len(c.plugs) {
		return errors.New("no port is plugged in; write, for example, ports: [\"leaf0:1\"]")
	}
	c.hosts = append(c.hosts, host)
	return nil
}

// NoCable stands among a [Host]'s ports for one whose cable is not described.
const NoCable = "none"

// PortName returns what a [Table] calls a host's port, which counts from 0.
func PortName(host string, port int) string {
	if port == 0 {
		return host
	}
	return fmt.Sprint(host, "/", port+1)
}

func (c *cabling) connect(text string) error {
	words := strings.Fields(text)
	if len(words) < 2 {
		return fmt.Errorf("%.60q is not two ends; write it as leaf0:17 spine0:1", text)
	}
	near, nearErr := ExpandHosts(words[0], maxGraphCables)
	far, farErr := ExpandHosts(words[1], maxGraphCables)
	rate, rateErr := parseRate(words[2:])
	if err := cmp.Or(nearErr, farErr, rateErr); err != nil {
		return err
	}
	if len(near) != len(far) {
		return fmt.Errorf("one side has %d ports and the other %d; give as many on each", len(near), len(far))
	}
	if len(c.links)/2+len(near) > maxGraphCables {
		return fmt.Errorf("there are more than %d cables, which is the limit; leave some out", maxGraphCables)
	}
	for i := range near {
		a, nearErr := c.take(near[i])
		b, farErr := c.take(far[i])
		if err := cmp.Or(nearErr, farErr); err != nil {
			return err
		}
		if a.sw == b.sw {
			return fmt.Errorf("%s and %s are on one switch; remove the cable", near[i], far[i])
		}
		c.links = append(c.links,
			Link{From: a.sw, FromPort: a.port, To: b.sw, ToPort: b.port, BytesPerSecond: rate},
			Link{From: b.sw, FromPort: b.port, To: a.sw, ToPort: a.port, BytesPerSecond: rate})
	}
	return nil
}

func compareSource(l Link, e end) int {
	return cmp.Or(cmp.Compare(l.From, e.sw), cmp.Compare(l.FromPort, e.port))
}

// linkFrom returns the link that leaves by a port.
func (g *graph) linkFrom(e end) (int32, bool) {
	id, ok := slices.BinarySearchFunc(g.links, e, compareSource)
	return int32(id), ok
}

func (g *graph) orderLinks() {
	slices.SortFunc(g.links, func(a, b Link) int { return compareSource(a, end{b.From, b.FromPort}) })
	for i, l := range g.links {
		g.links[i].Reverse, _ = g.linkFrom(end{l.To, l.ToPort})
	}
	for sw := range int32(len(g.names) + 1) {
		id, _ := g.linkFrom(end{sw, 0})
		g.first = append(g.first, id)
	}
	g.bundles = make([][]bundle, len(g.names))
	for id, l := range g.links {
		own := g.bundles[l.From]
		if len(own) == 0 || own[len(own)-1].to != l.To {
			own = append(own, bundle{to: l.To, first: int32(id)})
		}
		own[len(own)-1].end = int32(id + 1)
		g.bundles[l.From] = own
	}
}
