package verbscall

import (
	"io"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/internal/guest/channel"
)

// object is something that a process has made.
type object struct {
	value   io.Closer
	handle  wire.Handle
	context *object // itself, for a context
	// cookie is the address of the library's structure, which events give back to it.
	cookie uint64
	// bell is set for a context and a channel.
	bell *bell
	// channel is set for a completion queue that has one.
	channel *object
	// region is set for a memory region.
	region *region
	taken  wire.Closed
}

// mostObjects bounds, for one process, the objects that no limit of a device does.
const mostObjects = 1 << 22

// find returns the object that a handle names, and its value, which must be a T.
func find[T io.Closer](c *session, h wire.Handle) (o *object, value T, err error) {
	if o = c.objects[h]; o != nil {
		if value, ok := o.value.(T); ok {
			return o, value, nil
		}
	}
	return nil, value, unix.ENOENT
}

// findOptional is find for a handle that may be 0.
func findOptional[T io.Closer](c *session, h wire.Handle) (o *object, value T, err error) {
	if h == 0 {
		return nil, value, nil
	}
	return find[T](c, h)
}

// keep gives the process a new object. If withBell, a descriptor goes with the reply.
func (c *session) keep(o *object, parent *object, withBell bool) (_ wire.Handle, err error) {
	if len(c.objects) >= mostObjects || c.lastHandle == ^wire.Handle(0) {
		err = unix.ENOMEM
	} else if withBell {
		o.bell, err = newBell()
	}
	if err != nil {
		_ = o.value.Close() // nothing uses it yet
		return 0, err
	}
	c.lastHandle++
	o.handle, o.context = c.lastHandle, o
	if parent != nil {
		o.context = parent.context
	}
	c.objects[o.handle], c.holders[o.value] = o, o
	if withBell {
		c.fds = append(c.fds, o.bell.theirs)
	}
	return o.handle, nil
}

func (c *session) forget(o *object) {
	if o.bell != nil {
		channel.CloseAll(o.bell.ours, o.bell.theirs)
		o.bell = nil
	}
	c.mappings.forget(o.region)
	delete(c.objects, o.handle)
	delete(c.holders, o.value)
}

// ring makes the descriptor of a context or channel show whether an event waits. o may be nil.
func (o *object) ring() {
	if o == nil || o.bell == nil {
		return
	}
	if events, ok := o.value.(*emu.EventChannel); ok {
		o.bell.set(events.Ready())
		return
	}
	var n emu.Notice
	n.Channel, _ = o.value.(verbs.Channel)
	n.Context, _ = o.value.(verbs.Context)
	o.bell.set(n.Pending())
}

func (c *session) closeObject(q *wire.Owned, r *wire.Closed) error {
	o, value, err := find[io.Closer](c, q.Handle)
	if err != nil || o.context.handle != q.Context {
		return unix.ENOENT
	}
	if err := value.Close(); err != nil {
		return err
	}
	*r = o.taken
	if o.context == o {
		for _, other := range c.objects {
			if other.context == o {
				c.forget(other)
			}
		}
		return nil
	}
	// Its events have gone with it.
	o.channel.ring()
	o.context.ring()
	c.forget(o)
	return nil
}
