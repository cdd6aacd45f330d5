package ib

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/simrun/simrun/hw/verbs"
)

// Path joins a rail of one rank to a rail of another.
type Path struct {
	// From and To index each rank's rails; FromGID and ToGID index those rails' GIDs.
	From, To, FromGID, ToGID int
	// MTU and Rate are the smaller of the two rails'.
	MTU  verbs.MTU
	Rate int64
}

// Paths pairs the rails of two ranks that are on the same network, each at most once:
// first ports of the same name, then the rest in order. The fastest path comes first.
func Paths(from, to []Rail) []Path {
	var paths []Path
	for _, sameName := range [...]bool{true, false} {
		for i := range from {
			for j := range to {
				a, b := &from[i], &to[j]
				if sameName && (a.Device != b.Device || a.Port != b.Port) ||
					slices.ContainsFunc(paths, func(p Path) bool { return p.From == i || p.To == j }) {
					continue
				}
				if ga, gb, ok := join(a, b); ok {
					paths = append(paths, Path{From: i, To: j, FromGID: ga, ToGID: gb, MTU: min(a.MTU, b.MTU), Rate: min(a.Rate, b.Rate)})
				}
			}
		}
	}
	slices.SortFunc(paths, func(p, q Path) int { return cmp.Or(cmp.Compare(q.Rate, p.Rate), p.From-q.From) })
	return paths
}

// Reverse returns the same paths, in the same order, as their other ends see them.
func Reverse(paths []Path) []Path {
	back := make([]Path, len(paths))
	for i, p := range paths {
		back[i] = Path{From: p.To, To: p.From, FromGID: p.ToGID, ToGID: p.FromGID, MTU: p.MTU, Rate: p.Rate}
	}
	return back
}

// Reaches reports whether two rails are on the same network.
func (r *Rail) Reaches(other *Rail) bool {
	_, _, ok := join(r, other)
	return ok
}

// join picks the best pair of GIDs of the same type and subnet. Link-local ones are
// all in one subnet and so prove nothing: they serve only if a port has no other.
func join(a, b *Rail) (ga, gb int, ok bool) {
	if a.Layer != b.Layer || a.Layer != IWARP && !a.PKey.Admits(b.PKey) {
		return 0, 0, false
	}
	if a.Layer != RoCE && (len(a.GIDs) == 0 || len(b.GIDs) == 0) {
		return 0, 0, true
	}
	if a.Layer == InfiniBand {
		return 0, 0, a.GIDs[0].subnet() == b.GIDs[0].subnet()
	}
	routable := slices.ContainsFunc(a.GIDs, GID.routable) && slices.ContainsFunc(b.GIDs, GID.routable)
	best := -1
	for i, x := range a.GIDs {
		for j, y := range b.GIDs {
			if x.Type == y.Type && x.subnet().Overlaps(y.subnet()) && x.routable() == routable && x.merit() > best {
				ga, gb, best = i, j, x.merit()
			}
		}
	}
	return ga, gb, best >= 0
}

func (g GID) routable() bool {
	addr := g.GID.Addr()
	return addr.Is4() || !addr.IsLinkLocalUnicast()
}

// merit prefers RoCE v2, which routers pass, and then IPv4.
func (g GID) merit() int {
	merit := 0
	if g.Type == verbs.GIDTypeRoCEv2 {
		merit += 2
	}
	if g.GID.Addr().Is4() {
		merit++
	}
	return merit
}

// subnet returns the entry's prefix. An IPv4 address whose mask is unknown may be
// anywhere; any other has the usual 64 bits.
func (g GID) subnet() netip.Prefix {
	addr := g.GID.Addr()
	switch {
	case g.Subnet.IsValid():
		return g.Subnet.Masked()
	case addr.Is4():
		return netip.PrefixFrom(addr, 0).Masked()
	}
	return netip.PrefixFrom(addr, 64).Masked()
}

// Network describes what a rail is connected to. It holds nothing that tells one port
// of that network from another.
func (r *Rail) Network() string {
	text := string(r.Layer)
	if r.PKey != verbs.DefaultPKey && r.Layer != IWARP {
		text += " P_Key " + r.PKey.String()
	}
	for _, g := range r.GIDs {
		if r.Layer == InfiniBand {
			return fmt.Sprintf("%s subnet %v", text, g.subnet())
		}
		text += fmt.Sprintf(" %v:%v", g.Type, g.subnet())
	}
	return text
}

// Describe gives a rail with its addresses, as an error that two cannot meet needs them.
func (r *Rail) Describe() string {
	switch {
	case r.Layer == InfiniBand:
		return fmt.Sprintf("%v (%s)", r, r.Network())
	case r.Forced:
		return fmt.Sprintf("%v (%s, %s, as %s forces)", r, r.Layer, listGIDs(r.GIDs), gidIndexName)
	}
	return fmt.Sprintf("%v (%s, %s)", r, r.Layer, listGIDs(r.GIDs))
}

func (g GID) String() string {
	return fmt.Sprintf("GID %d %v %v in %v", g.Index, g.Type, g.GID, g.subnet())
}

func listGIDs(gids []GID) string {
	if len(gids) == 0 {
		return "no GID"
	}
	list := make([]string, len(gids))
	for i, g := range gids {
		list[i] = g.String()
	}
	return strings.Join(list, ", ")
}
