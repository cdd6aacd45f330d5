// Queue pairs.
#include "objects.h"

// The fields of a pair's size and attributes, as verbs.h and calls.h name them.
#define CAPS(X) \
	X(max_send_wr, max_send_wr) X(max_recv_wr, max_recv_wr) X(max_send_sge, max_send_sge) X(max_recv_sge, max_recv_sge) \
	X(max_inline_data, max_inline_data)
#define ATTRIBUTES(X) \
	X(qp_state, state) X(cur_qp_state, cur_state) X(en_sqd_async_notify, notify_drained) X(qp_access_flags, access) \
	X(pkey_index, pkey_index) X(port_num, port) X(qkey, qkey) X(path_mtu, path_mtu) X(dest_qp_num, dest_qpn) X(rq_psn, rqpsn) \
	X(sq_psn, sqpsn) X(max_rd_atomic, max_rd_atomic) X(max_dest_rd_atomic, max_dest_rd_atomic) \
	X(min_rnr_timer, min_rnr_timer) X(timeout, timeout) X(retry_cnt, retry_count) X(rnr_retry, rnr_retry)
#define TO_WIRE(theirs, ours) .ours = from->theirs,
#define FROM_WIRE(theirs, ours) .theirs = from->ours,

static struct qp_cap cap_to_wire(const struct ibv_qp_cap *from) { return (struct qp_cap){CAPS(TO_WIRE)}; }

static struct ibv_qp_cap cap_from_wire(const struct qp_cap *from) { return (struct ibv_qp_cap){CAPS(FROM_WIRE)}; }

static struct qp_attr attr_to_wire(const struct ibv_qp_attr *from) {
	return (struct qp_attr){ATTRIBUTES(TO_WIRE).ah = path_to_wire(&from->ah_attr)};
}

static struct ibv_qp_attr attr_from_wire(const struct qp_attr *from) {
	return (struct ibv_qp_attr){ATTRIBUTES(FROM_WIRE).ah_attr = path_from_wire(&from->ah)};
}

struct qp *new_qp(struct ibv_qp base) {
	struct qp *qp = check_huge_pages("MLX_QP_ALLOC_TYPE") ? NULL : calloc(1, sizeof *qp);
	if (qp) {
		qp->base = base;
		pthread_mutex_init(&qp->base.mutex, NULL);
		pthread_cond_init(&qp->base.cond, NULL);
	}
	return qp;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init) {
	bool receives = init->qp_type != IBV_QPT_XRC_SEND; // or else those fields may hold anything
	struct qp *qp = new_qp((struct ibv_qp){
		.context = pd->context, .qp_context = init->qp_context, .pd = pd, .send_cq = init->send_cq,
		.recv_cq = receives ? init->recv_cq : NULL, .srq = receives ? init->srq : NULL, .qp_type = init->qp_type,
	});
	if (!qp)
		return NULL;
	qp->signal_all = init->sq_sig_all;
	struct created_qp created;
	int error = call_create_qp((struct new_qp){
		.pd = pd->handle, .cookie = (uintptr_t)qp, .type = init->qp_type, .signal_all = init->sq_sig_all != 0,
		.send_cq = init->send_cq ? init->send_cq->handle : 0, .recv_cq = qp->base.recv_cq ? init->recv_cq->handle : 0,
		.srq = qp->base.srq ? init->srq->handle : 0, .cap = cap_to_wire(&init->cap),
	}, &created);
	if (!error) {
		qp->base.handle = created.handle;
		qp->base.qp_num = created.number;
		init->cap = qp->cap = cap_from_wire(&created.cap);
	}
	return made(qp, error);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *ex) {
	const uint64_t operations = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | IBV_QP_EX_WITH_SEND |
				    IBV_QP_EX_WITH_SEND_WITH_IMM | IBV_QP_EX_WITH_RDMA_READ |
				    IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD |
				    IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_SEND_WITH_INV;
	bool builds = ex->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	if (ex->comp_mask & ~(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS | IBV_QP_INIT_ATTR_CREATE_FLAGS) ||
	    (ex->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS && ex->create_flags))
		return refused(unsupported("ibv_create_qp_ex with TSO, RSS or create_flags"));
	if (builds && ex->send_ops_flags & ~operations)
		return refused(unsupported("ibv_create_qp_ex with send_ops_flags beyond send, write, read, atomics and windows"));
	if (ex->qp_type == IBV_QPT_XRC_RECV)
		return open_xrc_qp(ex->comp_mask & IBV_QP_INIT_ATTR_XRCD ? ex->xrcd : NULL, ex->qp_context, true, 0);
	if (!(ex->comp_mask & IBV_QP_INIT_ATTR_PD) || !ex->pd || ex->pd->context != context)
		return refused(EINVAL);
	struct ibv_qp_init_attr init = {ex->qp_context, ex->send_cq, ex->recv_cq, ex->srq, ex->cap, ex->qp_type, ex->sq_sig_all};
	struct ibv_qp *qp = ibv_create_qp(ex->pd, &init);
	ex->cap = init.cap;
	if (qp && builds)
		init_wr_ops((struct qp *)qp);
	return qp;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *base) {
	struct qp *qp = (struct qp *)base;
	return qp->extended ? &qp->ex : NULL;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask) {
	if (mask & (IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE | IBV_QP_RATE_LIMIT))
		return unsupported("ibv_modify_qp with an alternate path or a rate limit");
	int error = call_modify_qp((struct qp_change){.qp = qp->handle, .mask = (unsigned)mask, .attr = attr_to_wire(attr)});
	if (!error && mask & IBV_QP_STATE)
		qp->state = attr->qp_state;
	return error;
}

int ibv_query_qp(struct ibv_qp *base, struct ibv_qp_attr *attr, int mask, struct ibv_qp_init_attr *init) {
	struct qp *qp = (struct qp *)base;
	struct qp_attr now;
	int error = call_query_qp((struct object){base->handle}, &now);
	if (error)
		return error;
	*attr = attr_from_wire(&now);
	attr->cap = qp->cap;
	*init = (struct ibv_qp_init_attr){base->qp_context, base->send_cq, base->recv_cq, base->srq, qp->cap, base->qp_type, qp->signal_all};
	if (mask & IBV_QP_STATE)
		base->state = attr->qp_state;
	return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp) {
	struct closed events;
	int error = destroy(qp->context, qp->handle, &events);
	if (error)
		return error;
	await_acks(&qp->mutex, &qp->cond, &qp->events_completed, events.async_events);
	free(qp);
	return 0;
}

static int multicast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid, bool attach) {
	struct membership m = {.qp = qp->handle, .lid = lid, .attach = attach};
	memcpy(m.group, gid->raw, sizeof m.group);
	return call_multicast(m);
}

int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid) { return multicast(qp, gid, lid, true); }

int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid) { return multicast(qp, gid, lid, false); }

// Only the end of a write is sure to land last, which is less than this call asks about.
int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode opcode, uint32_t flags) {
	(void)qp, (void)opcode, (void)flags;
	return 0;
}

void init_qp_ops(struct verbs_context *verbs) { verbs->create_qp_ex = create_qp_ex; }
