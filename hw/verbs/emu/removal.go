package emu

import (
	"slices"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/model"
)

// RemoveAdapter takes a port's adapter from its node for good, as unplugging it does. Its pairs fail, and
// it can no longer be opened. What processes hold of it can still be closed. No other event may be running.
func (f *Fabric) RemoveAdapter(id model.PortID, cause string) {
	d := f.port(id).device
	if d.removed {
		return
	}
	d.removed = true
	for _, c := range d.contexts {
		c.raise(verbs.AsyncEvent{Type: verbs.EventDeviceFatal})
	}
	for _, q := range d.pairs {
		if q != nil && !q.closed() && q.attr.State != verbs.QPReset {
			q.enterError(cause)
		}
	}
	for _, h := range f.cmState.channels {
		for _, id := range slices.Clone(h.ids) {
			if id.near != nil && id.port().device == d {
				id.lose(cause)
			}
		}
	}
}

// lose ends an ID whose adapter has gone. Its last word to its peer is lost, so that gives up too.
func (id *ID) lose(cause string) {
	if id.peer != nil {
		id.send(id.peer.receiveDREQ)
	}
	id.state = idEnded
	id.unbind()
	id.raise(CMEvent{Type: DeviceRemoval, Cause: cause})
}

// present returns the node's adapters that have not been removed.
func (n *node) present() []*device {
	return slices.DeleteFunc(slices.Clone(n.devices), func(d *device) bool { return d.removed })
}
