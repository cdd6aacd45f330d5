package topology

// crossbar is one switch that holds every node.
type crossbar struct{ nodes int }

func newCrossbar(_ *Spec, nodes int) (Topology, error) { return crossbar{nodes}, nil }

func (crossbar) Switches() int           { return 1 }
func (crossbar) Links() int              { return 0 }
func (crossbar) Link(int32) Link         { panic("topology: a lone switch has no links") }
func (crossbar) SwitchName(int32) string { return "switch0" }
func (crossbar) Next(_, _ int32) int32   { panic("topology: every address is on the lone switch") }

func (crossbar) Choices(_, _ int32, into []int32) []int32 { return into }

func (c crossbar) Attach(node, port int) Attachment { return attachInOrder(node, port, c.nodes, 0) }
