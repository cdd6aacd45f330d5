package verbscall

import (
	"io"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
)

// handle names an object to its process. No two in a job are equal, so one that a forked
// child inherits names nothing. None is 0.
type handle uint32

// object is something that a process has made.
type object struct {
	value   io.Closer
	handle  handle
	context *object // itself, for a context
	// cookie is the address of the library's structure, which events give back to it.
	cookie uint64
	// bell is set for a context and a channel.
	bell *bell
	// channel is set for a completion queue that has one.
	channel *object
	// These count the events that the process has taken, and must acknowledge.
	asyncEvents, completionEvents uint32
}

// mostObjects bounds, for one process, the objects that no limit of a device does.
const mostObjects = 1 << 22

// find returns the object that the next word names, or nil, and its value if it is a T.
func find[T io.Closer](c *session, r *request) (o *object, value T, ok bool) {
	if word := r.word(); word == uint64(handle(word)) {
		o = c.objects[handle(word)]
	}
	if o != nil {
		value, ok = o.value.(T)
	}
	return o, value, ok
}

// findOptional is find for a handle that may be 0.
func findOptional[T io.Closer](c *session, r *request) (o *object, value T, ok bool) {
	peek := *r
	o, value, ok = find[T](c, r)
	return o, value, ok || peek.word() == 0
}

// check ends the reading of a request, given whether its handles were found.
func (r *request) check(found bool) error {
	switch {
	case !r.whole():
		return errMalformed
	case !found:
		return unix.EINVAL
	}
	return nil
}

// keep gives the process a new object, whose handle goes in the reply. If withBell, so does a descriptor.
func (c *session) keep(o *object, parent *object, withBell bool) (err error) {
	if len(c.objects) >= mostObjects || c.lastHandle == ^handle(0) {
		err = unix.ENOMEM
	} else if withBell {
		o.bell, err = newBell()
	}
	if err != nil {
		_ = o.value.Close() // nothing uses it yet
		return err
	}
	c.lastHandle++
	if o.handle, o.context = c.lastHandle, o; parent != nil {
		o.context = parent.context
	}
	c.objects[o.handle], c.holders[o.value] = o, o
	if c.reply.words(uint64(o.handle)); withBell {
		c.reply.fds = append(c.reply.fds, o.bell.theirs)
	}
	return nil
}

func (c *session) forget(o *object) {
	if o.bell != nil {
		closeAll(o.bell.ours, o.bell.theirs)
	}
	delete(c.objects, o.handle)
	delete(c.holders, o.value)
}

// ring makes the descriptor of a context or channel show whether an event waits. o may be nil.
func (o *object) ring() {
	if o == nil {
		return
	}
	var n emu.Notice
	n.Channel, _ = o.value.(verbs.Channel)
	n.Context, _ = o.value.(verbs.Context)
	o.bell.set(n.Stands())
}

func (c *session) closeObject(r *request) error {
	o, value, ok := find[io.Closer](c, r)
	if err := r.check(ok); err != nil {
		return err
	}
	if err := value.Close(); err != nil {
		return err
	}
	c.reply.words(uint64(o.asyncEvents), uint64(o.completionEvents))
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
