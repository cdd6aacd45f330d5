package emu

import (
	"net/netip"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
)

// Membership is an ID's place in a multicast group. The pair still has to be attached.
type Membership struct{ id *ID }

// Join raises the event that gives the group's GID and LID.
func (id *ID) Join(group netip.Addr) (*Membership, error) {
	const op = "rdma_join_multicast"
	switch {
	case id.near == nil || id.state != idBound && id.state != idAddressed:
		return nil, id.errState(op)
	case !id.Datagram() || !group.IsMulticast():
		return nil, refuse(op, syscall.EINVAL, "it takes a datagram ID and a multicast address")
	}
	gid, lid := verbs.GID(group.As16()), uint16(0)
	if !id.port().ethernet() {
		// RFC 4391 maps the address to a GID of the default partition.
		copy(gid[:], []byte{0xff, 0x12, 0x60, 0x1b, 0xff, 0xff})
		if group.Is4() {
			gid[2], gid[10], gid[11], gid[12] = 0x40, 0, 0, gid[12]&0xf
		}
		lid = firstMcastLID + uint16(gid[15])
	}
	m := &Membership{id}
	id.raise(CMEvent{Type: MulticastJoin, Group: m, Path: id.pathTo(gid, lid), Param: ConnParam{QPN: verbs.McastQPN, QKey: datagramQKey}})
	return m, nil
}

// Close leaves the group.
func (m *Membership) Close() error {
	m.id.channel.extract(func(e CMEvent) bool { return e.Group == m })
	return nil
}
