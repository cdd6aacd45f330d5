package transport

import (
	"github.com/simrun/simrun/runtime/transport/internal/ib"
	"github.com/simrun/simrun/runtime/transport/internal/sm"
)

// Plan says how each pair of ranks communicates. It never changes, so the ranks of a
// process share one; every query takes constant time and allocates nothing.
type Plan struct {
	settings    *Settings
	cards       []Card
	cardOf      []int32
	assignments []assignment // by card
	selections  []selection
	domains     []domain
	// largestDomain sizes the rings' segment, which is then the same on all ranks.
	largestDomain int32

	classes int
	routes  []route // by pair of classes

	psm2, psm2Usable, shmFirst, verbsUsed bool
	// oneNode says that all ranks share a node and its IPC namespace.
	oneNode  bool
	warnings []string
}

// assignment is what the ranks of a card have been given.
type assignment struct {
	domain           int32 // or noDomain
	selection, class int32
	ranks            int32
	first, second    int32 // its lowest ranks; second is -1 if it has one
}

const noDomain = -1

// selection is the choice of rails made from one Findings. Selections that differ only in
// their ports' own addresses form a class, and routes are kept between classes.
type selection struct {
	findings *Findings
	choice   *ib.Choice // nil if verbs declined
	declined error
	class    int32
}

// domain is ranks that share memory.
type domain struct {
	ranks        int32
	noSingleCopy string
}

// route is the rails between two classes, in an order on which both ends agree.
type route struct {
	paths []ib.Path
	rails []Rail
}

// Rail is a pair of ports that carries a share of two ranks' traffic.
type Rail struct {
	From, To Port
	// MTU is the packet size in bytes, or 0 if the transport's library chooses it.
	MTU int
	// Rate is the nominal rate of the slower port in Mb/s, or 0 if the library stripes.
	Rate int64
}

// Port is a port of a named device.
type Port struct {
	Device string
	Number int
}

// Size returns the number of ranks.
func (p *Plan) Size() int { return len(p.cardOf) }

// Settings returns rank 0's settings.
func (p *Plan) Settings() *Settings { return p.settings }

// Card returns a rank's card.
func (p *Plan) Card(rank int) *Card { return &p.cards[p.cardOf[rank]] }

// Warnings returns the fallbacks taken, one message for all hosts with the same cause.
func (p *Plan) Warnings() []string { return p.warnings }

func (p *Plan) assignment(rank int) *assignment { return &p.assignments[p.cardOf[rank]] }

func (p *Plan) selection(rank int) *selection { return &p.selections[p.assignment(rank).selection] }

func (p *Plan) route(a, b *assignment) *route { return &p.routes[int(a.class)*p.classes+int(b.class)] }

// Domain returns a number that is equal for the ranks that share memory, counting
// from 0 in the order of their lowest ranks. It is -1 for a rank that shares none.
func (p *Plan) Domain(rank int) int { return int(p.assignment(rank).domain) }

// SingleCopy reports whether the ranks of a rank's domain read each other's memory.
func (p *Plan) SingleCopy(rank int) bool {
	d := p.assignment(rank).domain
	return d != noDomain && p.settings.Shm.SingleCopy && p.domains[d].noSingleCopy == ""
}

// Transport returns the transport that carries messages between two ranks.
func (p *Plan) Transport(a, b int) Kind {
	switch sa, sb := p.assignment(a), p.assignment(b); {
	case a == b:
		return Self
	case p.psm2:
		return PSM2
	case sa.shares(sb) && (p.shmFirst || len(p.route(sa, sb).paths) == 0):
		return Shm
	}
	return Verbs
}

func (s *assignment) shares(other *assignment) bool {
	return s.domain == other.domain && s.domain != noDomain
}

// RingSlots returns how many eager messages of a size shm can have on their way to one peer.
func (p *Plan) RingSlots(size int64) int {
	return sm.NewLayout(0, p.settings.Shm.EagerLimit).Slots(size)
}

// Rails returns the ports that join two ranks over the network, which callers must not
// change. The first carries all small messages, and large ones are striped over all.
func (p *Plan) Rails(from, to int) []Rail { return p.route(p.assignment(from), p.assignment(to)).rails }

// ReadDepth returns how many RDMA reads each rail between two ranks has in flight, or 0 if they use none.
func (p *Plan) ReadDepth(a, b int) int {
	x, y := p.selection(a).choice, p.selection(b).choice
	if p.psm2 || x == nil || y == nil {
		return 0
	}
	return min(x.ReadDepth(), y.ReadDepth())
}

// Class returns a small number such that Rails and ReadDepth depend only on its ranks' classes.
func (p *Plan) Class(rank int) int { return int(p.assignment(rank).class) }

// Reaches reports whether the named transport could join two ranks, chosen or not.
// The name "" stands for any.
func (p *Plan) Reaches(a, b int, transport string) bool {
	switch sa, sb := p.assignment(a), p.assignment(b); {
	case a == b || transport == "":
		return true
	case transport == "shm":
		return sa.shares(sb)
	case transport == "verbs":
		return len(p.route(sa, sb).paths) > 0
	}
	return transport == "psm2" && p.psm2Usable
}

// Uses reports whether a transport carries the messages of some pair.
func (p *Plan) Uses(k Kind) bool {
	switch k {
	case Self:
		return true
	case Verbs:
		return p.verbsUsed
	case PSM2:
		return p.psm2
	}
	for i := range p.assignments {
		s := &p.assignments[i]
		if !p.psm2 && s.domain != noDomain && p.domains[s.domain].ranks > 1 && (p.shmFirst || p.selections[s.selection].choice == nil) {
			return true
		}
	}
	return false
}
