package ib

import (
	"cmp"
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
			places, usable = append(places, i), append(usable, &all[i])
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

// rankDevices judges each device by the best port that it would be used through.
func (c *chooser) rankDevices(all []Device) []*Device {
	return bestFirst(all, func(d *Device) (merit, bool) {
		for _, p := range c.rankPorts(d) {
			if c.unusable(d, p) == "" && (c.Port < 0 || c.Port == p.Number) {
				return meritOf(d, p), true
			}
		}
		return merit{}, c.unusableDevice(d) == ""
	})
}
