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
	bridges  []cable // made up, to join subnets
	omniPath bool
	// anonymous says that the hosts' names mean nothing, and that they share one switch.
	anonymous bool
}

type networkSwitch struct {
	name   string
	guid   uint64
	subnet subnet
	// direct says that it only stands for a cable between two adapters.
	direct bool
}

// switchPort is a port of a switch.
type switchPort struct {
	sw   *networkSwitch
	port int
}

func (s switchPort) String() string { return s.sw.name + ":" + strconv.Itoa(s.port) }

type cable struct {
	a, b switchPort
	rate rate
}

type host struct {
	name      string
	unnamed   bool
	hostPorts []hostPort // by adapter, then port
}

// hostPort is an adapter's port with a cable in it.
type hostPort struct {
	adapter string // as the fabric calls it, such as mlx5_0 or HCA-1; empty if unknown
	port    int
	guid    uint64
	lid     int
	into    switchPort
	rate    rate
}

// tidy finds the subnets, puts everything in order, and reports on the links.
func (f *fabric) tidy(r *Report) error {
	if len(f.hosts) == 0 {
		return f.origin.errorf("no host is plugged into a switch; give a description of the whole fabric")
	}
	slices.SortStableFunc(f.hosts, func(a, b *host) int {
		switch {
		case a.unnamed == b.unnamed:
			return compareNames(a.name, b.name)
		case a.unnamed:
			return 1
		}
		return -1
	})
	f.findSubnets(r)
	slices.SortStableFunc(f.switches, func(a, b *networkSwitch) int { return compareNames(a.name, b.name) })
	for i, c := range f.cables {
		if comparePorts(c.a, c.b) > 0 {
			f.cables[i].a, f.cables[i].b = c.b, c.a
		}
	}
	slices.SortFunc(f.cables, func(x, y cable) int { return comparePorts(x.a, y.a) })
	if !f.anonymous {
		r.found("found %s, %s and %s between switches", words.Count(len(f.hosts), "host"), words.Count(len(f.switches), "switch"), words.Count(len(f.cables), "cable"))
	}
	f.reportRates(r)
	return nil
}

func comparePorts(a, b switchPort) int {
	return cmp.Or(compareNames(a.sw.name, b.sw.name), cmp.Compare(a.port, b.port))
}

// compareNames orders names as people do, with n9 before n10.
func compareNames(a, b string) int {
	if a == b {
		return 0
	}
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
