// The attributes of devices and ports.
#include <endian.h>
#include <unistd.h>

#include "objects.h"

enum { MAX_PKEYS = 128 };

static int query_device(struct ibv_context *context, struct ibv_device_attr_ex *ex) {
	struct ibv_device_attr *a = &ex->orig_attr;
	struct device_attr d;
	int error = call_query_device((struct object){context_of(context)->handle}, &d);
	int64_t responses = d.max_qp * d.max_qp_rd_atom;
	*a = (struct ibv_device_attr){
		.node_guid = htobe64(d.guid), .sys_image_guid = htobe64(d.guid), .vendor_id = d.vendor_id, .vendor_part_id = d.vendor_part_id,
		.device_cap_flags = d.caps, .atomic_cap = d.atomics ? IBV_ATOMIC_HCA : IBV_ATOMIC_NONE, .phys_port_cnt = d.ports,
		.max_mr_size = d.max_mr_size, .max_qp = d.max_qp, .max_qp_wr = d.max_qpwr, .max_sge = d.max_sge, .max_sge_rd = d.max_sge,
		.max_cq = d.max_cq, .max_cqe = d.max_cqe, .max_mr = d.max_mr, .max_pd = d.max_pd, .max_ah = d.max_ah,
		.max_qp_rd_atom = d.max_qp_rd_atom, .max_qp_init_rd_atom = d.max_qp_init_rd_atom,
		.max_srq = d.max_srq, .max_srq_wr = d.max_srqwr, .max_srq_sge = d.max_srqsge,
		.max_mw = d.max_mw, .max_mcast_grp = d.max_mcast_groups, .max_mcast_qp_attach = d.max_mcast_groups ? d.max_qp : 0,
		.max_total_mcast_qp_attach = d.max_mcast_groups ? d.max_qp : 0,
		.max_res_rd_atom = responses < INT32_MAX ? responses : INT32_MAX, .page_size_cap = -(uint64_t)sysconf(_SC_PAGESIZE), .max_pkeys = MAX_PKEYS,
	};
	memcpy(a->fw_ver, d.firmware, sizeof a->fw_ver - 1);
	ex->device_cap_flags_ex = d.caps;
	const uint32_t messages = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_SRQ_RECV;
	const uint32_t all = messages | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ | (d.atomics ? IBV_ODP_SUPPORT_ATOMIC : 0);
	ex->odp_caps = (struct ibv_odp_caps){IBV_ODP_SUPPORT, {.rc_odp_caps = all, .ud_odp_caps = d.max_ah ? messages : 0}};
	ex->xrc_odp_caps = d.caps & IBV_DEVICE_XRC ? all : 0;
	ex->phys_port_cnt_ex = d.ports;
	ex->hca_core_clock = d.clock_khz;
	ex->completion_timestamp_mask = INT64_MAX;
	return error;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr) {
	struct ibv_device_attr_ex a;
	int error = query_device(context, &a);
	*attr = a.orig_attr;
	return error;
}

static int query_rt_values(struct ibv_context *context, struct ibv_values_ex *values) {
	if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
		return EINVAL;
	struct ticks now;
	int error = call_clock((struct object){context_of(context)->handle}, &now);
	values->raw_clock = (struct timespec){.tv_nsec = now.ticks}; // all of it, as on ConnectX
	return error;
}

// copy_versioned copies a structure to a caller whose verbs.h may be older or newer than ours.
static void copy_versioned(void *theirs, size_t their_size, const void *ours, size_t our_size) {
	memset(theirs, 0, their_size);
	memcpy(theirs, ours, their_size < our_size ? their_size : our_size);
}

static int query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			   struct ibv_device_attr_ex *attr, size_t size) {
	if (input && input->comp_mask)
		return EINVAL;
	struct ibv_device_attr_ex a = {0};
	int error = query_device(context, &a);
	copy_versioned(attr, size, &a, sizeof a);
	return error;
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t size) {
	struct port_attr p;
	int error = call_query_port((struct port_query){.context = context_of(context)->handle, .port = port}, &p);
	struct ibv_port_attr a = {
		.state = p.state, .link_layer = p.link_layer, .max_mtu = p.max_mtu, .active_mtu = p.active_mtu, .lid = p.lid, .sm_lid = p.smlid,
		.gid_tbl_len = p.gid_table_len, .max_msg_sz = p.max_message, .qkey_viol_cntr = p.qkey_violations,
		.active_width = p.width, .active_speed = p.speed, .phys_state = p.phys_state, .pkey_tbl_len = p.pkey_table_len, .max_vl_num = 1,
	};
	if (a.link_layer == IBV_LINK_LAYER_ETHERNET && context->device->transport_type == IBV_TRANSPORT_IB)
		a.flags = IBV_QPF_GRH_REQUIRED;
	if (!error)
		copy_versioned(attr, size, &a, sizeof a);
	return error;
}

// The exported call serves old programs, whose structure ends before port_cap_flags2.
int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *attr) {
	return query_port(context, port, (struct ibv_port_attr *)attr, offsetof(struct ibv_port_attr, port_cap_flags2));
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index, struct ibv_gid_entry *entry,
		      uint32_t flags, size_t size) {
	if (flags || size < sizeof *entry)
		return errno = EINVAL;
	struct gid_entry found;
	int error = call_query_gid((struct gid_query){.context = context_of(context)->handle, .port = port, .index = index}, &found);
	*entry = (struct ibv_gid_entry){.gid_index = index, .port_num = port, .gid_type = found.type};
	memcpy(entry->gid.raw, found.gid, sizeof entry->gid.raw);
	return error;
}

// query_gid is for the older calls, to which an empty entry is zeros and no error.
static int query_gid(struct ibv_context *context, uint8_t port, uint32_t index, struct ibv_gid_entry *entry) {
	int error = _ibv_query_gid_ex(context, port, index, entry, 0, sizeof *entry);
	return error && error != ENODATA ? -1 : 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid) {
	struct ibv_gid_entry entry;
	if (query_gid(context, port, index, &entry))
		return -1;
	*gid = entry.gid;
	return 0;
}

// This private call, which ibv_devinfo makes, gives 1 for RoCE v2 and otherwise 0.
int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned index, unsigned *type) {
	struct ibv_gid_entry entry;
	if (query_gid(context, port, index, &entry))
		return -1;
	*type = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
	return 0;
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries, size_t most, uint32_t flags,
			     size_t size) {
	struct ibv_device_attr device;
	struct ibv_port_attr attr;
	struct ibv_gid_entry entry;
	size_t count = 0;
	int error = flags || size < sizeof entry ? EINVAL : ibv_query_device(context, &device);
	for (int port = 1; !error && port <= device.phys_port_cnt; port++) {
		error = query_port(context, port, &attr, sizeof attr);
		for (int i = 0; !error && i < attr.gid_tbl_len; i++) {
			if (_ibv_query_gid_ex(context, port, i, &entry, 0, sizeof entry))
				continue;
			if (count == most)
				return -EINVAL;
			copy_versioned((char *)entries + count++ * size, size, &entry, sizeof entry);
		}
	}
	return error ? -error : (ssize_t)count;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey) {
	struct pkey_entry found;
	if (call_query_pkey((struct gid_query){.context = context_of(context)->handle, .port = port, .index = index}, &found))
		return -1;
	*pkey = htobe16(found.key);
	return 0;
}

int ibv_get_pkey_index(struct ibv_context *context, uint8_t port, __be16 pkey) {
	struct ibv_port_attr attr;
	if (query_port(context, port, &attr, sizeof attr))
		return -1;
	__be16 own;
	for (int index = 0; index < attr.pkey_tbl_len; index++)
		if (!ibv_query_pkey(context, port, index, &own) && own == pkey)
			return index;
	errno = ENOENT;
	return -1;
}

void init_query_ops(struct verbs_context *verbs) {
	verbs->query_rt_values = query_rt_values;
	verbs->query_port = query_port;
	verbs->query_device_ex = query_device_ex;
	verbs->context.ops._compat_query_device = ibv_query_device;
	verbs->context.ops._compat_query_port = ibv_query_port;
}
