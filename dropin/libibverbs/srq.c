// Shared receive queues.
#include "objects.h"

struct srq {
	struct ibv_srq base;
	uint32_t number; // for XRC
};

// create_srq makes a queue for XRC if it is given a domain.
static struct ibv_srq *create_srq(struct ibv_pd *pd, void *srq_context, struct ibv_srq_attr *attr, struct ibv_xrcd *xrcd, struct ibv_cq *cq) {
	struct srq *srq = check_huge_pages("MLX_SRQ_ALLOC_TYPE") ? NULL : malloc(sizeof *srq);
	if (!srq)
		return NULL;
	srq->base = (struct ibv_srq){.context = pd->context, .pd = pd, .srq_context = srq_context};
	pthread_mutex_init(&srq->base.mutex, NULL);
	pthread_cond_init(&srq->base.cond, NULL);
	struct srq_attr size = {.max_wr = attr->max_wr, .max_sge = attr->max_sge};
	struct created_srq created;
	int error = xrcd ? call_create_xrc_srq((struct new_xrcsrq){pd->handle, (uintptr_t)srq, size, handle_of_xrcd(xrcd), cq->handle}, &created)
			 : call_create_srq((struct new_srq){pd->handle, (uintptr_t)srq, size}, &created);
	if (!error) {
		srq->base.handle = created.handle;
		srq->number = created.number;
		attr->max_wr = created.attr.max_wr;
		attr->max_sge = created.attr.max_sge;
	}
	return made(srq, error);
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init) {
	return create_srq(pd, init->srq_context, &init->attr, NULL, NULL);
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *a) {
	const uint32_t for_xrc = IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
	enum ibv_srq_type type = a->comp_mask & IBV_SRQ_INIT_ATTR_TYPE ? a->srq_type : IBV_SRQT_BASIC;
	if (type != IBV_SRQT_BASIC && type != IBV_SRQT_XRC)
		return refused(unsupported("ibv_create_srq_ex for tag matching"));
	if (!(a->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !a->pd || a->pd->context != context ||
	    (type == IBV_SRQT_XRC && ((a->comp_mask & for_xrc) != for_xrc || !a->xrcd || !a->cq)))
		return refused(EINVAL);
	return create_srq(a->pd, a->srq_context, &a->attr, type == IBV_SRQT_XRC ? a->xrcd : NULL, a->cq);
}

static int get_srq_num(struct ibv_srq *srq, uint32_t *number) {
	*number = ((struct srq *)srq)->number;
	return *number ? 0 : EOPNOTSUPP;
}

int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask) {
	if (mask & IBV_SRQ_MAX_WR)
		return unsupported("ibv_modify_srq with IBV_SRQ_MAX_WR");
	if (mask != IBV_SRQ_LIMIT)
		return mask ? errno = EINVAL : 0;
	return call_set_limit((struct arm_srq){.srq = srq->handle, .limit = attr->srq_limit});
}

int ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr) {
	struct srq_attr a;
	int error = call_query_srq((struct object){srq->handle}, &a);
	*attr = (struct ibv_srq_attr){.max_wr = a.max_wr, .max_sge = a.max_sge, .srq_limit = a.limit};
	return error;
}

int ibv_destroy_srq(struct ibv_srq *srq) {
	struct closed events;
	int error = destroy(srq->context, srq->handle, &events);
	if (error)
		return error;
	await_acks(&srq->mutex, &srq->cond, &srq->events_completed, events.async_events);
	free(srq);
	return 0;
}

void init_srq_ops(struct verbs_context *verbs) {
	verbs->create_srq_ex = create_srq_ex;
	verbs->get_srq_num = get_srq_num;
}
