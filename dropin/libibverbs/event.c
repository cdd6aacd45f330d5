// Completion channels and asynchronous events. The emulator keeps a byte in each one's
// descriptor for as long as it has an event, so poll, epoll and O_NONBLOCK work on it.
#include <sys/socket.h>
#include <unistd.h>

#include "objects.h"

struct channel {
	struct ibv_comp_channel base;
	uint32_t handle;
};

// next_event waits as a read of fd would.
static int next_event(int fd, int (*take)(struct object, struct event *), uint32_t handle, struct event *event) {
	for (;;) {
		char byte;
		ssize_t ready = recv(fd, &byte, 1, MSG_PEEK);
		if (ready == 0)
			errno = EIO;
		if (ready <= 0)
			return -1;
		int error = take((struct object){handle}, event);
		if (!error)
			return 0;
		if (error != EAGAIN) // else another thread was quicker
			return -1;
	}
}

static void acknowledge(pthread_mutex_t *mutex, pthread_cond_t *cond, uint32_t *acked, unsigned count) {
	pthread_mutex_lock(mutex);
	*acked += count;
	pthread_cond_broadcast(cond);
	pthread_mutex_unlock(mutex);
}

void await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const uint32_t *acked, uint32_t taken) {
	pthread_mutex_lock(mutex);
	while (*acked != taken)
		pthread_cond_wait(cond, mutex);
	pthread_mutex_unlock(mutex);
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context) {
	struct channel *channel = calloc(1, sizeof *channel);
	if (!channel)
		return NULL;
	channel->base.context = context;
	struct object created;
	begin_create_channel((struct object){context_of(context)->handle});
	int error = end(call_for_fd(&created, sizeof created, &channel->base.fd));
	channel->handle = created.handle;
	return made(channel, error);
}

uint32_t handle_of_channel(struct ibv_comp_channel *channel) { return channel ? ((struct channel *)channel)->handle : 0; }

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel) {
	int error = destroy(channel->context, handle_of_channel(channel), NULL);
	if (!error) {
		close(channel->fd);
		free(channel);
	}
	return error;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context) {
	struct event next;
	if (next_event(channel->fd, call_next_cq_event, handle_of_channel(channel), &next))
		return -1;
	*cq = (struct ibv_cq *)(uintptr_t)next.cookie;
	*cq_context = (*cq)->cq_context;
	return 0;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned count) { acknowledge(&cq->mutex, &cq->cond, &cq->comp_events_completed, count); }

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event) {
	struct event next;
	if (next_event(context->async_fd, call_next_event, context_of(context)->handle, &next))
		return -1;
	event->event_type = next.type;
	event->element.qp = (struct ibv_qp *)(uintptr_t)next.cookie; // or a CQ or an SRQ
	if (!event->element.qp)
		event->element.port_num = next.port;
	return 0;
}

void ibv_ack_async_event(struct ibv_async_event *event) {
	struct ibv_cq *cq = event->element.cq;
	struct ibv_qp *qp = event->element.qp;
	struct ibv_srq *srq = event->element.srq;
	switch (event->event_type) {
	case IBV_EVENT_CQ_ERR:
		acknowledge(&cq->mutex, &cq->cond, &cq->async_events_completed, 1);
		break;
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_COMM_EST:
	case IBV_EVENT_SQ_DRAINED:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		acknowledge(&qp->mutex, &qp->cond, &qp->events_completed, 1);
		break;
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		acknowledge(&srq->mutex, &srq->cond, &srq->events_completed, 1);
		break;
	default:
		break;
	}
}
