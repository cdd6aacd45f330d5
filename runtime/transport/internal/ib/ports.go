package ib

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/simrun/simrun/hw/verbs"
)

// Unusable says why a port cannot be used, or returns "".
func (s *Settings) Unusable(d *Device, p *Port) string {
	switch layer := d.Layer(p); {
	case p.Problem != "":
		return fmt.Sprintf("port %d cannot be queried (%s)", p.Number, p.Problem)
	case p.Attr.State != verbs.PortActive:
		return fmt.Sprintf("port %d is %s, not active", p.Number, strings.ToLower(p.Attr.State.String()))
	case layer == InfiniBand && p.Attr.LID == 0:
		return fmt.Sprintf("port %d has LID 0, so no subnet manager has set it up", p.Number)
	case s.RoCEOnly && layer != RoCE:
		return fmt.Sprintf("port %d is %s, and %s allows only RoCE", p.Number, layer, roceOnlyName)
	case s.pkeyIndex(p) < 0:
		return fmt.Sprintf("port %d has the P_Keys %v, and %s is %v", p.Number, p.PKeys, pkeyName, s.PKey)
	}
	return ""
}

func (c *chooser) unusable(d *Device, p *Port) string {
	why := c.Unusable(d, p)
	if why == "" && c.reach.Required {
		return c.whyNotCommon(d, p)
	}
	return why
}

// whyNotCommon says that a port does not lead to every rank, or returns "".
func (c *chooser) whyNotCommon(d *Device, p *Port) string {
	if r := c.rail(d, p); !c.reach.Common(&r) {
		return fmt.Sprintf("port %d is on a network that not every rank is on (%s)", p.Number, r.Network())
	}
	return ""
}

func (c *chooser) addRails(d *Device) {
	if c.Port > 0 {
		if c.Port > len(d.Ports) {
			c.violate("%s names port %d, and %s has %d", portName, c.Port, d.Name, len(d.Ports))
		} else if why := c.unusable(d, &d.Ports[c.Port-1]); why != "" {
			c.violate("%s names an unusable port of %s: %s", portName, d.Name, why)
		} else {
			c.addRail(d, &d.Ports[c.Port-1])
		}
		return
	}
	var skipped []string
	found := 0
	for _, p := range c.rankPorts(d) {
		if found == c.PortCount {
			break
		}
		if why := c.unusable(d, p); why != "" {
			skipped = append(skipped, why)
			c.warn("skipped %s:%d: %s", d.Name, p.Number, why)
			continue
		}
		c.addRail(d, p)
		found++
	}
	c.explainPorts(d, c.Rails[len(c.Rails)-found:])
	if found < c.PortCount {
		has := fmt.Sprintf("%s asks for %d usable ports, and %s has %d", portCountName, c.PortCount, d.Name, found)
		c.violate("%s", strings.Join(append([]string{has}, skipped...), ", "))
	}
}

func (c *chooser) rail(d *Device, p *Port) Rail {
	r := Rail{
		Adapter: len(c.Adapters), Device: d.Name, Port: p.Number, Layer: d.Layer(p),
		LID: p.Attr.LID, MTU: p.Attr.ActiveMTU, Rate: p.rate(), GIDs: p.GIDs,
	}
	r.PKeyIndex = uint16(c.pkeyIndex(p))
	r.PKey = p.PKeys[r.PKeyIndex]
	r.Forced = c.GIDIndex >= 0 && r.Layer == RoCE
	if r.Forced {
		r.GIDs = slices.DeleteFunc(slices.Clone(p.GIDs), func(g GID) bool { return g.Index != c.GIDIndex })
	}
	if c.Routed {
		r.GIDs = slices.Clone(r.GIDs)
		for i, g := range r.GIDs {
			if g.Type == verbs.GIDTypeRoCEv2 && g.routable() {
				r.GIDs[i].Subnet = netip.PrefixFrom(g.GID.Addr(), 0)
			}
		}
	}
	return r
}

func (c *chooser) addRail(d *Device, p *Port) {
	r := c.rail(d, p)
	switch {
	case r.Layer != RoCE:
	case p.GIDProblem != "":
		c.violate("%v: the GID query failed: %s", &r, p.GIDProblem)
	case len(r.GIDs) == 0 && r.Forced:
		c.violate("%s is %d, and %v has no such entry; it has %s", gidIndexName, c.GIDIndex, &r, listGIDs(p.GIDs))
	case len(r.GIDs) == 0:
		c.violate("%v is a RoCE port with no GID: give its network interface an address", &r)
	}
	if c.MTU > r.MTU.Bytes() {
		c.violate("%s is %d, above the active MTU %d of %v: lower it", mtuName, c.MTU, r.MTU.Bytes(), &r)
	} else if c.MTU > 0 {
		r.MTU = verbs.MTUOf(c.MTU)
	}
	c.Rails = append(c.Rails, r)
}
