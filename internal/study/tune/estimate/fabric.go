package estimate

import (
	"cmp"
	"math"
	"slices"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/topology"
)

// The protocol puts a header before each payload, and a message that is hardly longer than a packet still goes as one.
const header, burstSlack = 32, 128

// transfer is a message on the network.
type transfer struct {
	from, to int32 // nodes
	// ends are its members, and connection their number in the wave. All short messages count as connection 0.
	ends       [2]int32
	connection int
	bytes      float64
	// at is when it can leave and, once it has crossed, when it has arrived.
	at, left, latency float64
	send              int32 // step
}

// byTime breaks ties by the step, so that the order does not depend on the sort.
func byTime(a, b *transfer) int {
	if a.at != b.at {
		return cmp.Compare(a.at, b.at)
	}
	return cmp.Compare(a.send, b.send)
}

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
	connections  []connection
	// order is a wave's transfers by time.
	order []*transfer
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
func (f *fabric) cross(transfers []transfer) {
	long := 0
	for i := range transfers {
		t := &transfers[i]
		if t.bytes+header > f.mtu+burstSlack {
			if i == 0 || transfers[i-1].ends != t.ends || long == 0 {
				long++
			}
			t.connection = long
		}
		t.bytes = f.onWire(t.bytes)
	}
	f.connections = resized(f.connections, long+1)
	for _, t := range f.inOrder(transfers) {
		f.load(&f.ports[t.from].up, t)
		f.load(&f.ports[t.to].down, t)
		r := f.route(t.from, t.to)
		t.latency = f.ports[t.from].up.latency + r.latency + f.ports[t.to].down.latency
		for _, l := range r.links {
			f.load(l, t)
		}
	}
	for _, l := range f.loaded {
		if len(l.calendar) == 0 {
			f.used = append(f.used, l)
		}
		if long > 0 && len(l.queue) > 1 {
			f.share(l)
		} else {
			l.serveInTurn()
		}
		l.queue = l.queue[:0]
	}
	f.loaded = f.loaded[:0]
	for i := range transfers {
		t := &transfers[i]
		t.at = t.left + t.latency
	}
}

// inOrder returns transfers by time, until it is called again.
func (f *fabric) inOrder(transfers []transfer) []*transfer {
	f.order = f.order[:0]
	for i := range transfers {
		f.order = append(f.order, &transfers[i])
	}
	slices.SortFunc(f.order, byTime)
	return f.order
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
