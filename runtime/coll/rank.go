package coll

import (
	"fmt"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/runtime/internal/engine"
	"github.com/simrun/simrun/runtime/subgroup"
)

// Workspace is the scratch state and the message count of one thread. The ranks that a
// thread runs share one. The zero Workspace is ready.
type Workspace struct {
	engine engine.Workspace
	_      [64]byte // keeps two threads' workspaces off one cache line
}

// Messages returns how many messages have been counted.
func (d *Workspace) Messages() int64 { return d.engine.Messages }

// Listen has f told of each counted message: its world ranks, its size, and whether it
// was published in shared memory instead of going through the endpoint.
func (d *Workspace) Listen(f func(from, to int, bytes int64, published bool)) { d.engine.Sent = f }

// GroupPeer returns another member of the group of a hierarchy that a rank works for, if the
// subcollective in the workspace is the rank's and has one.
func (d *Workspace) GroupPeer(rank int) (peer int, ok bool) {
	return d.engine.Subcollective.GroupPeer(rank)
}

// Foreign is the bit that others set in the ids of their own requests to the endpoint.
const Foreign host.RequestID = 1 << 63

// Rank is one rank's progress loop. It must not be copied once it is in use.
type Rank struct {
	engine  engine.Rank
	active  *Operation   // oldest first
	recent  *recentCalls // nil until it has made one
	started uint32
	// What no message announces: a collective has begun or ended, or a flag may have changed.
	fresh, sharing bool
	world          Comm
}

// Devices are what a rank runs on. Memory is nil if it shares none.
type Devices struct {
	Host     host.Host
	Endpoint host.Endpoint
	Memory   shm.Memory
}

// Init makes r the given rank of the world.
func (r *Rank) Init(world *Group, rank int, d Devices, workspace *Workspace) {
	*r = Rank{engine: engine.Rank{Host: d.Host, Endpoint: d.Endpoint, Memory: d.Memory, Workspace: &workspace.engine, ID: int32(rank)}}
	r.world = r.Join(world, rank)
}

// ID returns the world rank.
func (r *Rank) ID() int { return int(r.engine.ID) }

// Host returns the rank's host.
func (r *Rank) Host() host.Host { return r.engine.Host }

// Endpoint returns the rank's endpoint, which only [Rank.Step] may poll.
func (r *Rank) Endpoint() host.Endpoint { return r.engine.Endpoint }

// Count records a message that the rank sent outside a collective.
func (r *Rank) Count(to int, bytes int64) { r.engine.Workspace.Count(r.ID(), to, bytes, false) }

// World returns the communicator of all ranks.
func (r *Rank) World() *Comm { return &r.world }

// Step works until a collective ends or a [Foreign] request completes, which it stores in
// foreign. It reports false if nothing more can be done until the rank is next woken.
func (r *Rank) Step(foreign *host.Completion) (moved bool, err error) {
	for look := r.fresh || r.sharing; ; {
		switch o := r.active; {
		case !look:
		case o == nil || o.next != nil || r.sharing || o.plan.layers != nil || r.engine.Recycling():
			if ended, err := r.advance(); ended || err != nil {
				return ended, err
			}
		default: // all that advance would find to do
			if err := o.advance(); err != nil {
				return false, err
			}
			r.fresh = o.Done()
			if r.fresh {
				r.active = nil
				return true, nil
			}
		}
		c := &r.engine.Workspace.Completion
		ok, err := r.engine.Endpoint.Poll(c)
		if !ok || err != nil {
			return false, err
		}
		if c.ID&Foreign != 0 {
			*foreign = *c
			return true, nil
		}
		o := r.active
		for o != nil && o.id != uint32(c.ID>>requestShift) {
			o = o.next
		}
		if o == nil {
			return false, fmt.Errorf("request %#x completed, which no collective has made", c.ID)
		}
		look, err = o.complete(c)
		if err != nil {
			return false, err
		}
	}
}

// advance runs the collectives as far as they go without a message, or until one ends.
func (r *Rank) advance() (ended bool, err error) {
	for again := true; again; {
		r.engine.Recycle()
		r.sharing = false
		for link := &r.active; *link != nil; link = &(*link).next {
			o := *link
			if o != r.active && r.queued(o) {
				continue
			}
			if err := o.advance(); err != nil {
				return false, err
			}
			if o.Done() {
				*link, r.fresh = o.next, true
				return true, nil
			}
			r.sharing = r.sharing || o.plan.layers != nil
		}
		// A bank that a collective has just released starts its barrier, which may end at once.
		again = r.engine.Released() && r.engine.Recycle()
	}
	r.sharing = r.sharing || r.engine.Recycling()
	r.fresh = false
	return false, nil
}

// queued reports whether o must wait for its turn at its communicator's shared memory.
func (r *Rank) queued(o *Operation) bool {
	for before := r.active; before != o && o.plan.layers != nil; before = before.next {
		if before.comm == o.comm && before.plan.layers != nil {
			return true
		}
	}
	return false
}

// Pending is a collective that a rank has started and not finished.
type Pending struct {
	// Context and Sequence are the same on all ranks of the collective.
	Context, Sequence uint32
	// Call is [Plan.String].
	Call string
}

// Waits returns the rank's unfinished collectives, and all that it waits for.
func (r *Rank) Waits() (pending []Pending, waits []host.Wait) {
	waits = r.engine.Endpoint.Waits()
	for o := r.active; o != nil; o = o.next {
		pending = append(pending, Pending{Context: o.plan.group.Context(), Sequence: o.sequence, Call: o.plan.String()})
		waits = append(waits, o.task.Waits()...)
		if o.extra != nil {
			for i := range o.extra.window {
				waits = append(waits, o.extra.window[i].Waits()...)
			}
		}
	}
	return pending, waits
}

// Comm is one rank's state in a group. It must not be copied once it is in use.
type Comm struct {
	rank     *Rank
	group    *Group
	rings    *rings
	index    int32
	sequence uint32
}

// rings are a rank's state in the shared memory of one subgroup.
type rings struct {
	ring  [2]engine.Ring
	next  *rings
	level subgroup.Level
	lane  int32
}

// Join returns the rank's state as the index-th member of a group.
func (r *Rank) Join(g *Group, index int) Comm { return Comm{rank: r, group: g, index: int32(index)} }

// Group returns the communicator's group.
func (c *Comm) Group() *Group { return c.group }

// Rank returns the rank's index in the group.
func (c *Comm) Rank() int { return int(c.index) }

// Close leaves the group's shared memory to another. All members must have finished
// all its collectives, as a flat barrier ensures.
func (c *Comm) Close() {
	for ; c.rings != nil; c.rings = c.rings.next {
		c.rings.ring[up].Leave()
		c.rings.ring[down].Leave()
	}
}

// Rewind makes the next collective find the shared buffers as the first did. All members
// must call it at once, while all of them are idle, as only a simulation can arrange.
func (c *Comm) Rewind() {
	for known := c.rings; known != nil; known = known.next {
		known.ring[up].Rewind()
		known.ring[down].Rewind()
	}
}

func (c *Comm) ring(t *tree, at membership, direction int) *engine.Ring {
	for known := c.rings; known != nil; known = known.next {
		if known.level == at.Level && known.lane == t.lane {
			return &known.ring[direction]
		}
	}
	ringLayouts := t.ringLayouts[at.Group]
	c.rings = &rings{ring: [2]engine.Ring{ringLayouts[up].Join(at.index), ringLayouts[down].Join(at.index)}, next: c.rings, level: at.Level, lane: t.lane}
	return &c.rings.ring[direction]
}
