// The commands that librdmacm writes to the kernel, as calls to the emulator. The program keeps
// its own librdmacm, of whatever release, with its synchronous calls and rsockets.
#include <endian.h>
#include <rdma/rdma_user_cm.h>
#include <sys/socket.h>
#include <unistd.h>

#include "exec.h"

union command {
	struct rdma_ucm_create_id create;
	struct rdma_ucm_destroy_id destroy; // and for leaving a group
	struct rdma_ucm_bind_ip bind;
	struct rdma_ucm_resolve_ip resolve;
	struct rdma_ucm_resolve_route route;
	struct rdma_ucm_query query;
	struct rdma_ucm_connect connect;
	struct rdma_ucm_listen listen;
	struct rdma_ucm_accept accept;
	struct rdma_ucm_reject reject;
	struct rdma_ucm_disconnect disconnect;
	struct rdma_ucm_init_qp_attr qp_attr;
	struct rdma_ucm_get_event event;
	struct rdma_ucm_set_option option;
	struct rdma_ucm_notify notify;
	struct rdma_ucm_join_ip_mcast join;
	struct rdma_ucm_migrate_id migrate;
};

// A response is filled in here, and as much of it as the command has room for goes to its address.
struct response {
	uint64_t address;
	size_t size;
	union {
		uint32_t number; // a new ID, or a count of the events that were reported
		struct rdma_ucm_query_route_resp route;
		struct ib_uverbs_qp_attr qp_attr;
		struct rdma_ucm_event_resp event;
	};
};

static struct socket_address address_to_wire(const struct sockaddr_in6 *a) {
	struct socket_address wire = {.family = a->sin6_family, .port = be16toh(a->sin6_port)};
	const void *ip = address_in((const struct sockaddr *)a, sizeof *a);
	if (ip)
		memcpy(wire.ip, ip, a->sin6_family == AF_INET ? sizeof(struct in_addr) : sizeof wire.ip);
	return wire;
}

static void address_from_wire(struct sockaddr_in6 *a, const struct socket_address *wire) {
	*a = (struct sockaddr_in6){.sin6_family = wire->family, .sin6_port = htobe16(wire->port)};
	void *ip = address_in((struct sockaddr *)a, sizeof *a);
	if (ip)
		memcpy(ip, wire->ip, sizeof wire->ip);
}

static struct ib_uverbs_ah_attr path_from_wire(const struct ah_attr *p) {
	struct ib_uverbs_ah_attr path = {
		.port_num = p->port, .dlid = p->dlid, .sl = p->sl, .is_global = p->global,
		.grh = {.sgid_index = p->sgid_index, .hop_limit = p->hop_limit, .traffic_class = p->traffic_class},
	};
	memcpy(path.grh.dgid, p->dgid, sizeof p->dgid);
	return path;
}

static int handshake(uint64_t op, uint32_t id, uint64_t cookie, const struct rdma_ucm_conn_param *p) {
	struct handshake request = {id, cookie, {
		.qpn = p->qp_num, .responder_resources = p->responder_resources, .initiator_depth = p->initiator_depth,
		.retry_count = p->retry_count, .rnr_retry_count = p->rnr_retry_count, .flow_control = !!p->flow_control, .srq = !!p->srq,
		.private_data_count = p->private_data_len,
	}};
	begin(op, &request, sizeof request);
	put(p->private_data, p->private_data_len);
	return end(call(NULL, 0));
}

static int reject(const struct rdma_ucm_reject *command) {
	struct rdma_ucm_conn_param param = {.private_data_len = command->private_data_len};
	memcpy(param.private_data, command->private_data, command->private_data_len);
	return handshake(OP_REJECT, command->id, 0, &param);
}

static int query_route(uint32_t id, struct rdma_ucm_query_route_resp *to) {
	enum { EXACTLY = 2 };
	struct route r;
	int error = call_query_route((struct object){id}, &r);
	to->node_guid = htobe64(r.guid);
	to->port_num = r.port;
	to->num_paths = r.mtu != 0;
	to->ib_route[0] = (struct ib_user_path_rec){
		.dlid = htobe16(r.dlid), .slid = htobe16(r.slid), .pkey = htobe16(r.pkey), .mtu = r.mtu, .mtu_selector = EXACTLY,
		.reversible = 1, .numb_path = 1,
	};
	memcpy(to->ib_route[0].sgid, r.sgid, sizeof r.sgid);
	memcpy(to->ib_route[0].dgid, r.dgid, sizeof r.dgid);
	address_from_wire(&to->src_addr, &r.source);
	address_from_wire(&to->dst_addr, &r.destination);
	return error;
}

static int init_qp_attr(const struct rdma_ucm_init_qp_attr *command, struct ib_uverbs_qp_attr *to) {
	struct qp_change change;
	int error = call_init_qp_attr((struct id_number){command->id, command->qp_state}, &change);
	const struct qp_attr *a = &change.attr;
	*to = (struct ib_uverbs_qp_attr){
		.qp_attr_mask = change.mask, .qp_state = a->state, .qp_access_flags = a->access, .port_num = a->port, .qkey = a->qkey,
		.ah_attr = path_from_wire(&a->ah), .path_mtu = a->path_mtu, .dest_qp_num = a->dest_qpn, .rq_psn = a->rqpsn, .sq_psn = a->sqpsn,
		.max_rd_atomic = a->max_rd_atomic, .max_dest_rd_atomic = a->max_dest_rd_atomic, .min_rnr_timer = a->min_rnr_timer,
		.timeout = a->timeout, .retry_cnt = a->retry_count, .rnr_retry = a->rnr_retry,
	};
	return error;
}

static int take_event(uint32_t channel, struct rdma_ucm_event_resp *to) {
	struct cm_event e;
	begin_next_cm_event((struct object){channel});
	int error = call(&e, sizeof e);
	const struct conn_param *p = &e.param;
	*to = (struct rdma_ucm_event_resp){.uid = e.cookie, .id = e.handle, .event = e.type, .status = e.status};
	if (e.datagram) {
		to->param.ud = (struct rdma_ucm_ud_param){
			.qp_num = p->qpn, .qkey = p->qkey, .ah_attr = path_from_wire(&e.path), .private_data_len = p->private_data_count,
		};
		get(to->param.ud.private_data, to->param.ud.private_data_len);
	} else {
		to->param.conn = (struct rdma_ucm_conn_param){
			.qp_num = p->qpn, .responder_resources = p->responder_resources, .initiator_depth = p->initiator_depth,
			.retry_count = p->retry_count, .rnr_retry_count = p->rnr_retry_count, .flow_control = p->flow_control, .srq = p->srq,
			.private_data_len = p->private_data_count,
		};
		get(to->param.conn.private_data, to->param.conn.private_data_len);
	}
	return end(error);
}

// next_event waits as a read of fd would.
static int next_event(int fd, uint32_t channel, struct rdma_ucm_event_resp *to) {
	int error = EAGAIN;
	while (error == EAGAIN) {
		char byte;
		ssize_t ready = recv(fd, &byte, 1, MSG_PEEK);
		if (ready < 0)
			return errno;
		error = ready ? take_event(channel, to) : ENOENT;
	}
	if (error == ENOENT) // another thread has closed the channel, which the kernel would keep open for this one
		return pause(), EINTR;
	return error;
}

static int set_option(const struct rdma_ucm_set_option *command) {
	const void *value = (const void *)(uintptr_t)command->optval;
	if (command->optlen == 0 || !value)
		return EINVAL;
	int number = command->optlen == sizeof(int) ? *(const int *)value : *(const uint8_t *)value;
	return call_set_option((struct id_option){command->id, command->level, command->optname, number});
}

// respond carries out a command that has a response.
static int respond(int fd, uint32_t channel, uint32_t op, const union command *c, struct response *r) {
	struct object made = {0};
	struct closed events = {0};
	int error;
	r->size = sizeof r->number;
	switch (op) {
	case RDMA_USER_CM_CMD_CREATE_ID:
		r->address = c->create.response;
		error = call_create_id((struct new_id){channel, c->create.uid, c->create.ps, c->create.qp_type}, &made);
		r->number = made.handle;
		return error;
	case RDMA_USER_CM_CMD_JOIN_IP_MCAST:
		r->address = c->join.response;
		error = call_join_group((struct new_membership){c->join.id, c->join.uid, address_to_wire(&c->join.addr)}, &made);
		r->number = made.handle;
		return error;
	case RDMA_USER_CM_CMD_DESTROY_ID:
	case RDMA_USER_CM_CMD_LEAVE_MCAST:
		r->address = c->destroy.response;
		error = call_close_cm((struct object){c->destroy.id}, &events);
		r->number = events.async_events;
		return error;
	case RDMA_USER_CM_CMD_MIGRATE_ID:
		r->address = c->migrate.response;
		error = call_migrate_id((struct migration){c->migrate.id, channel}, &events);
		r->number = events.async_events;
		return error;
	case RDMA_USER_CM_CMD_QUERY_ROUTE:
		// Without the index that newer kernels add, the library finds the device by its GUID.
		r->address = c->query.response;
		r->size = offsetof(struct rdma_ucm_query_route_resp, port_num) + sizeof r->route.port_num;
		return query_route(c->query.id, &r->route);
	case RDMA_USER_CM_CMD_INIT_QP_ATTR:
		r->address = c->qp_attr.response;
		r->size = sizeof r->qp_attr;
		return init_qp_attr(&c->qp_attr, &r->qp_attr);
	case RDMA_USER_CM_CMD_GET_EVENT:
		r->address = c->event.response;
		r->size = sizeof r->event;
		return next_event(fd, channel, &r->event);
	default:
		return ENOSYS;
	}
}

int cm_command(int fd, uint32_t channel, const void *bytes, size_t size) {
	struct rdma_ucm_cmd_hdr header;
	union command c;
	if (size < sizeof header)
		return EINVAL;
	size -= sizeof header;
	memcpy(&header, bytes, sizeof header);
	memset(&c, 0, sizeof c);
	memcpy(&c, (const char *)bytes + sizeof header, size < sizeof c ? size : sizeof c);
	switch (header.cmd) {
	case RDMA_USER_CM_CMD_BIND_IP:
		return call_bind_addr((struct id_addresses){.id = c.bind.id, .source = address_to_wire(&c.bind.addr)});
	case RDMA_USER_CM_CMD_RESOLVE_IP:
		return call_resolve_addr((struct id_addresses){c.resolve.id, address_to_wire(&c.resolve.src_addr), address_to_wire(&c.resolve.dst_addr)});
	case RDMA_USER_CM_CMD_RESOLVE_ROUTE:
		return call_resolve_route((struct object){c.route.id});
	case RDMA_USER_CM_CMD_LISTEN:
		return call_listen((struct id_number){c.listen.id, c.listen.backlog});
	case RDMA_USER_CM_CMD_CONNECT:
		return handshake(OP_CONNECT, c.connect.id, 0, &c.connect.conn_param);
	case RDMA_USER_CM_CMD_ACCEPT:
		if (!c.accept.conn_param.valid)
			return call_establish((struct object){c.accept.id});
		return handshake(OP_ACCEPT, c.accept.id, c.accept.uid, &c.accept.conn_param);
	case RDMA_USER_CM_CMD_REJECT:
		return reject(&c.reject);
	case RDMA_USER_CM_CMD_DISCONNECT:
		return call_disconnect((struct object){c.disconnect.id});
	case RDMA_USER_CM_CMD_NOTIFY:
		return call_notify_id((struct object){c.notify.id});
	case RDMA_USER_CM_CMD_SET_OPTION:
		return set_option(&c.option);
	default:
		break;
	}
	struct response r;
	memset(&r, 0, sizeof r);
	int error = respond(fd, channel, header.cmd, &c, &r);
	if (!error)
		memcpy((void *)(uintptr_t)r.address, &r.number, r.size < header.out ? r.size : header.out);
	return error;
}
