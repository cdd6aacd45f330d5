package topology

import (
	"fmt"
	"math/bits"
	"slices"
)

// fatTree is an extended generalised fat tree (Öhring et al., 1995), routed by
// destination modulo k (Zahavi, 2010). With down [2, 2]:
//
//	spine0   spine1
//	  |   \ /   |
//	  |   / \   |
//	leaf0     leaf1
//	 0  1      2  3
//
// A group of level i+1 joins down[i+1] groups of level i. Uplink p of switch s of
// a lower group, which has w switches, leads to switch s + p*w of the upper one.
// A switch's links are numbered together, those that go down first.
type fatTree struct {
	levels   []treeLevel
	switches []treeSwitch
	links    int
	perLeaf  int
}

type treeLevel struct {
	firstSwitch, firstLink uint32
	down, up               uint32 // links of each switch; a leaf has none down
	width                  uint32 // switches in a group
	span, childSpan        uint32 // nodes under a group, and under each of its lower groups
}

// treeSwitch spares Next the divisions that would place a switch.
type treeSwitch struct{ level, firstNode, firstLink uint32 }

func newFatTree(s *Spec, nodes int) (Topology, error) {
	if err := checkCounts("down", s.Down, "[16, 4]"); err != nil {
		return nil, err
	}
	top := len(s.Down) - 1
	if len(s.Up) > top {
		return nil, badKey("up", "up has %d entries, but the top level has no uplinks; give at most %d, one fewer than down", len(s.Up), top)
	}
	up := slices.Concat(s.Up, s.Down[len(s.Up):top], []int{0})
	if len(s.Up) > 0 {
		if err := checkCounts("up", s.Up, "[8]"); err != nil {
			return nil, err
		}
	}
	if err := checkRoom("down", product(s.Down...), nodes); err != nil {
		return nil, err
	}
	links := 0
	for i := range top {
		links += 2 * product(slices.Concat(s.Down[i+1:], up[:i+1])...)
	}
	blamedKey := "down"
	if len(s.Up) > 0 {
		blamedKey = "up"
	}
	if err := checkLinks(blamedKey, links); err != nil {
		return nil, err
	}

	t := &fatTree{perLeaf: s.Down[0]}
	for i := range s.Down {
		l := treeLevel{
			firstSwitch: uint32(len(t.switches)), firstLink: uint32(t.links),
			up: uint32(up[i]), width: uint32(product(up[:i]...)),
			span: uint32(product(s.Down[:i+1]...)), childSpan: uint32(product(s.Down[:i]...)),
		}
		if i > 0 {
			l.down = uint32(s.Down[i])
		}
		t.levels = append(t.levels, l)
		for n := range uint32(product(s.Down[i+1:]...)) * l.width {
			t.switches = append(t.switches, treeSwitch{uint32(i), n / l.width * l.span, uint32(t.links)})
			t.links += int(l.down + l.up)
		}
	}
	return t, nil
}

func (t *fatTree) Switches() int { return len(t.switches) }
func (t *fatTree) Links() int    { return t.links }

func (t *fatTree) Attach(node, port int) Attachment {
	return attachInOrder(node, port, t.perLeaf, int(t.levels[0].up))
}

// SwitchName gives leafN and spineN, then coreN, and level3-N and so on above that.
func (t *fatTree) SwitchName(sw int32) string {
	level := t.switches[sw].level
	n := uint32(sw) - t.levels[level].firstSwitch
	if names := [...]string{"leaf", "spine", "core"}; int(level) < len(names) {
		return fmt.Sprint(names[level], n)
	}
	return fmt.Sprintf("level%d-%d", level, n)
}

func (t *fatTree) Link(id int32) Link {
	level := len(t.levels) - 1
	for uint32(id) < t.levels[level].firstLink {
		level--
	}
	l := &t.levels[level]
	n, slot := (uint32(id)-l.firstLink)/(l.down+l.up), (uint32(id)-l.firstLink)%(l.down+l.up)
	group, member := n/l.width, n%l.width

	var to, back, tier uint32
	if slot < l.down {
		lower := &t.levels[level-1]
		to = lower.firstSwitch + (group*l.down+slot)*lower.width + member%lower.width
		back, tier = lower.down+member/lower.width, uint32(level)
	} else {
		upper := &t.levels[level+1]
		to = upper.firstSwitch + group/upper.down*upper.width + member + (slot-l.down)*l.width
		back, tier = group%upper.down, uint32(level+1)
	}
	from := l.firstSwitch + n
	return Link{
		From: int32(from), To: int32(to), FromPort: t.port(from, slot), ToPort: t.port(to, back),
		Reverse: int32(t.switches[to].firstLink + back), Tier: int32(tier),
	}
}

// port returns the port of a switch's slot-th link.
func (t *fatTree) port(sw, slot uint32) int32 {
	if t.switches[sw].level == 0 {
		slot += uint32(t.perLeaf)
	}
	return int32(slot + 1)
}

func (t *fatTree) Next(sw, address int32) int32 {
	s := &t.switches[sw]
	l := &t.levels[s.level]
	node, port := splitAddress(address)
	if below := node - s.firstNode; below < l.span {
		return int32(s.firstLink + below/l.childSpan)
	}
	if port != 0 {
		// A node's further ports go 1/2, 1/4, 3/4... of the way round the leaf's uplinks.
		node += uint32(bits.Reverse8(uint8(port))) * t.levels[0].up >> 8
	}
	if l.width > 1 {
		node /= l.width
	}
	return int32(s.firstLink + l.down + node%l.up)
}

// Choices offers every uplink on the way up; there is one way down.
func (t *fatTree) Choices(sw, address int32, into []int32) []int32 {
	l := &t.levels[t.switches[sw].level]
	next, first := t.Next(sw, address), int32(t.switches[sw].firstLink+l.down)
	if next < first {
		return append(into, next)
	}
	for id := next; id < first+int32(l.up); id++ {
		into = append(into, id)
	}
	for id := first; id < next; id++ {
		into = append(into, id)
	}
	return into
}
