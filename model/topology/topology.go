// Package topology describes how switches are cabled and how packets are routed
// among them. It knows no time and no load: a route depends on the cabling alone.
package topology

// Link is one direction of a cable between two switches.
type Link struct {
	From, To         int32 // switches
	FromPort, ToPort int32 // from 1
	Reverse          int32 // the link that runs the other way
	// BytesPerSecond is the cable's own rate, or 0 for the cluster's.
	BytesPerSecond float64
	// Tier counts from 1 with the cable's reach: its level in a fat tree, 2 for a
	// dragonfly's global cables.
	Tier int32
}

// Attachment is where one adapter port is plugged in.
type Attachment struct {
	Switch, Port int32
	// Address is what switches route by.
	Address int32
	// BytesPerSecond is the cable's own rate, or 0 for the cluster's.
	BytesPerSecond float64
}

// Topology is an immutable network of switches, which count from 0, as links do.
type Topology interface {
	Switches() int
	Links() int
	Link(id int32) Link
	// SwitchName returns a name such as leaf1.
	SwitchName(sw int32) string
	// Attach places a node's port; ports count from 0 across all its adapters.
	Attach(node, port int) Attachment
	// Next returns the link that the static route to address takes out of sw,
	// which is not the address's own switch. It is on the path of every message.
	Next(sw, address int32) int32
	// Choices appends every link out of sw that adaptive routing may take instead
	// of Next, Next's own first. Any sequence of choices arrives without a loop.
	Choices(sw, address int32, into []int32) []int32
	// ChangesLane reports whether a packet moves to the next virtual lane between two links.
	// The turns at which it does not form no cycle, so full buffers cannot deadlock.
	ChangesLane(in, out int32) bool
}

// Detourer is a topology in which adaptive routing may also leave the minimal routes.
type Detourer interface {
	// Detours appends the links out of sw that begin a longer route, for a packet that is still in
	// its first virtual lane. It has come by the link via, which is negative if that is its node's.
	// Any sequence of choices and detours arrives.
	Detours(sw, via, address int32, into []int32) []int32
}
