// Shared receive queues.
#include "objects.h"

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init) {
	struct ibv_srq *srq = malloc(sizeof *srq);
	if (!srq)
		return NULL;
	*srq = (struct ibv_srq){.context = pd->context, .pd = pd, .srq_context = init->srq_context};
	pthread_mutex_init(&srq->mutex, NULL);
	pthread_cond_init(&srq->cond, NULL);
	struct created_srq created;
	int error = call_create_srq((struct new_srq){
		.pd = pd->handle, .cookie = (uintptr_t)srq, .attr = {.max_wr = init->attr.max_wr, .max_sge = init->attr.max_sge},
	}, &created);
	if (!error) {
		srq->handle = created.handle;
		init->attr.max_wr = created.attr.max_wr;
		init->attr.max_sge = created.attr.max_sge;
	}
	return made(srq, error);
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
	int error = destroy(srq->handle, &events);
	if (error)
		return error;
	await_acks(&srq->mutex, &srq->cond, &srq->events_completed, events.async_events);
	free(srq);
	return 0;
}
