// The extended verbs that verbs.h cannot give as they are: some of its inline calls fall back
// on exported ones, which are not linked, and cgo cannot reach into unions.
#pragma once

#include "api.h"

static inline void *unsupported(void) {
	errno = EOPNOTSUPP;
	return NULL;
}

static inline uint64_t clock_khz(struct ibv_context *context) {
	struct verbs_context *verbs = verbs_get_ctx_op(context, query_device_ex);
	struct ibv_device_attr_ex attr = {0};
	return verbs && !verbs->query_device_ex(context, NULL, &attr, sizeof attr) ? attr.hca_core_clock : 0;
}

static inline struct ibv_srq *create_xrc_srq(struct ibv_xrcd *xrcd, struct ibv_pd *pd, struct ibv_cq *cq, struct ibv_srq_attr attr) {
	struct verbs_context *verbs = verbs_get_ctx_op(xrcd->context, create_srq_ex);
	struct ibv_srq_init_attr_ex init = {
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.attr = attr, .srq_type = IBV_SRQT_XRC, .pd = pd, .xrcd = xrcd, .cq = cq,
	};
	return verbs ? verbs->create_srq_ex(xrcd->context, &init) : unsupported();
}

static inline struct ibv_qp *create_xrc_qp(struct ibv_xrcd *xrcd) {
	struct verbs_context *verbs = verbs_get_ctx_op(xrcd->context, create_qp_ex);
	struct ibv_qp_init_attr_ex init = {.comp_mask = IBV_QP_INIT_ATTR_XRCD, .qp_type = IBV_QPT_XRC_RECV, .xrcd = xrcd};
	return verbs ? verbs->create_qp_ex(xrcd->context, &init) : unsupported();
}

static inline void set_bind(struct ibv_send_wr *wr, struct ibv_mw *mw, uint32_t rkey, struct ibv_mw_bind_info info) {
	wr->bind_mw.mw = mw;
	wr->bind_mw.rkey = rkey;
	wr->bind_mw.bind_info = info;
}

// poll_stamped is ibv_poll_cq for one entry of an extended queue, with its timestamp.
static inline int poll_stamped(struct ibv_cq *base, struct ibv_wc *wc, uint64_t *timestamp) {
	struct ibv_cq_ex *cq = (struct ibv_cq_ex *)base;
	int error = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0});
	if (error)
		return error == ENOENT ? 0 : -1;
	*wc = (struct ibv_wc){.wr_id = cq->wr_id, .status = cq->status, .qp_num = ibv_wc_read_qp_num(cq)};
	*timestamp = ibv_wc_read_completion_ts(cq);
	if (cq->status == IBV_WC_SUCCESS) {
		wc->opcode = ibv_wc_read_opcode(cq);
		wc->wc_flags = ibv_wc_read_wc_flags(cq);
		wc->byte_len = ibv_wc_read_byte_len(cq);
		wc->imm_data = ibv_wc_read_imm_data(cq);
		wc->src_qp = ibv_wc_read_src_qp(cq);
		wc->slid = ibv_wc_read_slid(cq);
		wc->sl = ibv_wc_read_sl(cq);
	}
	ibv_end_poll(cq);
	return 1;
}
