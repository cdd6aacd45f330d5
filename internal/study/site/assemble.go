package site

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/words"
)

// assemble makes a fabric of the dumps' ports.
func (d *dumps) assemble(r *Report) *fabric {
	records := d.ports
	f := &fabric{origin: place{records[0].at.file, 1}, omniPath: d.omniPath}
	switches := f.nameSwitches(records)
	var adapters []portRecord
	aggregators := 0
	for _, p := range records {
		peer := &records[d.index[p.peer]]
		nearEnd := d.index[p.id] < d.index[p.peer]
		// The ends differ if the link retrained while the dump was taken.
		if p.rate.gbps() == 0 || peer.rate.gbps() > 0 && peer.rate.gbps() < p.rate.gbps() {
			p.rate = cmp.Or(peer.rate, p.rate)
		}
		switch {
		case p.kind == routerDevice:
			r.warn("%s: left out port %d of the router %q: routers are not modelled", p.at, p.id.port, p.description)
		case p.kind == adapterDevice && strings.Contains(strings.ToLower(p.description), "aggregation node"):
			aggregators++
		case p.kind == adapterDevice && peer.kind == adapterDevice:
			first := records[min(d.index[p.id], d.index[p.peer])].id
			p.peer = portID{madeUpGUID(fmt.Sprint(first)), 1}
			if !nearEnd {
				p.peer.port = 2
			}
			if switches[p.peer.device] == nil {
				switches[p.peer.device] = &networkSwitch{name: fmt.Sprintf("direct-%x-%d", first.device, first.port), direct: true}
				f.switches = append(f.switches, switches[p.peer.device])
				r.warn("%s: %q and %q are cabled back to back: assumed a switch between them", p.at, p.description, peer.description)
			}
			adapters = append(adapters, p)
		case p.kind == adapterDevice && peer.kind != switchDevice:
			r.warn("%s: left out port %d of %q: its cable leads to no switch", p.at, p.id.port, p.description)
		case p.kind == adapterDevice:
			adapters = append(adapters, p)
		case peer.kind != switchDevice || !nearEnd: // taken from the other end
		case p.id.device == p.peer.device:
			r.warn("%s: left out a cable from switch %s to itself", p.at, switches[p.id.device].name)
		default:
			f.cables = append(f.cables, cable{switchPort{switches[p.id.device], p.id.port}, switchPort{switches[p.peer.device], p.peer.port}, p.rate})
		}
	}
	if aggregators > 0 {
		r.warn("left out %s: they are reduction engines inside switches, not hosts", words.Count(aggregators, "aggregation node"))
	}
	f.groupHosts(adapters, switches, r)
	return f
}

// managedSwitch finds the name in what a managed switch calls itself: MF0;NAME:MODEL/U1.
var managedSwitch = regexp.MustCompile(`^MF\d+;([^:]+):`)

// nameSwitches lists the switches, and adds the GUID to a name that several have.
func (f *fabric) nameSwitches(records []portRecord) map[uint64]*networkSwitch {
	switches, uses := map[uint64]*networkSwitch{}, map[string]int{}
	for _, p := range records {
		if p.kind != switchDevice || switches[p.id.device] != nil {
			continue
		}
		name := p.description
		if m := managedSwitch.FindStringSubmatch(name); m != nil {
			name = m[1]
		}
		sw := &networkSwitch{name: plainName(name), guid: p.id.device}
		switches[sw.guid] = sw
		f.switches = append(f.switches, sw)
		uses[sw.name]++
	}
	for _, sw := range f.switches {
		if uses[sw.name] > 1 || sw.name == "" {
			sw.name = fmt.Sprintf("%s-%016x", cmp.Or(sw.name, "switch"), sw.guid)
		}
	}
	return switches
}

// hostAndAdapter matches a node description that a host has set, such as "n01 mlx5_0"
// or "n01 HCA-1", and not the product name that firmware leaves there.
var hostAndAdapter = regexp.MustCompile(`^\s*(\S+)(?:\s+((?i:HCA-\d{1,3})|[a-z][a-z_]*\d[a-z0-9_]*)(?:\s.*)?)?\s*$`)

// groupHosts makes one host of the adapters that give one name.
func (f *fabric) groupHosts(ports []portRecord, switches map[uint64]*networkSwitch, r *Report) {
	type label struct {
		host, adapter string
		port          int
	}
	labels, uses, clashes := make([]label, len(ports)), map[label]int{}, map[string]bool{}
	for i, p := range ports {
		labels[i].port = p.id.port
		if m := hostAndAdapter.FindStringSubmatch(p.description); m != nil {
			labels[i].host = plainName(m[1])
			labels[i].adapter = m[2]
		}
		// One host cannot have the same port twice, so the name tells nothing.
		uses[labels[i]]++
		if uses[labels[i]] == 2 && labels[i].adapter != "" && !clashes[labels[i].host] {
			clashes[labels[i].host] = true
			r.warn("%s: several hosts call themselves %s; each of their cards became a node, with its GUID after the name", p.at, labels[i].host)
		}
	}

	byName := map[string]*host{}
	var unnamed []string
	for i, p := range ports {
		name, adapter := labels[i].host, labels[i].adapter
		doubtful := name == "" || clashes[name]
		if doubtful {
			name = fmt.Sprintf("%s-%016x", cmp.Or(name, "unnamed"), p.system)
		}
		h := byName[name]
		if h == nil {
			h = &host{name: name, unnamed: doubtful}
			byName[name], f.hosts = h, append(f.hosts, h)
			if labels[i].host == "" {
				unnamed = append(unnamed, fmt.Sprintf("%q", p.description))
			} else if name == "localhost" {
				h.unnamed = true
				r.warn("%s: took the adapters that call their host localhost for those of one node", p.at)
			}
		}
		if adapter == "" || doubtful {
			adapter = fmt.Sprintf("0x%016x", p.id.device)
		}
		h.hostPorts = append(h.hostPorts, hostPort{
			adapter: adapter, port: p.id.port, guid: p.guid, lid: p.lid,
			into: switchPort{switches[p.peer.device], p.peer.port}, rate: p.rate,
		})
	}
	for _, h := range f.hosts {
		slices.SortFunc(h.hostPorts, func(a, b hostPort) int {
			return cmp.Or(compareNames(a.adapter, b.adapter), cmp.Compare(a.port, b.port))
		})
	}
	if n := len(unnamed); n > 0 {
		slices.Sort(unnamed)
		r.warn("no host name on %s, only %s; each became a node unnamed-GUID, after the named ones", words.Count(n, "card"), some(slices.Compact(unnamed)))
	}
}
