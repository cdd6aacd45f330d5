package ib

import (
	"cmp"
	"fmt"
	"slices"
)

// merit is what a port is chosen by: InfiniBand comes before any Ethernet, and then the rate.
type merit struct {
	infiniBand bool
	rate       int64
}

func meritOf(d *Device, p *Port) merit { return merit{d.Layer(p) == InfiniBand, p.rate()} }

// compare orders the better first.
func (m merit) compare(other merit) int {
	switch {
	case m.infiniBand == other.infiniBand:
		return cmp.Compare(other.rate, m.rate)
	case m.infiniBand:
		return -1
	}
	return 1
}

// rate returns the nominal rate in Mb/s. One that the driver does not tell counts as the least.
func (p *Port) rate() int64 { return max(int64(p.Attr.Rate()/1e6), 1) }

// bestFirst orders the usable things by merit, and like ones as they are listed. The others
// keep their places, so that one which is passed over on the way is reported.
func bestFirst[T any](all []T, meritOf func(*T) (m merit, usable bool)) []*T {
	ranked := make([]*T, len(all))
	var places []int
	var usable []*T
	for i := range all {
		ranked[i] = &all[i]
		if _, ok := meritOf(&all[i]); ok {
			places = append(places, i)
			usable = append(usable, &all[i])
		}
	}
	slices.SortStableFunc(usable, func(a, b *T) int {
		x, _ := meritOf(a)
		y, _ := meritOf(b)
		return x.compare(y)
	})
	for i, place := range places {
		ranked[place] = usable[i]
	}
	return ranked
}

func (c *chooser) rankPorts(d *Device) []*Port {
	return bestFirst(d.Ports, func(p *Port) (merit, bool) { return meritOf(d, p), c.unusable(d, p) == "" })
}

// bestPort returns the first port that a device would be used through, or nil.
func (c *chooser) bestPort(d *Device) *Port {
	for _, p := range c.rankPorts(d) {
		if c.unusable(d, p) == "" && (c.Port < 0 || c.Port == p.Number) {
			return p
		}
	}
	return nil
}

func (c *chooser) rankDevices(all []Device) []*Device {
	ranked := bestFirst(all, func(d *Device) (merit, bool) {
		if p := c.bestPort(d); p != nil {
			return meritOf(d, p), true
		}
		return merit{}, c.unusableDevice(d) == ""
	})
	for i := range ranked {
		for j := i + 1; j < len(ranked); j++ {
			if d := ranked[j]; c.nearer(d, ranked[i]) {
				copy(ranked[i+1:], ranked[i:j])
				ranked[i] = d
			}
		}
	}
	return ranked
}

// nearer reports whether a device is nearer to the rank than another, and otherwise as good. It
// must be on the same network, or ranks in different places would not meet.
func (c *chooser) nearer(d, other *Device) bool {
	if d.Distance >= other.Distance {
		return false
	}
	p, q := c.bestPort(d), c.bestPort(other)
	if p == nil || q == nil || meritOf(d, p) != meritOf(other, q) {
		return false
	}
	a, b := c.rail(d, p), c.rail(other, q)
	return a.Network() == b.Network()
}

// explainDevices warns of each usable device that is listed before a chosen one, unless it is only farther.
func (c *chooser) explainDevices(all []Device, chosen []*Device) {
	left := len(chosen)
	for i := 0; left > 0; i++ {
		d := &all[i]
		if slices.Contains(chosen, d) {
			left--
			continue
		}
		farther := slices.ContainsFunc(chosen, func(other *Device) bool { return c.nearer(other, d) })
		if p := c.bestPort(d); p != nil && !farther {
			c.warn("skipped %s: %s", d.Name, c.whyWorse(d, p))
		}
	}
}

// explainPorts does the same for the ports of a device.
func (c *chooser) explainPorts(d *Device, chosen []Rail) {
	left := len(chosen)
	for i := 0; left > 0; i++ {
		p := &d.Ports[i]
		if slices.ContainsFunc(chosen, func(r Rail) bool { return r.Port == p.Number }) {
			left--
		} else if c.unusable(d, p) == "" {
			c.warn("skipped %s:%d: %s", d.Name, p.Number, c.whyWorse(d, p))
		}
	}
}

func (c *chooser) whyWorse(d *Device, p *Port) string {
	return cmp.Or(c.whyNotCommon(d, p), fmt.Sprintf("port %d is %s at %g Gb/s, and a better one is usable", p.Number, d.Layer(p), p.Attr.Rate()/1e9))
}
