package fault

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/topology"
	"github.com/simrun/simrun/runtime/param"
)

// findTarget finds what the fault strikes, and whose sends start it.
func (f *fault) findTarget() (err error) {
	onRanks, node := f.Kind.rules().onRanks, valueOr(f.Node, 0)
	switch {
	case f.Rank != nil:
		if err := f.checkRank("rank", *f.Rank); err != nil {
			return err
		}
		node = f.world.NodeIndex(*f.Rank)
		f.ranks = []int{*f.Rank}
		f.Target = fmt.Sprintf("rank %d (%s)", *f.Rank, f.machine.Node(node).Name())
	case f.Node != nil:
		if err := f.checkNode("node", node); err != nil {
			return err
		}
		f.ranks = f.findRanks(func(rank int) bool { return f.world.NodeIndex(rank) == node })
		f.Target = "every rank of " + f.machine.Node(node).Name()
	case f.After != nil:
		f.ranks = f.findRanks(func(int) bool { return true })
	}
	f.senders = f.ranks
	if f.After != nil && f.After.Rank != nil {
		if err := f.checkRank("after.rank", *f.After.Rank); err != nil {
			return err
		}
		f.senders = []int{*f.After.Rank}
	}
	switch {
	case onRanks && len(f.ranks) == 0, f.After != nil && len(f.senders) == 0:
		return refuse("node", "no rank runs on node %d; name a node of the job", node)
	case onRanks:
		return nil
	case f.onNode():
		f.cables, err = f.nodeCables("node", node, f.Adapter, f.Port)
		f.Target = "each link of " + f.machine.Node(node).Name()
	case f.Link != "":
		at := strings.LastIndex(f.Link, ":")
		if at < 0 {
			return refuse("link", "%q names no port; write a switch and its port, as in %s", f.Link, f.machine.SwitchNames()[0]+":1")
		}
		f.cables, err = f.switchCables("link", f.Link[:at], "link", strings.TrimSpace(f.Link[at+1:]))
	case len(f.Switch) > 0:
		f.cables, err = f.listedSwitchCables()
		f.Target = "each link of " + some(f.Switch)
	default:
		f.Target = "each link"
	}
	if len(f.cables) == 1 {
		f.Target = fmt.Sprintf("link %s (to %s)", f.cables[0].Name, f.cables[0].Peer)
	}
	return err
}

// links returns both directions of the fault's cables, which are all if it names none.
func (f *fault) links() (links []model.LinkID) {
	for _, c := range f.cables {
		links = append(links, c.Links[:]...)
	}
	if f.cables == nil {
		for id := range model.LinkID(f.machine.Links()) {
			links = append(links, id)
		}
	}
	return links
}

func (f *fault) findRanks(wanted func(rank int) bool) (ranks []int) {
	for rank := range f.world.Size() {
		if wanted(rank) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

func (f *fault) checkRank(key string, rank int) error {
	if rank >= f.world.Size() {
		return refuse(key, "there is no rank %d; the ranks are 0 to %d", rank, f.world.Size()-1)
	}
	return nil
}

func (f *fault) checkNode(key string, node int) error {
	if nodes := f.machine.Cluster().Nodes; node >= nodes {
		return refuse(key, "there is no node %d; the nodes are 0 to %d", node, nodes-1)
	}
	return nil
}

// nodeCables returns a node's cables, narrowed by whichever of adapter and port is given.
func (f *fault) nodeCables(key string, index int, adapter string, port int) ([]model.Cable, error) {
	if err := f.checkNode(key, index); err != nil {
		return nil, err
	}
	node := f.machine.Node(index)
	var cables []model.Cable
	var names []string
	known := false
	for a, spec := range node.Spec().Adapters {
		named := adapter == "" || strings.EqualFold(adapter, spec.Name)
		known = known || named
		for number := 1; number <= len(spec.Ports); number++ {
			names = append(names, fmt.Sprintf("%s:%d", spec.Name, number))
			if named && (port == 0 || port == number) {
				cables = append(cables, f.machine.PortCable(node.AdapterPort(a, number)))
			}
		}
	}
	switch {
	case len(names) == 0:
		return nil, refuse(key, "%s has no adapter; name another node", node.Name())
	case !known:
		return nil, refuse("adapter", "%s has no adapter %q; its ports are %s", node.Name(), adapter, strings.Join(names, ", "))
	case len(cables) == 0:
		return nil, refuse("port", "%s has no such port; it has %s", node.Name(), strings.Join(names, ", "))
	}
	return cables, nil
}

// listedSwitchCables returns the cables of the fault's switches, each once.
func (f *fault) listedSwitchCables() (cables []model.Cable, err error) {
	known, portKey := f.machine.SwitchNames(), ""
	if f.Port != 0 {
		portKey = "port"
	}
	taken := map[model.LinkID]bool{}
	for _, list := range f.Switch {
		names := []string{list}
		if !slices.Contains(known, list) {
			if names, err = topology.ExpandHosts(list, len(known)); err != nil {
				return nil, refuse("switch", "%v", err)
			}
		}
		for _, name := range names {
			own, err := f.switchCables("switch", name, portKey, strconv.Itoa(f.Port))
			if err != nil {
				return nil, err
			}
			for _, c := range own {
				if !taken[c.Links[0]] {
					cables = append(cables, c)
					taken[c.Links[0]], taken[c.Links[1]] = true, true
				}
			}
		}
	}
	if cables == nil {
		return nil, refuse("switch", "no switch is named; name one, such as %s", known[0])
	}
	return cables, nil
}

// switchCables returns a switch's cables, or only that of a port if portKey gave one.
func (f *fault) switchCables(key, name, portKey, port string) ([]model.Cable, error) {
	names := f.machine.SwitchNames()
	sw := slices.Index(names, name)
	if sw < 0 {
		sw = slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
	}
	if sw < 0 {
		near, _ := param.Nearest(name, names)
		return nil, refuse(key, "there is no switch %q; the nearest is %q, and there are %s", name, near, some(names))
	}
	cables := f.machine.SwitchCables(sw)
	if len(cables) == 0 {
		return nil, refuse(key, "%s has no cable; name another switch", names[sw])
	}
	if portKey == "" {
		return cables, nil
	}
	var listed []string
	for i, c := range cables {
		if c.Name == names[sw]+":"+port {
			return cables[i : i+1], nil
		}
		listed = append(listed, c.Name+" to "+c.Peer)
	}
	return nil, refuse(portKey, "%s has no cable at port %s; it has %s", names[sw], port, some(listed))
}

// some lists names, but only both ends of a long list.
func some(names []string) string {
	const end = 6
	if len(names) > 2*end {
		names = slices.Concat(names[:end], []string{"..."}, names[len(names)-end:])
	}
	return strings.Join(names, ", ")
}

func valueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}
