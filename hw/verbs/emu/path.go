package emu

import (
	"fmt"
	"slices"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/model"
)

// path is where an address leads. As on hardware, one that leads nowhere is accepted,
// and what is sent on it is lost.
type path struct {
	from, to *port
	broken   string // why to is nil
}

// resolve checks the local half of an address, and follows it.
func (c *context) resolve(op string, attr *verbs.AHAttr) (path, verbs.GIDEntry, error) {
	var source verbs.GIDEntry
	from, err := c.port(op, attr.Port)
	if err != nil {
		return path{}, source, err
	}
	if from.ethernet() && !attr.Global && !c.device.iwarp {
		return path{}, source, refuse(op, syscall.EINVAL, "%v is a RoCE port, so its addresses need a GRH", from)
	}
	f := c.library.fabric
	if from.ethernet() || attr.Global {
		if source, err = f.plan.entry(op, from, attr.SGIDIndex); err != nil {
			return path{}, source, refuse(op, syscall.EINVAL, "%v has no GID at index %d", from, attr.SGIDIndex)
		}
	}
	p := path{from: from}
	p.to, p.broken = f.follow(from, source, attr)
	return p, source, nil
}

func (f *Fabric) follow(from *port, source verbs.GIDEntry, attr *verbs.AHAttr) (to *port, broken string) {
	target := address{lid: attr.DLID}
	switch {
	case from.ethernet() && !source.Subnet.Contains(attr.DGID.Addr()):
		return nil, fmt.Sprintf("GID %v (index %d of %v, subnet %v) has no route to GID %v", source.GID, attr.SGIDIndex, from, source.Subnet, attr.DGID)
	case from.ethernet():
		target = address{gid: attr.DGID}
	case from.spec.LID == 0:
		return nil, fmt.Sprintf("%v has no LID", from)
	}
	holders := f.plan.holders()[target]
	for _, id := range holders {
		if !f.machine.Reaches(from.id, id) {
			continue
		}
		if to != nil {
			return nil, fmt.Sprintf("%v and %v both have %v", to, f.port(id), target)
		}
		to = f.port(id)
	}
	switch {
	case len(holders) == 0:
		return nil, fmt.Sprintf("no port has %v", target)
	case to == nil:
		return nil, fmt.Sprintf("%v and %v are on different networks", from, f.port(holders[0]))
	case to.device.iwarp != from.device.iwarp:
		return nil, fmt.Sprintf("only one of %v and %v speaks iWARP", from, to)
	case attr.Global && !f.answersTo(to.id, to.spec, attr.DGID, source.Type):
		return nil, fmt.Sprintf("GID %v of %v is %v, and %v has no GID %v of that type", source.GID, from, source.Type, to, attr.DGID)
	}
	return to, ""
}

func (f *Fabric) answersTo(id model.PortID, spec *model.PortSpec, gid verbs.GID, t verbs.GIDType) bool {
	return slices.ContainsFunc(f.plan.tables[spec], func(e verbs.GIDEntry) bool {
		own, ok := f.plan.gid(id, e.Subnet)
		return ok && own == gid && e.Type == t
	})
}

func (a address) String() string {
	if a.gid != (verbs.GID{}) {
		return "GID " + a.gid.String()
	}
	return fmt.Sprint("LID ", a.lid)
}

type ah struct {
	pd     *pd
	attr   verbs.AHAttr
	source verbs.GIDEntry
	path
	closed bool
}

func (p *pd) CreateAH(attr verbs.AHAttr) (verbs.AH, error) {
	const op = "ibv_create_ah"
	if p.closed() {
		return nil, errClosed(op)
	}
	if p.context.device.iwarp {
		return nil, refuse(op, syscall.EOPNOTSUPP, "iWARP has no datagrams")
	}
	route, source, err := p.context.resolve(op, &attr)
	if err != nil {
		return nil, err
	}
	p.users++
	return &ah{pd: p, attr: attr, source: source, path: route}, nil
}

func (h *ah) Attr() verbs.AHAttr { return h.attr }

func (h *ah) Close() error {
	if !h.closed {
		h.closed = true
		h.pd.users--
	}
	return nil
}
