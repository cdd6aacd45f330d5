package transport

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/runtime/transport/internal/ib"
	"github.com/simrun/simrun/runtime/transport/internal/sm"
)

// Description is what the hosts that share one [Findings] have, and what became of it.
type Description struct {
	// Hosts names them. The addresses of ports are those of the first.
	Hosts      string
	Components []Component
	Devices    []DeviceDescription
	// Lowered lists the defaults that were lowered to a device's limit.
	Lowered []string
}

// Component is the standing of a transport.
type Component struct {
	Kind     Kind
	Priority int
	// Status is chosen, available or declined.
	Status string
	// Detail is why it declined, or else how it is set up.
	Detail string
}

// DeviceDescription is an adapter.
type DeviceDescription struct {
	Name, Type string
	// Detail is why it cannot be opened, or else its limits.
	Detail string
	Ports  []PortDescription
}

// PortDescription is a port, and whether it is used or else why not.
type PortDescription struct {
	Number      int
	Detail, Use string
	GIDs        []string
}

// Describe returns a description for each distinct Findings, in the order of the cards.
func (p *Plan) Describe() []Description {
	hosts, first := make([][]string, len(p.selections)), make([]int, len(p.selections))
	for i := range p.cards {
		sel := p.assignments[i].selection
		hosts[sel] = append(hosts[sel], p.cards[i].Host)
		if len(hosts[sel]) == 1 {
			first[sel] = int(p.assignments[i].first)
		}
	}
	descriptions := make([]Description, len(p.selections))
	for i := range p.selections {
		sel, d := &p.selections[i], &descriptions[i]
		d.Hosts = listHosts(hosts[i])
		for k := Self; k <= PSM2; k++ {
			d.Components = append(d.Components, p.describeComponent(k, first[i]))
		}
		d.Devices = p.describeDevices(sel)
		if sel.choice != nil {
			d.Lowered = sel.choice.Lowered
		}
	}
	return tellApart(descriptions, first)
}

// tellApart keeps one of the descriptions that are alike. Where some hosts have several, as their ranks
// are near different adapters, it names the first rank of each.
func tellApart(all []Description, first []int) (distinct []Description) {
	var ranks []int
	byHosts := map[string][]int{}
	for i, d := range all {
		if !slices.ContainsFunc(byHosts[d.Hosts], func(j int) bool { return reflect.DeepEqual(distinct[j], d) }) {
			byHosts[d.Hosts] = append(byHosts[d.Hosts], len(distinct))
			distinct = append(distinct, d)
			ranks = append(ranks, first[i])
		}
	}
	for i := range distinct {
		if d := &distinct[i]; len(byHosts[d.Hosts]) > 1 {
			d.Hosts += fmt.Sprintf(", for rank %d and those near it", ranks[i])
		}
	}
	return distinct
}

func (p *Plan) describeComponent(k Kind, rank int) Component {
	c := Component{Kind: k, Priority: p.settings.priority(k), Status: "available"}
	if p.Uses(k) {
		c.Status = "chosen"
	}
	sel, s := p.selection(rank), p.settings
	var problem string
	switch {
	case !s.Allowed[k]:
		problem = notAllowed
	case k == Shm && p.Domain(rank) == noDomain:
		problem = p.whyNotShm(rank, rank)
	case k == Shm:
		copies := "single copy"
		if !p.SingleCopy(rank) {
			copies = "copied through the segment: " + cmp.Or(p.domains[p.Domain(rank)].noSingleCopy, "shm.single_copy is off")
		}
		c.Detail = fmt.Sprintf("device %s; eager up to %d B, then %s", sm.DeviceName, s.Shm.EagerLimit, copies)
	case k == Verbs && sel.declined != nil:
		problem = sel.declined.Error()
	case k == Verbs:
		c.Detail = fmt.Sprintf("eager up to %d B, then RDMA reads over %s", s.Verbs.EagerLimit, listRails(sel.rails(), (*ib.Rail).String))
	case k == PSM2 && !p.psm2Usable:
		problem = cmp.Or(p.psm2Problem(sel.findings), p.whyNotPSM2())
	case k == PSM2:
		c.Detail = fmt.Sprintf("eager up to %d B, or %d B within a node", s.PSM2.EagerLimit, s.PSM2.ShmEagerLimit)
	}
	if problem != "" {
		c.Status, c.Detail = "declined", problem
	}
	return c
}

// listRails words each rail, with commas between them.
func listRails(rails []ib.Rail, word func(*ib.Rail) string) string {
	list := make([]string, len(rails))
	for i := range rails {
		list[i] = word(&rails[i])
	}
	return strings.Join(list, ", ")
}

func (p *Plan) describeDevices(sel *selection) []DeviceDescription {
	var devices []DeviceDescription
	inv := &sel.findings.Verbs
	for i := range inv.Devices {
		d := &inv.Devices[i]
		a := &d.Attr
		about := DeviceDescription{Name: d.Name, Type: d.Type(), Detail: fmt.Sprintf(
			"max_cqe %d, max_qp_wr %d, max_sge %d, max_srq_wr %d, max_srq_sge %d, max_qp_rd_atom %d, XRC %t",
			a.MaxCQE, a.MaxQPWR, a.MaxSGE, a.MaxSRQWR, a.MaxSRQSGE, a.MaxQPRdAtom, a.Caps&verbs.CapXRC != 0)}
		if d.Problem != "" {
			about.Detail = "skipped: it does not open (" + d.Problem + ")"
		}
		for j := range d.Ports {
			about.Ports = append(about.Ports, p.describePort(sel, d, &d.Ports[j]))
		}
		devices = append(devices, about)
	}
	for _, u := range sel.findings.PSM2.Units {
		about := DeviceDescription{Name: "/dev/" + u.Name, Type: "Omni-Path", Detail: fmt.Sprintf("%d hardware contexts", u.Contexts)}
		if len(u.Ports) == 0 {
			about.Detail = "skipped: it does not open, or the state of its ports cannot be read"
		}
		for _, port := range u.Ports {
			use := "not needed"
			if !port.Active() {
				use = "skipped: not active"
			} else if p.psm2 && sel.psm2Port() == (Port{u.Name, port.Number}) {
				use = "used by psm2"
			}
			about.Ports = append(about.Ports, PortDescription{Number: port.Number, Detail: "state " + port.State, Use: use})
		}
		devices = append(devices, about)
	}
	return devices
}

func (p *Plan) describePort(sel *selection, d *ib.Device, port *ib.Port) PortDescription {
	a, layer := &port.Attr, d.Layer(port)
	about := PortDescription{Number: port.Number, Detail: fmt.Sprintf("%v, %s, %g Gb/s, MTU %d", a.State, layer, a.Rate()/1e9, a.ActiveMTU.Bytes())}
	if layer == ib.InfiniBand {
		about.Detail += fmt.Sprintf(", LID %d", a.LID)
	}
	if len(port.PKeys) > 0 && !slices.Equal(port.PKeys, []verbs.PKey{verbs.DefaultPKey}) {
		about.Detail += fmt.Sprint(", P_Keys ", port.PKeys)
	}
	for _, g := range port.GIDs {
		about.GIDs = append(about.GIDs, g.String())
	}
	if port.GIDProblem != "" {
		about.GIDs = append(about.GIDs, port.GIDProblem)
	}
	chosen := slices.ContainsFunc(sel.rails(), func(r ib.Rail) bool { return r.Device == d.Name && r.Port == port.Number })
	switch why := sel.findings.Settings.Verbs.Unusable(d, port); {
	case why != "":
		about.Use = "skipped: " + why
	case chosen && p.verbsUsed:
		about.Use = "used by verbs"
	case chosen:
		about.Use = "usable; the one for verbs"
	default:
		about.Use = "usable; not chosen for verbs"
	}
	return about
}
