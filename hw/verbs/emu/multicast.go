package emu

import (
	"slices"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
)

// firstMcastLID starts the range of multicast LIDs, which the permissive LID ends.
const (
	firstMcastLID = lastLID + 1
	permissiveLID = 0xffff
)

// groupOf returns how the switches know a group. Ethernet has no LIDs.
func groupOf(ethernet bool, gid verbs.GID, lid uint16) address {
	if ethernet {
		lid = 0
	}
	return address{lid: lid, gid: gid}
}

func (q *qp) group(op string, gid verbs.GID, lid uint16) (address, error) {
	ethernet := q.context.device.ports[max(q.attr.Port, 1)-1].ethernet()
	switch {
	case q.closed():
		return address{}, errClosed(op)
	case q.node.lag > 0:
		return address{}, refuse(op, syscall.EOPNOTSUPP, "groups span nodes, so they need a machine that is not split")
	case q.service != verbs.UD:
		return address{}, refuse(op, syscall.EINVAL, "only a datagram pair can be in a group")
	case !gid.Addr().IsMulticast():
		return address{}, refuse(op, syscall.EINVAL, "%v is no multicast GID", gid)
	case !ethernet && (lid < firstMcastLID || lid == permissiveLID):
		return address{}, refuse(op, syscall.EINVAL, "%#x is no multicast LID", lid)
	}
	return groupOf(ethernet, gid, lid), nil
}

func (q *qp) AttachMcast(gid verbs.GID, lid uint16) error {
	const op = "ibv_attach_mcast"
	group, err := q.group(op, gid, lid)
	if err != nil || slices.Contains(q.groups, group) {
		return err
	}
	if err := within(op, bound{"groups", len(q.groups) + 1, maxMcastGroups, "max_mcast_grp"}); err != nil {
		return err
	}
	members := q.node.fabric.groups
	members[group] = append(members[group], q)
	q.groups = append(q.groups, group)
	return nil
}

func (q *qp) DetachMcast(gid verbs.GID, lid uint16) error {
	const op = "ibv_detach_mcast"
	group, err := q.group(op, gid, lid)
	if err != nil {
		return err
	}
	if !slices.Contains(q.groups, group) {
		return refuse(op, syscall.EINVAL, "the pair is not in the group %v", gid)
	}
	q.detach(group)
	return nil
}

func (q *qp) detach(group address) {
	members := q.node.fabric.groups
	members[group] = without(members[group], q)
	q.groups = without(q.groups, group)
	if len(members[group]) == 0 {
		delete(members, group)
	}
}

// multicast sends a copy of a datagram to each member of its group, the sender included.
func (q *qp) multicast(pk *packet, h *ah) {
	n := q.node
	for _, member := range n.fabric.groups[groupOf(q.from.ethernet(), h.attr.DGID, h.attr.DLID)] {
		if member.from == nil || !n.Machine().Reaches(q.from.id, member.from.id) {
			continue
		}
		duplicate := n.newPacket(pk.ticket, &pk.header)
		duplicate.to = member.from
		duplicate.destQPN = member.num
		duplicate.data = append(duplicate.data, pk.data...)
		n.send(duplicate, max(pk.posted, q.notBefore, n.now()))
	}
	n.discard(pk)
}
