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
	// eventSocket is set for a context and a channel.
	eventSocket *eventSocket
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
	if o := c.objects[h]; o != nil {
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

// keep gives the process a new object, or closes it. A context has no parent.
func (c *session) keep(o, parent *object) (wire.Handle, error) {
	if len(c.objects) >= mostObjects || c.lastHandle == ^wire.Handle(0) {
		_ = o.value.Close() // nothing uses it yet
		return 0, unix.ENOMEM
	}
	c.lastHandle++
	o.handle, o.context = c.lastHandle, o
	if parent != nil {
		o.context = parent.context
	}
	c.objects[o.handle], c.objectOf[o.value] = o, o
	return o.handle, nil
}

// keepWithEvents is keep for an object that has a descriptor, which goes with the reply.
func (c *session) keepWithEvents(o, parent *object) (wire.Handle, error) {
	handle, err := c.keep(o, parent)
	if err != nil {
		return 0, err
	}
	o.eventSocket, err = newEventSocket()
	if err != nil {
		_ = o.value.Close() // nothing uses it yet
		c.forget(o)
		return 0, err
	}
	c.fds = append(c.fds, o.eventSocket.theirs)
	return handle, nil
}

func (c *session) forget(o *object) {
	if o.eventSocket != nil {
		channel.CloseAll(o.eventSocket.ours, o.eventSocket.theirs)
		o.eventSocket = nil
	}
	c.mappings.forget(o.region)
	delete(c.objects, o.handle)
	delete(c.objectOf, o.value)
}

// updateReadable makes the descriptor of a context or channel show whether an event waits. o may be nil.
func (o *object) updateReadable() {
	if o == nil || o.eventSocket == nil {
		return
	}
	if events, ok := o.value.(*emu.EventChannel); ok {
		o.eventSocket.set(events.Ready())
		return
	}
	var n emu.Notice
	n.Channel, _ = o.value.(verbs.Channel)
	n.Context, _ = o.value.(verbs.Context)
	o.eventSocket.set(n.Pending())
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
	o.channel.updateReadable()
	o.context.updateReadable()
	c.forget(o)
	return nil
}
