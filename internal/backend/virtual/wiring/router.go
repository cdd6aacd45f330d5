package wiring

import (
	"fmt"
	"slices"

	"github.com/simrun/simrun/hw/direct"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/transport"
)

// Router is a [direct.Router] that follows a plan.
type Router struct {
	world *hostemu.World
	plan  *transport.Plan
	// byNode says that ranks talk through memory exactly when they share a node, which
	// spares each message a look at the plan.
	byNode bool
	// Ranks of one kind have the same ports, and the plan treats them alike.
	kinds  int
	kindOf []int32 // by node, or by rank where those of a node may choose differently
	byRank bool
	remote []direct.Route
	local  [2]direct.Route // without and with single copy
}

// NewRouter returns the routes of a plan, and tells the world whose messages stay in memory.
func NewRouter(w *hostemu.World, plan *transport.Plan) *Router {
	r := &Router{world: w, plan: plan}
	r.byNode = ShareMemory(w, plan)
	samples := r.sortRanks()
	s := plan.Settings()
	localLimit := s.Shm.EagerLimit
	remoteLimit := s.Verbs.EagerLimit
	psm2 := plan.Uses(transport.PSM2)
	if psm2 {
		localLimit, remoteLimit = s.PSM2.ShmEagerLimit, s.PSM2.EagerLimit
	}
	r.local = [...]direct.Route{{EagerLimit: localLimit}, {EagerLimit: localLimit, SingleCopy: true}}
	if !psm2 {
		r.local[0].RingSlots, r.local[1].RingSlots = plan.RingSlots, plan.RingSlots
		r.local[0].RendezvousThreshold = s.Shm.RendezvousThreshold
		r.local[1].RendezvousThreshold = s.Shm.RendezvousThreshold
	}
	r.kinds = len(samples)
	for _, from := range samples {
		for _, to := range samples {
			route := direct.Route{EagerLimit: remoteLimit, StripeFrom: s.Verbs.StripeFrom, ReadDepth: plan.ReadDepth(from, to), SDMA: psm2}
			if !psm2 {
				route.Credits, route.RendezvousThreshold = s.Verbs.Credits, s.Verbs.RendezvousThreshold
			}
			for _, rail := range plan.Rails(from, to) {
				route.Rails = append(route.Rails, direct.Rail{
					From: portIndex(w.Node(from).Spec(), rail.From), To: portIndex(w.Node(to).Spec(), rail.To), MTU: rail.MTU, Rate: rail.Rate,
				})
			}
			r.remote = append(r.remote, route)
		}
	}
	return r
}

// sortRanks fills in kindOf, and returns a rank of each kind.
func (r *Router) sortRanks() (samples []int) {
	c := r.world.Machine().Cluster()
	r.byRank = c.Node.OffersNearerAdapters() || slices.ContainsFunc(c.Overrides, func(o model.Override) bool { return o.OffersNearerAdapters() })
	if r.byRank {
		r.kindOf = make([]int32, r.world.Size())
	} else {
		r.kindOf = make([]int32, c.Nodes)
	}
	byOutlook, byLooks := map[deviceView]int32{}, map[string]int32{}
	var last *model.Node
	for rank := range r.world.Size() {
		node := r.world.Node(rank)
		if node == last && !r.byRank {
			continue
		}
		kind, ok := byOutlook[outlookOf(r.world, rank)]
		if !ok {
			looks := fmt.Sprint(r.plan.Class(rank))
			for _, a := range node.Spec().Adapters {
				looks += fmt.Sprintf(" %s/%d", a.Name, len(a.Ports))
			}
			kind, ok = byLooks[looks]
			if !ok {
				kind = int32(len(samples))
				samples = append(samples, rank)
			}
			byOutlook[outlookOf(r.world, rank)] = kind
			byLooks[looks] = kind
		}
		*r.kind(rank), last = kind, node
	}
	return samples
}

func (r *Router) kind(rank int) *int32 {
	if r.byRank {
		return &r.kindOf[rank]
	}
	return &r.kindOf[r.world.NodeIndex(rank)]
}

func portIndex(spec *model.NodeSpec, port transport.Port) (index int) {
	for _, a := range spec.Adapters {
		if a.Name == port.Device {
			break
		}
		index += len(a.Ports)
	}
	return index + port.Number - 1
}

// ShareMemory tells the world which ranks of a node talk through memory, and reports
// whether all do.
func ShareMemory(w *hostemu.World, plan *transport.Plan) (all bool) {
	shares := func(a, b int) bool { return plan.Transport(a, b) == transport.Shm }
	if plan.Uses(transport.PSM2) {
		shares = func(a, b int) bool {
			x, y := plan.Card(a), plan.Card(b)
			return x.Shm == y.Shm && x.Findings.PSM2.UsesMemory() && y.Findings.PSM2.UsesMemory()
		}
	}
	first := make([]int32, w.Machine().Cluster().Nodes) // 1 + the node's lowest rank
	for rank := range w.Size() {
		lowest := &first[w.NodeIndex(rank)]
		if *lowest == 0 {
			*lowest = int32(rank + 1)
		} else if !shares(int(*lowest-1), rank) {
			w.SharesMemory = shares
			return false
		}
	}
	return true
}

// Route implements [direct.Router].
func (r *Router) Route(from, to int) *direct.Route {
	a, b := r.world.NodeIndex(from), r.world.NodeIndex(to)
	switch {
	case a == b && (r.byNode || r.world.SharesMemory(from, to)):
		if r.singleCopy(from) {
			return &r.local[1]
		}
		return &r.local[0]
	case r.kinds == 1:
		return &r.remote[0]
	}
	return &r.remote[int(*r.kind(from))*r.kinds+int(*r.kind(to))]
}

// singleCopy follows the kernel alone under PSM2, whose library has its own settings.
func (r *Router) singleCopy(rank int) bool {
	if r.remote[0].SDMA {
		return r.world.Node(rank).Spec().SingleCopy
	}
	return r.plan.SingleCopy(rank)
}
