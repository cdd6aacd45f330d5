package site

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/words"
)

// fabric is a site's switches, cables and hosts.
type fabric struct {
	origin   place
	switches []*networkSwitch
	cables   []cable
	hosts    []*host
	// anonymous says that the hosts' names mean nothing, and that they share one switch.
	anonymous bool
}

type networkSwitch struct {
	name string
	guid uint64
}

// socket is a port of a switch.
type socket struct {
	sw   *networkSwitch
	port int
}

func (s socket) String() string { return fmt.Sprint(s.sw.name, ":", s.port) }

type cable struct {
	a, b socket
	rate rate
}

type host struct {
	name    string
	unnamed bool
	plugs   []plug // by adapter, then port
}

// plug is an adapter's port with a cable in it.
type plug struct {
	adapter string // as the fabric calls it, such as mlx5_0 or HCA-1; empty if unknown
	port    int
	guid    uint64
	lid     int
	into    socket
	rate    rate
}

// tidy keeps the largest connected part, puts everything in order, and reports on the links.
func (f *fabric) tidy(r *Report) error {
	if len(f.hosts) == 0 {
		return f.origin.errorf("no host is plugged into a switch; give a description of the whole fabric")
	}
	f.keepLargestPart(r)
	slices.SortStableFunc(f.hosts, func(a, b *host) int {
		switch {
		case a.unnamed == b.unnamed:
			return compareNames(a.name, b.name)
		case a.unnamed:
			return 1
		}
		return -1
	})
	slices.SortStableFunc(f.switches, func(a, b *networkSwitch) int { return compareNames(a.name, b.name) })
	for i, c := range f.cables {
		if compareSockets(c.a, c.b) > 0 {
			f.cables[i].a, f.cables[i].b = c.b, c.a
		}
	}
	slices.SortFunc(f.cables, func(x, y cable) int { return compareSockets(x.a, y.a) })
	if !f.anonymous {
		r.found("found %s, %s and %s between switches", words.Count(len(f.hosts), "host"), words.Count(len(f.switches), "switch"), words.Count(len(f.cables), "cable"))
	}
	f.reportRates(r)
	return nil
}

// parts returns, for each switch, one switch that stands for all it can reach.
func (f *fabric) parts() map[*networkSwitch]*networkSwitch {
	neighbours := map[*networkSwitch][]*networkSwitch{}
	for _, c := range f.cables {
		neighbours[c.a.sw] = append(neighbours[c.a.sw], c.b.sw)
		neighbours[c.b.sw] = append(neighbours[c.b.sw], c.a.sw)
	}
	part := map[*networkSwitch]*networkSwitch{}
	for _, first := range f.switches {
		for queue := []*networkSwitch{first}; len(queue) > 0; queue = queue[1:] {
			if sw := queue[0]; part[sw] == nil {
				part[sw], queue = first, append(queue, neighbours[sw]...)
			}
		}
	}
	return part
}

func (f *fabric) keepLargestPart(r *Report) {
	part, plugs := f.parts(), map[*networkSwitch]int{}
	for _, h := range f.hosts {
		for _, p := range h.plugs {
			plugs[part[p.into.sw]]++
		}
	}
	largest := slices.MaxFunc(f.switches, func(a, b *networkSwitch) int { return cmp.Compare(plugs[a], plugs[b]) })
	apart := func(sw *networkSwitch) bool { return part[sw] != largest }

	var switches []string
	for _, sw := range f.switches {
		if apart(sw) {
			switches = append(switches, sw.name)
		}
	}
	if switches == nil {
		return
	}
	r.warn("left out %s that no cable joins to the rest: %s", words.Count(len(switches), "switch"), strings.Join(switches, ", "))
	var hosts []*host
	for _, h := range f.hosts {
		before := len(h.plugs)
		if h.plugs = slices.DeleteFunc(h.plugs, func(p plug) bool { return apart(p.into.sw) }); len(h.plugs) < before {
			hosts = append(hosts, h)
		}
	}
	if hosts != nil {
		r.warn("left out the ports on those switches, and hosts that have no others: %s", hostList(hosts))
	}
	f.switches = slices.DeleteFunc(f.switches, apart)
	f.cables = slices.DeleteFunc(f.cables, func(c cable) bool { return apart(c.a.sw) })
	f.hosts = slices.DeleteFunc(f.hosts, func(h *host) bool { return len(h.plugs) == 0 })
}

func compareSockets(a, b socket) int {
	return cmp.Or(compareNames(a.sw.name, b.sw.name), cmp.Compare(a.port, b.port))
}

// compareNames orders names as people do, with n9 before n10.
func compareNames(a, b string) int {
	for x, y := strings.ToLower(a), strings.ToLower(b); x != "" && y != ""; {
		m, restX, isX := cutNumber(x)
		n, restY, isY := cutNumber(y)
		if !isX || !isY {
			m, restX, n, restY = uint64(x[0]), x[1:], uint64(y[0]), y[1:]
		}
		if m != n {
			return cmp.Compare(m, n)
		}
		x, y = restX, restY
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func cutNumber(s string) (n uint64, rest string, ok bool) {
	rest = strings.TrimLeft(s, "0123456789")
	if len(rest) == len(s) {
		return 0, s, false
	}
	n, _ = strconv.ParseUint(s[:len(s)-len(rest)], 10, 64) // too large a number gives the largest
	return n, rest, true
}

var unfitForNames = regexp.MustCompile(`[^\pL\pN_.+-]+`)

// plainName makes text fit to name a host or switch in a scenario.
func plainName(text string) string {
	return fmt.Sprintf("%.63s", strings.Trim(unfitForNames.ReplaceAllString(text, "-"), "-"))
}
