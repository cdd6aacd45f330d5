package topology

// OneLane reports whether all routes keep to one virtual lane. Those of a tree need no more,
// and forwarding tables say nothing of lanes, so they get none and may deadlock.
func (s *Spec) OneLane() bool {
	return s.Kind == "" || s.Kind == "switch" || s.Kind == "fat-tree" || len(s.Routes) > 0 && !s.Adaptive()
}

// turnsUp reports whether a route that went down to a switch of a lower number goes up again.
// No cycle is without such a turn, and a tree's routes have none (Schroeder et al., 1991).
func turnsUp(in, out Link) bool { return in.To < in.From && out.To > out.From }

func (crossbar) ChangesLane(_, _ int32) bool      { return false }
func (t *fatTree) ChangesLane(in, out int32) bool { return turnsUp(t.Link(in), t.Link(out)) }
func (g *graph) ChangesLane(in, out int32) bool   { return turnsUp(g.links[in], g.links[out]) }

// ChangesLane lets a lane serve a local hop and the global one after it (Kim et al., 2008).
func (d *dragonfly) ChangesLane(in, out int32) bool {
	return uint32(in) >= d.localLinks || uint32(out) < d.localLinks
}

// ChangesLane is true at each ring's dateline (Dally and Seitz, 1987), and at a turn against dimension order.
func (t *torus) ChangesLane(in, out int32) bool {
	degree := int32(t.degree())
	if in%degree != out%degree {
		return out%degree < in%degree
	}
	backward := out%2 == 1
	return (out < in) != backward
}
