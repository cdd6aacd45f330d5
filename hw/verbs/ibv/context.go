//go:build verbs && cgo && linux

package ibv

// #include "extended.h"
import "C"

import (
	"encoding/binary"
	"net"
	"net/netip"
	"syscall"
	"unsafe"

	"github.com/simrun/simrun/hw/verbs"
)

type context struct {
	api *C.struct_api
	c   *C.struct_ibv_context
	// owners gives, for each CQ, QP and SRQ of C, an event that names its Go side.
	owners map[unsafe.Pointer]verbs.AsyncEvent
	staging
}

func (c *context) QueryDevice() (verbs.DeviceAttr, error) {
	if c.c == nil {
		return verbs.DeviceAttr{}, closed("ibv_query_device")
	}
	var a C.struct_ibv_device_attr
	if err := status("ibv_query_device", C.call_ibv_query_device(c.api, c.c, &a)); err != nil {
		return verbs.DeviceAttr{}, err
	}
	return verbs.DeviceAttr{
		Firmware: C.GoString(&a.fw_ver[0]), GUID: fromNetwork64(uint64(a.node_guid)),
		VendorID: uint32(a.vendor_id), VendorPartID: uint32(a.vendor_part_id),
		Caps: verbs.DeviceCaps(a.device_cap_flags), Atomics: a.atomic_cap != C.IBV_ATOMIC_NONE,
		Ports: int(a.phys_port_cnt), CompVectors: int(c.c.num_comp_vectors),
		MaxMRSize: uint64(a.max_mr_size),
		MaxQP:     int(a.max_qp), MaxQPWR: int(a.max_qp_wr), MaxSGE: int(a.max_sge),
		MaxCQ: int(a.max_cq), MaxCQE: int(a.max_cqe),
		MaxMR: int(a.max_mr), MaxPD: int(a.max_pd), MaxAH: int(a.max_ah),
		MaxQPRdAtom: int(a.max_qp_rd_atom), MaxQPInitRdAtom: int(a.max_qp_init_rd_atom),
		MaxSRQ: int(a.max_srq), MaxSRQWR: int(a.max_srq_wr), MaxSRQSGE: int(a.max_srq_sge),
		MaxMW: int(a.max_mw), MaxMcastGroups: int(a.max_mcast_grp), ClockKHz: uint64(C.clock_khz(c.c)),
	}, nil
}

func (c *context) Clock() (uint64, error) {
	const op = "ibv_query_rt_values_ex"
	if c.c == nil {
		return 0, closed(op)
	}
	values := C.struct_ibv_values_ex{comp_mask: C.IBV_VALUES_MASK_RAW_CLOCK}
	err := status(op, C.ibv_query_rt_values_ex(c.c, &values))
	return uint64(values.raw_clock.tv_sec)*1e9 + uint64(values.raw_clock.tv_nsec), err
}

func (c *context) QueryPort(port int) (verbs.PortAttr, error) {
	if c.c == nil {
		return verbs.PortAttr{}, closed("ibv_query_port")
	}
	var a C.struct_ibv_port_attr
	if err := status("ibv_query_port", C.call_ibv_query_port(c.api, c.c, byteOf(port), &a)); err != nil {
		return verbs.PortAttr{}, err
	}
	return verbs.PortAttr{
		State: verbs.PortState(a.state), LinkLayer: verbs.LinkLayer(a.link_layer),
		MaxMTU: verbs.MTU(a.max_mtu), ActiveMTU: verbs.MTU(a.active_mtu),
		LID: uint16(a.lid), SMLID: uint16(a.sm_lid), GIDTableLen: int(a.gid_tbl_len), PKeyTableLen: int(a.pkey_tbl_len),
		MaxMessage: uint32(a.max_msg_sz), QKeyViolations: uint32(a.qkey_viol_cntr),
		Width: uint8(a.active_width), Speed: uint8(a.active_speed), PhysState: uint8(a.phys_state),
	}, nil
}

func (c *context) QueryGID(port, index int) (verbs.GIDEntry, error) {
	if c.c == nil {
		return verbs.GIDEntry{}, closed("ibv_query_gid")
	}
	var e C.struct_ibv_gid_entry
	result := C.call__ibv_query_gid_ex(c.api, c.c, C.uint32_t(port), C.uint32_t(index), &e, 0, C.sizeof_struct_ibv_gid_entry)
	if err := status("ibv_query_gid", result); err != nil {
		return verbs.GIDEntry{}, err
	}
	gid := verbs.GID(e.gid)
	return verbs.GIDEntry{GID: gid, Type: verbs.GIDType(e.gid_type), Subnet: subnetOf(gid.Addr(), int(e.ndev_ifindex))}, nil
}

func (c *context) QueryPKey(port, index int) (verbs.PKey, error) {
	const op = "ibv_query_pkey"
	if c.c == nil {
		return 0, closed(op)
	}
	var key [2]byte
	if C.call_ibv_query_pkey(c.api, c.c, byteOf(port), C.int(index), (*C.uint16_t)(unsafe.Pointer(&key))) != 0 {
		return 0, status(op, C.EINVAL) // it gives -1, and no cause
	}
	return verbs.PKey(binary.BigEndian.Uint16(key[:])), nil
}

// subnetOf finds the prefix of addr on the network interface with that index.
func subnetOf(addr netip.Addr, index int) netip.Prefix {
	if addr.Is6() && (index == 0 || addr.IsLinkLocalUnicast()) {
		return netip.PrefixFrom(addr, 64).Masked()
	}
	iface, err := net.InterfaceByIndex(index)
	if err != nil {
		return netip.Prefix{}
	}
	assigned, _ := iface.Addrs()
	for _, a := range assigned {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr() == addr {
			return prefix.Masked()
		}
	}
	return netip.Prefix{}
}

func (c *context) NextEvent() (verbs.AsyncEvent, bool) {
	var e C.struct_ibv_async_event
	if c.c == nil || C.call_ibv_get_async_event(c.api, c.c, &e) != 0 {
		return verbs.AsyncEvent{}, false
	}
	defer C.call_ibv_ack_async_event(c.api, &e)
	var event verbs.AsyncEvent
	switch e.event_type {
	case C.IBV_EVENT_DEVICE_FATAL:
	case C.IBV_EVENT_PORT_ACTIVE, C.IBV_EVENT_PORT_ERR, C.IBV_EVENT_LID_CHANGE, C.IBV_EVENT_PKEY_CHANGE,
		C.IBV_EVENT_SM_CHANGE, C.IBV_EVENT_CLIENT_REREGISTER, C.IBV_EVENT_GID_CHANGE:
		event.Port = int(binary.NativeEndian.Uint32(e.element[:]))
	default:
		event = c.owners[*(*unsafe.Pointer)(unsafe.Pointer(&e.element))]
	}
	event.Type = verbs.EventType(e.event_type)
	return event, true
}

func (c *context) Close() error {
	return destroy("ibv_close_device", &c.c, func(opened *C.struct_ibv_context) C.int {
		if result, err := C.call_ibv_close_device(c.api, opened); result != 0 {
			return C.int(failure("", err).Errno)
		}
		c.release()
		return 0
	})
}

// byteOf narrows a port or table index, so that one out of range stays invalid.
func byteOf(n int) C.uint8_t {
	if n < 0 || n > 255 {
		return 255
	}
	return C.uint8_t(n)
}

func fromNetwork64(v uint64) uint64 {
	var b [8]byte
	binary.NativeEndian.PutUint64(b[:], v)
	return binary.BigEndian.Uint64(b[:])
}

func foreign(op, what string) error {
	return &verbs.Error{Op: op, Errno: syscall.EINVAL, Cause: "the " + what + " is missing, closed or another library's"}
}
