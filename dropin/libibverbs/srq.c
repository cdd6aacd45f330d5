// Shared receive queues.
#include "objects.h"

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init) {
	struct ibv_srq *srq = malloc(sizeof *srq);
	if (!srq)
		return NULL;
	*srq = (struct ibv_srq){.context = pd->context, .pd = pd, .srq_context = init->srq_context};
	pthread_mutex_init(&srq->mutex, NULL);
	pthread_cond_init(&srq->cond, NULL);
	begin(OP_CREATE_SRQ);
	put(pd->handle);
	put((uintptr_t)srq);
	put(init->attr.max_wr);
	put(init->attr.max_sge);
	int error = call();
	if (!error) {
		srq->handle = get();
		init->attr.max_wr = get();
		init->attr.max_sge = get();
	}
	return made(srq, error);
}

int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask) {
	if (mask & IBV_SRQ_MAX_WR)
		return unsupported("ibv_modify_srq with IBV_SRQ_MAX_WR");
	if (mask != IBV_SRQ_LIMIT)
		return mask ? errno = EINVAL : 0;
	begin(OP_SET_LIMIT);
	put(srq->handle);
	put(attr->srq_limit);
	return end(call());
}

int ibv_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr) {
	begin(OP_QUERY_SRQ);
	put(srq->handle);
	int error = call();
	attr->max_wr = get();
	attr->max_sge = get();
	attr->srq_limit = get();
	return end(error);
}

int ibv_destroy_srq(struct ibv_srq *srq) {
	struct reported events;
	int error = destroy(srq->handle, &events);
	if (error)
		return error;
	await_acks(&srq->mutex, &srq->cond, &srq->events_completed, events.async);
	free(srq);
	return 0;
}
