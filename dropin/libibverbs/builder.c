// The ibv_wr_* calls, which build a list for ibv_post_send. They return nothing, so the
// first error is kept for ibv_wr_complete.
#include "objects.h"

static void wr_start(struct ibv_qp_ex *ex) { pthread_mutex_lock(&((struct qp *)ex)->building); }

static void wr_abort(struct ibv_qp_ex *ex) {
	struct qp *qp = (struct qp *)ex;
	for (struct ibv_send_wr *wr = qp->first, *next; wr; wr = next) {
		next = wr->next;
		free(wr->sg_list);
		free(wr);
	}
	qp->first = qp->last = NULL;
	qp->build_error = 0;
	pthread_mutex_unlock(&qp->building);
}

static int wr_complete(struct ibv_qp_ex *ex) {
	struct qp *qp = (struct qp *)ex;
	int error = qp->build_error ? qp->build_error : post_sends(&qp->base, qp->first, NULL, true);
	wr_abort(ex);
	return error;
}

static void add(struct ibv_qp_ex *ex, struct ibv_send_wr request) {
	struct qp *qp = (struct qp *)ex;
	struct ibv_send_wr *wr = malloc(sizeof *wr);
	if (!wr) {
		qp->build_error = ENOMEM;
		return;
	}
	*wr = request;
	wr->wr_id = ex->wr_id;
	wr->send_flags = ex->wr_flags & ~IBV_SEND_INLINE;
	*(qp->last ? &qp->last->next : &qp->first) = wr;
	qp->last = wr;
}

static void wr_send(struct ibv_qp_ex *ex) { add(ex, (struct ibv_send_wr){.opcode = IBV_WR_SEND}); }

static void wr_send_imm(struct ibv_qp_ex *ex, __be32 imm) { add(ex, (struct ibv_send_wr){.opcode = IBV_WR_SEND_WITH_IMM, .imm_data = imm}); }

static void wr_rdma_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address) {
	add(ex, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE, .wr.rdma = {address, rkey}});
}

static void wr_rdma_write_imm(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address, __be32 imm) {
	add(ex, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .imm_data = imm, .wr.rdma = {address, rkey}});
}

static void wr_rdma_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address) {
	add(ex, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_READ, .wr.rdma = {address, rkey}});
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address, uint64_t compare, uint64_t swap) {
	add(ex, (struct ibv_send_wr){.opcode = IBV_WR_ATOMIC_CMP_AND_SWP, .wr.atomic = {address, compare, swap, rkey}});
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address, uint64_t addend) {
	add(ex, (struct ibv_send_wr){.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .wr.atomic = {address, addend, 0, rkey}});
}

static void wr_bind_mw(struct ibv_qp_ex *ex, struct ibv_mw *mw, uint32_t rkey, const struct ibv_mw_bind_info *info) {
	add(ex, (struct ibv_send_wr){.opcode = IBV_WR_BIND_MW, .bind_mw = {mw, rkey, *info}});
}

static void wr_local_inv(struct ibv_qp_ex *ex, uint32_t rkey) { add(ex, (struct ibv_send_wr){.opcode = IBV_WR_LOCAL_INV, .invalidate_rkey = rkey}); }

static void wr_send_inv(struct ibv_qp_ex *ex, uint32_t rkey) { add(ex, (struct ibv_send_wr){.opcode = IBV_WR_SEND_WITH_INV, .invalidate_rkey = rkey}); }

// current_wr returns the request that a setter applies to, or null after an error.
static struct ibv_send_wr *current_wr(struct qp *qp, bool valid) {
	if (!qp->build_error && !(qp->last && valid))
		qp->build_error = EINVAL;
	return qp->build_error ? NULL : qp->last;
}

static void wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey) {
	struct ibv_send_wr *wr = current_wr((struct qp *)ex, ex->qp_base.qp_type == IBV_QPT_UD);
	if (wr) {
		wr->wr.ud.ah = ah;
		wr->wr.ud.remote_qpn = qpn;
		wr->wr.ud.remote_qkey = qkey;
	}
}

static void wr_set_xrc_srqn(struct ibv_qp_ex *ex, uint32_t number) {
	struct ibv_send_wr *wr = current_wr((struct qp *)ex, ex->qp_base.qp_type == IBV_QPT_XRC_SEND);
	if (wr)
		wr->qp_type.xrc.remote_srqn = number;
}

// attach gives the request in hand so many SGEs, with room for inline data behind them.
static struct ibv_send_wr *attach(struct qp *qp, size_t sges, size_t bytes) {
	struct ibv_send_wr *wr = current_wr(qp, sges <= qp->cap.max_send_sge && bytes <= qp->cap.max_inline_data);
	if (!wr)
		return NULL;
	free(wr->sg_list);
	wr->num_sge = (int)sges;
	if (!(wr->sg_list = malloc((sges + 1) * sizeof *wr->sg_list + bytes)))
		qp->build_error = ENOMEM;
	return wr->sg_list ? wr : NULL;
}

static void wr_set_sge_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_sge *sges) {
	struct ibv_send_wr *wr = attach((struct qp *)ex, count, 0);
	for (size_t i = 0; wr && i < count; i++)
		wr->sg_list[i] = sges[i];
}

static void wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t address, uint32_t length) {
	wr_set_sge_list(ex, 1, &(struct ibv_sge){address, length, lkey});
}

static void wr_set_inline_data_list(struct ibv_qp_ex *ex, size_t count, const struct ibv_data_buf *buffers) {
	size_t length = 0;
	for (size_t i = 0; i < count; i++)
		if (__builtin_add_overflow(length, buffers[i].length, &length))
			length = SIZE_MAX;
	struct ibv_send_wr *wr = attach((struct qp *)ex, 1, length);
	if (!wr)
		return;
	char *at = (char *)&wr->sg_list[1];
	wr->send_flags |= IBV_SEND_INLINE;
	wr->sg_list[0] = (struct ibv_sge){.addr = (uintptr_t)at, .length = length};
	for (size_t i = 0; i < count; i++)
		if (buffers[i].length)
			at = mempcpy(at, buffers[i].addr, buffers[i].length);
}

static void wr_set_inline_data(struct ibv_qp_ex *ex, void *address, size_t length) {
	wr_set_inline_data_list(ex, 1, &(struct ibv_data_buf){address, length});
}

void init_wr_ops(struct qp *qp) {
	struct ibv_qp_ex *ex = &qp->ex;
	qp->extended = true;
	pthread_mutex_init(&qp->building, NULL);
	ex->wr_start = wr_start;
	ex->wr_complete = wr_complete;
	ex->wr_abort = wr_abort;
	ex->wr_send = wr_send;
	ex->wr_send_imm = wr_send_imm;
	ex->wr_rdma_write = wr_rdma_write;
	ex->wr_rdma_write_imm = wr_rdma_write_imm;
	ex->wr_rdma_read = wr_rdma_read;
	ex->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	ex->wr_atomic_fetch_add = wr_atomic_fetch_add;
	ex->wr_bind_mw = wr_bind_mw;
	ex->wr_local_inv = wr_local_inv;
	ex->wr_send_inv = wr_send_inv;
	ex->wr_set_xrc_srqn = wr_set_xrc_srqn;
	ex->wr_set_ud_addr = wr_set_ud_addr;
	ex->wr_set_sge = wr_set_sge;
	ex->wr_set_sge_list = wr_set_sge_list;
	ex->wr_set_inline_data = wr_set_inline_data;
	ex->wr_set_inline_data_list = wr_set_inline_data_list;
}
