package emu

import (
	"fmt"
	"slices"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/internal/memory"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// Library is one process's view of its node's devices. It implements [verbs.Library].
type Library struct {
	fabric   *Fabric
	owner    Owner
	node     *model.Node
	contexts []*context
	locked   int64
	killed   bool
	watch    sendBufferWatch
}

// Devices lists the node's adapters.
func (l *Library) Devices() ([]verbs.Device, error) {
	var list []verbs.Device
	for _, d := range l.fabric.node(l.node).present() {
		entry := verbs.Device{Name: d.spec.Name, GUID: d.guid}
		if d.iwarp {
			entry.Transport = verbs.TransportIWARP
		}
		list = append(list, entry)
	}
	return list, nil
}

// Open opens one of the node's adapters.
func (l *Library) Open(name string) (verbs.Context, error) {
	const op = "ibv_open_device"
	devices := l.fabric.node(l.node).present()
	i := slices.IndexFunc(devices, func(d *device) bool { return d.spec.Name == name })
	switch {
	case l.killed:
		return nil, errClosed(op)
	case i < 0:
		return nil, refuse(op, syscall.ENODEV, "%s", name)
	case !devices[i].spec.Openable:
		return nil, refuse(op, syscall.EACCES, "%s", name)
	}
	c := &context{library: l, device: devices[i]}
	l.contexts = append(l.contexts, c)
	c.device.contexts = append(c.device.contexts, c)
	return c, nil
}

// Kill releases all that the process holds, as its death does. Its peers' requests go
// unanswered, for a cause such as "rank 3 was killed at 40 µs".
func (l *Library) Kill(cause string) {
	l.killed = true
	for len(l.contexts) > 0 {
		l.contexts[0].release(cause)
	}
	l.closeEventChannels()
}

// Locked returns how many bytes count against the locked-memory limit.
func (l *Library) Locked() int64 { return l.locked }

// Waits says what holds up each of the process's queue pairs that will not move by itself.
func (l *Library) Waits() []string {
	var waits []string
	for _, c := range l.contexts {
		for q := range c.eachPair {
			if q.oldest != nil && q.deadline == noDeadline && q.Cause() != "" {
				waits = append(waits, fmt.Sprintf("%v of %v: %s", q.oldest.opcode, q, q.Cause()))
			}
		}
	}
	return waits
}

// now returns the owner's clock, brought up to the kernel's.
func (l *Library) now() sim.Time {
	core := l.owner.Core
	core.Now = max(core.Now, l.node.Partition().Now())
	return core.Now
}

func (l *Library) notify(n Notice) {
	l.owner.Core.Notice()
	if l.owner.Notify != nil {
		l.owner.Notify(n)
	}
}

// idle ends a poll that found nothing.
func (l *Library) idle() {
	if l.owner.Idle != nil {
		l.owner.Idle()
	}
}

// kind is a sort of object that a device has a limited number of.
type kind uint8

const (
	kindPD kind = iota
	kindMR
	kindCQ
	kindQP
	kindSRQ
	kindMW
	kinds
)

const pageSize = 4096

// resource is one object's share of its device and of its process's locked memory.
type resource struct {
	context  *context
	locked   int64
	kind     kind
	released bool
}

// acquire counts an object that locks so many bytes.
func (c *context) acquire(op string, k kind, bytes int64) (resource, error) {
	limits := &c.device.spec.Limits
	most := [kinds]int{limits.MaxPD, limits.MaxMR, limits.MaxCQ, limits.MaxQP, limits.MaxSRQ, limits.MaxMR}[k]
	if c.device.objects[k] >= most {
		name := [kinds]string{"max_pd", "max_mr", "max_cq", "max_qp", "max_srq", "max_mw"}[k]
		return resource{}, refuse(op, syscall.ENOMEM, "%s of %s is %d, and all are in use", name, c.device.spec.Name, most)
	}
	h := resource{context: c, kind: k}
	if err := h.relock(op, bytes); err != nil {
		return resource{}, err
	}
	c.account(k, 1, 0)
	return h, nil
}

// relock changes how many bytes the object locks. It rounds them up to pages but
// ignores their alignment, which would differ from run to run.
func (h *resource) relock(op string, bytes int64) error {
	l, more := h.context.library, (bytes+pageSize-1)/pageSize*pageSize-h.locked
	if limit := int64(l.node.Spec().Memlock); more > limit-l.locked {
		return refuse(op, syscall.ENOMEM, "%s; %s is in use and %s more is needed",
			memory.Limit(uint64(limit)), memory.Size(uint64(l.locked)), memory.Size(uint64(more)))
	}
	h.locked += more
	h.context.account(h.kind, 0, more)
	return nil
}

func (c *context) account(k kind, objects int, bytes int64) {
	c.objects[k] += objects
	c.device.objects[k] += objects
	c.locked += bytes
	c.library.locked += bytes
}

func (h *resource) closed() bool { return h.released || h.context.closed }

// release gives the share back, once, unless the object has users.
func (h *resource) release(op string, users int) error {
	if h.closed() {
		return nil
	}
	if users > 0 {
		return refuse(op, syscall.EBUSY, "open objects that use it: %d", users)
	}
	h.released = true
	h.context.account(h.kind, -1, -h.locked)
	return nil
}

// release closes a context with all that was made from it. A cause is kept for its peers.
func (c *context) release(cause string) {
	for q := range c.eachPair {
		q.destroy(cause)
	}
	for len(c.domains) > 0 {
		c.domains[0].abandon(cause)
	}
	for _, slot := range c.device.keys.slots {
		if slot.window != nil && slot.window.context == c {
			_ = slot.window.Close() // a window has no users, so this cannot fail
		}
	}
	for _, slot := range c.device.keys.slots {
		if slot.region != nil && slot.region.context == c {
			_ = slot.region.Close() // nor has a region, now
		}
	}
	for k, count := range c.objects {
		c.account(kind(k), -count, 0)
	}
	c.account(kindPD, 0, -c.locked)
	c.closed = true
	c.library.contexts = without(c.library.contexts, c)
	c.device.contexts = without(c.device.contexts, c)
}
