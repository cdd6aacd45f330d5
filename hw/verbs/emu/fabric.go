// Package emu is the verbs interfaces on the fabric model: real bytes in virtual time,
// for InfiniBand, RoCE and iWARP ports. It follows what adapters do, where Soft-RoCE differs.
//
// A message is one transfer of the model, whatever its size. A pair's requester and its peer's
// responder speak only by packets, and all else that changes belongs to one node, so nodes may
// run on different threads. Nothing of one node is safe for concurrent use.
//
// Posted sends and receives take effect at their owner's clock, which may be ahead of
// the kernel's. All other calls take effect at once.
package emu

import (
	"fmt"
	"sync/atomic"
	"syscall"

	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// Fabric is the verbs devices of a machine.
type Fabric struct {
	// Observe, if set, is told of each request as it takes effect at its destination,
	// on that node's thread. It must not call the devices.
	Observe func(Delivery)

	machine  *model.Machine
	plan     *addressPlan
	nodes    []atomic.Pointer[node]
	requests *sim.Pool[request]
	packets  *sim.Pool[packet]
	// groups stands in for the switches' multicast tables. It stays empty on a machine that is split.
	groups  map[address][]*qp
	cmState cmState
}

// Delivery is a request that has taken effect.
type Delivery struct {
	From, To *Library
	Opcode   verbs.Opcode
	Bytes    int64
}

// Counters is what all the devices have done.
type Counters struct {
	// Bytes given to the network, and how they ended, with repeats and acknowledgements.
	Sent, Delivered, Dropped int64
	// Resent counts requests sent again, Timeouts the acknowledgements waited for in
	// vain, and NotReady the requests that found no receive.
	Resent, Timeouts, NotReady int64
}

// New returns the devices of a machine.
func New(m *model.Machine) (*Fabric, error) {
	plan, err := newAddressPlan(m)
	if err != nil {
		return nil, err
	}
	return &Fabric{
		machine: m, plan: plan, groups: map[address][]*qp{}, nodes: make([]atomic.Pointer[node], m.Cluster().Nodes),
		requests: sim.NewPool[request](m.Kernel), packets: sim.NewPool[packet](m.Kernel),
	}, nil
}

// Owner is the process that uses a [Library]. Only Core is required.
type Owner struct {
	// Core gives the node and the clock, and is charged for posts and empty polls.
	Core *model.Core
	// Notify is told what has happened to the owner. It must not call the devices.
	Notify func(Notice)
	// Idle is called after a poll that found nothing, and Sleep by [verbs.Channel.Wait]
	// when no event is ready. An owner that can block lets virtual time pass in them.
	Idle  func()
	Sleep func(limit sim.Time)
	// Misuse, if set, is told of a send buffer that changes before its request is known to be complete.
	Misuse func(text string)
	// NewestFirst makes shared receive queues hand out the buffer posted last, so that a
	// process which reposts its buffers keeps touching the same few.
	NewestFirst bool
}

// Notice is something that a process may be waiting for. CQ is set for a completion,
// Channel for its event, and Context for an asynchronous event. With none set, a peer has
// written to the process's memory.
type Notice struct {
	CQ      verbs.CQ
	Channel verbs.Channel
	Context verbs.Context
}

// Attach gives a process its libibverbs.
func (f *Fabric) Attach(o Owner) *Library {
	o.Core.Node().Solo(false) // reports come unannounced, so nothing may be done ahead of its time
	return &Library{fabric: f, owner: o, node: o.Core.Node()}
}

// Rank returns the Owner for a rank that never blocks: every notice wakes it.
func Rank(h *hostemu.Host) Owner {
	return Owner{Core: &h.Core, Notify: func(Notice) { h.Wake(0) }}
}

// Counters returns the counts so far. The kernel must not be running on several threads.
func (f *Fabric) Counters() (sum Counters) {
	for n := range f.eachNode {
		c := &n.counters
		sum = Counters{
			sum.Sent + c.Sent, sum.Delivered + c.Delivered, sum.Dropped + c.Dropped,
			sum.Resent + c.Resent, sum.Timeouts + c.Timeouts, sum.NotReady + c.NotReady,
		}
	}
	return sum
}

// SetPortState changes what a port reports, and raises its event. Whether messages
// pass is the model's affair: see [model.Machine.Impair].
func (f *Fabric) SetPortState(id model.PortID, state model.PortState) {
	p := f.port(id)
	was := p.state
	p.state = portState(state)
	if (was == verbs.PortActive) == (p.state == verbs.PortActive) {
		return
	}
	event := verbs.AsyncEvent{Type: verbs.EventPortErr, Port: p.number}
	if p.state == verbs.PortActive {
		event.Type = verbs.EventPortActive
	}
	for _, c := range p.device.contexts {
		c.raise(event)
	}
	f.Disturb()
}

// Disturb makes each sender that waits without end for a receive try again, and so
// find out if its path has failed. Call it when a link or switch goes down,
// while no other event runs.
func (f *Fabric) Disturb() {
	for d := range f.eachDevice {
		for _, q := range d.pairs {
			if q != nil {
				q.unpark(d.node.now())
			}
		}
	}
}

// Close releases all that processes have left open, mapped memory included.
func (f *Fabric) Close() {
	for d := range f.eachDevice {
		for len(d.contexts) > 0 {
			d.contexts[0].release("")
		}
	}
}

func (f *Fabric) eachDevice(yield func(*device) bool) {
	for n := range f.eachNode {
		for _, d := range n.devices {
			if !yield(d) {
				return
			}
		}
	}
}

// refuse returns the error of a call.
func refuse(op string, errno syscall.Errno, format string, args ...any) error {
	return &verbs.Error{Op: op, Errno: errno, Cause: fmt.Sprintf(format, args...)}
}

func errClosed(op string) error { return refuse(op, syscall.EINVAL, "the object is closed") }

// bound is a quantity asked for, beside the limit of that name.
type bound struct {
	what         string
	asked, limit int
	name         string
}

// within returns EINVAL for the first bound that is broken.
func within(op string, bounds ...bound) error {
	for _, b := range bounds {
		if b.asked < 0 || b.asked > b.limit {
			return refuse(op, syscall.EINVAL, "%d %s asked, and %s is %d", b.asked, b.what, b.name, b.limit)
		}
	}
	return nil
}
