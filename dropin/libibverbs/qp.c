// Queue pairs.
#include "objects.h"

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init) {
	struct qp *qp = calloc(1, sizeof *qp);
	if (!qp)
		return NULL;
	qp->base = (struct ibv_qp){
		.context = pd->context, .qp_context = init->qp_context, .pd = pd, .send_cq = init->send_cq,
		.recv_cq = init->recv_cq, .srq = init->srq, .state = IBV_QPS_RESET, .qp_type = init->qp_type,
	};
	qp->signal_all = init->sq_sig_all;
	pthread_mutex_init(&qp->base.mutex, NULL);
	pthread_cond_init(&qp->base.cond, NULL);
	begin(OP_CREATE_QP);
	put(pd->handle);
	put((uintptr_t)qp);
	put(init->qp_type);
	put(init->send_cq ? init->send_cq->handle : 0);
	put(init->recv_cq ? init->recv_cq->handle : 0);
	put(init->srq ? init->srq->handle : 0);
	put(init->sq_sig_all);
	put(init->cap.max_send_wr);
	put(init->cap.max_recv_wr);
	put(init->cap.max_send_sge);
	put(init->cap.max_recv_sge);
	put(init->cap.max_inline_data);
	int error = call();
	if (!error) {
		qp->base.handle = get();
		qp->base.qp_num = get();
		qp->cap.max_send_wr = get();
		qp->cap.max_recv_wr = get();
		qp->cap.max_send_sge = get();
		qp->cap.max_recv_sge = get();
		qp->cap.max_inline_data = get();
		init->cap = qp->cap;
	}
	return made(qp, error);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *ex) {
	const uint64_t operations = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | IBV_QP_EX_WITH_SEND |
				    IBV_QP_EX_WITH_SEND_WITH_IMM | IBV_QP_EX_WITH_RDMA_READ |
				    IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
	bool builds = ex->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	if (ex->comp_mask & ~(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS | IBV_QP_INIT_ATTR_CREATE_FLAGS) ||
	    (ex->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS && ex->create_flags))
		return refused(unsupported("ibv_create_qp_ex with XRC, TSO, RSS or create_flags"));
	if (builds && ex->send_ops_flags & ~operations)
		return refused(unsupported("ibv_create_qp_ex with send_ops_flags beyond send, write, read and atomics"));
	if (!(ex->comp_mask & IBV_QP_INIT_ATTR_PD) || !ex->pd || ex->pd->context != context)
		return refused(EINVAL);
	struct ibv_qp_init_attr init = {ex->qp_context, ex->send_cq, ex->recv_cq, ex->srq, ex->cap, ex->qp_type, ex->sq_sig_all};
	struct ibv_qp *qp = ibv_create_qp(ex->pd, &init);
	ex->cap = init.cap;
	if (qp && builds)
		offer_builders((struct qp *)qp);
	return qp;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *base) {
	struct qp *qp = (struct qp *)base;
	return qp->extended ? &qp->ex : NULL;
}

// The attributes in the order in which they travel, both ways. The path follows them.
#define ATTRIBUTES(X) \
	X(qp_state) X(cur_qp_state) X(en_sqd_async_notify) X(qp_access_flags) X(pkey_index) X(port_num) X(qkey) \
	X(path_mtu) X(dest_qp_num) X(rq_psn) X(sq_psn) X(max_rd_atomic) X(max_dest_rd_atomic) X(min_rnr_timer) \
	X(timeout) X(retry_cnt) X(rnr_retry)

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask) {
	if (mask & (IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE | IBV_QP_RATE_LIMIT))
		return unsupported("ibv_modify_qp with an alternate path or a rate limit");
	begin(OP_MODIFY_QP);
	put(qp->handle);
	put((unsigned)mask);
#define PUT(field) put(attr->field);
	ATTRIBUTES(PUT)
	put_path(&attr->ah_attr);
	int error = call();
	if (!error && mask & IBV_QP_STATE)
		qp->state = attr->qp_state;
	return end(error);
}

int ibv_query_qp(struct ibv_qp *base, struct ibv_qp_attr *attr, int mask, struct ibv_qp_init_attr *init) {
	struct qp *qp = (struct qp *)base;
	begin(OP_QUERY_QP);
	put(base->handle);
	int error = call();
	if (error)
		return end(error);
	*attr = (struct ibv_qp_attr){.cap = qp->cap};
#define GET(field) attr->field = get();
	ATTRIBUTES(GET)
	get_path(&attr->ah_attr);
	*init = (struct ibv_qp_init_attr){base->qp_context, base->send_cq, base->recv_cq, base->srq, qp->cap, base->qp_type, qp->signal_all};
	if (mask & IBV_QP_STATE)
		base->state = attr->qp_state;
	return end(0);
}

int ibv_destroy_qp(struct ibv_qp *qp) {
	struct reported events;
	int error = destroy(qp->handle, &events);
	if (error)
		return error;
	await_acks(&qp->mutex, &qp->cond, &qp->events_completed, events.async);
	free(qp);
	return 0;
}

// Only the end of a write is sure to land last, which is less than this call asks about.
int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode opcode, uint32_t flags) {
	(void)qp, (void)opcode, (void)flags;
	return 0;
}

void offer_qps(struct verbs_context *verbs) { verbs->create_qp_ex = create_qp_ex; }
