package topology

import (
	"cmp"
	"fmt"
)

// torus is a grid of switches that wraps round, routed in dimension order and the
// shorter way round each ring. A switch has two links for each ring, forward then
// backward; so a ring of two has two cables.
type torus struct {
	dims      []uint32 // as given, for names
	rings     []uint32 // the dimensions above 1
	switches  int
	perSwitch uint32
}

func newTorus(s *Spec, nodes int) (Topology, error) {
	perSwitch := cmp.Or(s.NodesPerSwitch, 1)
	if err := cmp.Or(checkCounts("dims", s.Dims, "[4, 4, 8]"), checkCount("nodes_per_switch", perSwitch)); err != nil {
		return nil, err
	}
	t := &torus{switches: product(s.Dims...), perSwitch: uint32(perSwitch)}
	for _, size := range s.Dims {
		t.dims = append(t.dims, uint32(size))
		if size > 1 {
			t.rings = append(t.rings, uint32(size))
		}
	}
	if err := cmp.Or(checkRoom("dims", product(t.switches, perSwitch), nodes), checkLinks("dims", t.Links())); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *torus) Switches() int { return t.switches }
func (t *torus) Links() int    { return t.switches * t.degree() }
func (t *torus) degree() int   { return 2 * len(t.rings) }

// SwitchName gives the coordinates, as in switch-1-0-3.
func (t *torus) SwitchName(sw int32) string {
	name, rest := "switch", uint32(sw)
	for _, size := range t.dims {
		name += fmt.Sprint("-", rest%size)
		rest /= size
	}
	return name
}

func (t *torus) Attach(node, port int) Attachment {
	return attachInOrder(node, port, int(t.perSwitch), t.degree())
}

func (t *torus) Link(id int32) Link {
	degree := uint32(t.degree())
	from, slot := uint32(id)/degree, uint32(id)%degree
	stride, size := uint32(1), t.rings[slot/2]
	for _, lower := range t.rings[:slot/2] {
		stride *= lower
	}
	at, step := from/stride%size, uint32(1)
	if slot%2 == 1 {
		step = size - 1
	}
	to, back := from-at*stride+(at+step)%size*stride, slot^1
	return Link{
		From: int32(from), To: int32(to), Reverse: int32(to*degree + back), Tier: 1,
		FromPort: int32(t.perSwitch + 1 + slot), ToPort: int32(t.perSwitch + 1 + back),
	}
}

// ahead returns how many steps forward round a ring lead from one place to another.
func ahead(from, to, size uint32) uint32 {
	if to < from {
		return to + size - from
	}
	return to - from
}

func (t *torus) Next(sw, address int32) int32 {
	node, port := splitAddress(address)
	here, there := uint32(sw), node
	if t.perSwitch > 1 {
		there /= t.perSwitch
	}
	forward := sw * int32(t.degree())
	for _, size := range t.rings {
		if steps := ahead(here%size, there%size, size); steps != 0 {
			// Half way round, odd and even destinations part, to load both directions.
			if 2*steps+(there%size+port)&1 > size {
				return forward + 1
			}
			return forward
		}
		here, there, forward = here/size, there/size, forward+2
	}
	panic("topology: the address is on this switch")
}

// Choices offers every link that leads closer, in any dimension.
func (t *torus) Choices(sw, address int32, into []int32) []int32 {
	next := t.Next(sw, address)
	into = append(into, next)
	node, _ := splitAddress(address)
	here := uint32(sw)
	there := node / t.perSwitch
	forward := sw * int32(t.degree())
	for _, size := range t.rings {
		steps := ahead(here%size, there%size, size)
		if steps != 0 && 2*steps <= size && forward != next {
			into = append(into, forward)
		}
		if 2*steps >= size && forward+1 != next {
			into = append(into, forward+1)
		}
		here, there, forward = here/size, there/size, forward+2
	}
	return into
}
