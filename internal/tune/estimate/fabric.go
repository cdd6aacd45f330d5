package estimate

import (
	"cmp"
	"math"
	"slices"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/topology"
)

// header is the bytes that the protocol puts before each payload.
const header = 32

// transfer is a message on the network.
type transfer struct {
	from, to int32 // nodes
	bytes    float64
	// at is when it can leave and, once it has crossed, when it has arrived.
	at, left float64
	// An eager message has its send, and a rendezvous its reader and receive.
	send    int32
	reader  *core
	receive *step
}

func byTime(a, b transfer) int { return cmp.Compare(a.at, b.at) }

// port is a node's first, which stands for all.
type port struct {
	topology.Attachment

	up, down link
}

// route is the links between two switches.
type route struct {
	links   []*link
	latency float64
}

// fabric is the links of a cluster under static routing.
type fabric struct {
	cluster *model.Cluster
	shape   topology.Topology
	ports   []port
	trunks  map[int32]*link
	routes  map[[2]int32]*route
	mtu     float64

	used, loaded []*link // in this estimate, and in this wave
	flows        []flow
}

func newFabric(c *model.Cluster, nodes int) *fabric {
	shape, _ := c.Topology.Build(c.Nodes) // reading the scenario reports an error
	f := &fabric{cluster: c, shape: shape, ports: make([]port, nodes), trunks: map[int32]*link{}, routes: map[[2]int32]*route{}, mtu: math.MaxInt32}
	for node := range f.ports {
		p := &f.ports[node]
		if p.Attachment = shape.Attach(node, 0); len(c.Spec(node).Adapters) == 0 || len(c.Spec(node).Adapters[0].Ports) == 0 {
			continue
		}
		a := &c.Spec(node).Adapters[0]
		rate := cmp.Or(a.Ports[0].Bandwidth, model.Bandwidth(p.BytesPerSecond), c.Link.Bandwidth)
		p.down = link{perByte: float64(max(rate.PerByte(), a.Bandwidth.PerByte())), gap: float64(a.MessageGap), latency: float64(c.Link.Latency + a.Latency)}
		p.up, f.mtu = p.down, min(f.mtu, float64(a.Ports[0].MTU))
		p.up.latency += float64(c.Switch.Latency)
	}
	return f
}

func (f *fabric) trunk(id int32) *link {
	if f.trunks[id] == nil {
		c, cable := f.cluster, f.shape.Link(id)
		latency := c.Link.Latency
		if tiers := c.Link.Tiers; len(tiers) > 0 {
			latency = tiers[min(max(int(cable.Tier), 1), len(tiers))-1]
		}
		rate := cmp.Or(model.Bandwidth(cable.BytesPerSecond), c.Link.Bandwidth)
		f.trunks[id] = &link{perByte: float64(rate.PerByte()), latency: float64(latency + c.Switch.Latency)}
	}
	return f.trunks[id]
}

func (f *fabric) route(from, to int32) route {
	start, end := f.ports[from].Switch, &f.ports[to]
	if start == end.Switch {
		return route{}
	}
	r := f.routes[[2]int32{start, to}]
	if r == nil {
		r = &route{}
		for at := start; at != end.Switch; {
			id := f.shape.Next(at, end.Address)
			r.links, r.latency, at = append(r.links, f.trunk(id)), r.latency+f.trunk(id).latency, f.shape.Link(id).To
		}
		f.routes[[2]int32{start, to}] = r
	}
	return *r
}

// latency returns the time of an empty message.
func (f *fabric) latency(from, to int32) float64 {
	up := &f.ports[from].up
	return up.latency + f.route(from, to).latency + f.ports[to].down.latency + up.perByte*f.onWire(0)
}

func (f *fabric) onWire(bytes float64) float64 {
	return bytes + header + math.Ceil((bytes+header)/f.mtu)*float64(f.cluster.Link.Header)
}

// cross gives transfers their times of arrival. Each link serves them as if it were the
// only one, and a transfer ends when its slowest link has done.
func (f *fabric) cross(transfers []transfer, fairly bool) {
	slices.SortStableFunc(transfers, byTime)
	long := false
	for i := range transfers {
		t := &transfers[i]
		long, t.bytes = long || t.bytes > f.mtu, f.onWire(t.bytes)
		f.load(&f.ports[t.from].up, t)
		f.load(&f.ports[t.to].down, t)
		for _, l := range f.route(t.from, t.to).links {
			f.load(l, t)
		}
	}
	for _, l := range f.loaded {
		if len(l.calendar) == 0 {
			f.used = append(f.used, l)
		}
		if long && fairly {
			f.share(l)
		} else {
			l.serveInTurn()
		}
		l.queue = l.queue[:0]
	}
	f.loaded = f.loaded[:0]
	for i := range transfers {
		t := &transfers[i]
		t.at = t.left + f.ports[t.from].up.latency + f.route(t.from, t.to).latency + f.ports[t.to].down.latency
	}
}

func (f *fabric) load(l *link, t *transfer) {
	if len(l.queue) == 0 {
		f.loaded = append(f.loaded, l)
	}
	l.queue = append(l.queue, t)
}

// reset makes all links idle.
func (f *fabric) reset() {
	for _, l := range f.used {
		l.calendar = l.calendar[:0]
	}
	f.used = f.used[:0]
}
