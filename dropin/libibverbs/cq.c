// Completion queues.
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "objects.h"

static _Atomic unsigned open_queues;

static struct ibv_cq *create_cq(struct ibv_context *context, int entries, void *cq_context, struct ibv_comp_channel *channel,
				int vector, bool timestamps) {
	struct cq *cq = check_huge_pages("MLX_CQ_ALLOC_TYPE") ? NULL : calloc(1, sizeof *cq);
	if (!cq)
		return NULL;
	cq->base = (struct ibv_cq){.context = context, .channel = channel, .cq_context = cq_context};
	cq->drained_at = NOT_DRAINED;
	pthread_mutex_init(&cq->base.mutex, NULL);
	pthread_cond_init(&cq->base.cond, NULL);
	pthread_mutex_init(&cq->polling, NULL);
	struct created_cq created;
	int error = call_create_cq((struct new_cq){
		.context = context_of(context)->handle, .channel = handle_of_channel(channel), .cookie = (uintptr_t)cq,
		.entries = entries, .vector = vector, .timestamps = timestamps,
	}, &created);
	cq->base.handle = created.handle;
	cq->base.cqe = created.entries;
	open_queues += !error;
	return made(cq, error);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int entries, void *cq_context, struct ibv_comp_channel *channel,
			     int vector) {
	return create_cq(context, entries, cq_context, channel, vector, false);
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *a) {
	const uint64_t timestamps = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
	if (a->wc_flags & ~(IBV_WC_STANDARD_FLAGS | timestamps))
		return refused(unsupported("ibv_create_cq_ex with wc_flags beyond IBV_WC_STANDARD_FLAGS and timestamps"));
	if (a->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS || (a->comp_mask && a->flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED))
		return refused(unsupported("ibv_create_cq_ex with a parent domain or IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN"));
	struct ibv_cq_ex *cq = (struct ibv_cq_ex *)create_cq(context, a->cqe, a->cq_context, a->channel, a->comp_vector, a->wc_flags & timestamps);
	if (cq)
		init_poll_ops(cq);
	return cq;
}

int ibv_resize_cq(struct ibv_cq *cq, int entries) {
	struct created_cq resized;
	int error = call_resize_cq((struct created_cq){cq->handle, entries}, &resized);
	if (!error)
		cq->cqe = resized.entries;
	return error;
}

int ibv_destroy_cq(struct ibv_cq *cq) {
	struct closed events;
	int error = destroy(cq->context, cq->handle, &events);
	if (error)
		return error;
	await_acks(&cq->mutex, &cq->cond, &cq->comp_events_completed, events.completion_events);
	await_acks(&cq->mutex, &cq->cond, &cq->async_events_completed, events.async_events);
	open_queues--;
	free(cq);
	return 0;
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only) {
	return call_notify((struct arm_cq){.cq = cq->handle, .solicited_only = solicited_only != 0});
}

static int64_t nanoseconds(void) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

// back_off follows an empty poll. A thread that does nothing but poll would keep the emulator
// from a core, so once it has been round all queues it naps until there is news. One that
// works between its polls is left alone.
static void back_off(struct board *b, uint32_t news) {
	enum { SPARE_POLLS = 32, WORK_NS = 2000, NAP_NS = 200000 };
	static _Thread_local struct {
		int64_t last;
		uint32_t news, polls, thread;
	} spin;
	if (!spin.thread)
		spin.thread = syscall(SYS_gettid);
	_Atomic uint32_t *poller = &b->pollers[spin.thread % (sizeof b->pollers / sizeof *b->pollers)];
	if (*poller != spin.thread)
		*poller = spin.thread;
	if (news != spin.news || nanoseconds() - spin.last > WORK_NS)
		spin.polls = 0;
	if (++spin.polls > open_queues + SPARE_POLLS) {
		int saved = errno;
		b->asleep = 1;
		syscall(SYS_futex, &b->news, FUTEX_WAIT, news, &(struct timespec){.tv_nsec = NAP_NS});
		errno = saved;
		spin.polls = 0;
		spin.thread = 0; // a fork may have changed it
	}
	spin.news = news;
	spin.last = nanoseconds();
}

static void get_completion(struct cq *cq, struct ibv_wc *wc) {
	struct wc c;
	get(&c, sizeof c);
	*wc = (struct ibv_wc){
		.wr_id = c.id, .status = c.status, .opcode = c.opcode, .wc_flags = c.flags, .byte_len = c.byte_len,
		.imm_data = c.flags & IBV_WC_WITH_INV ? c.imm : htobe32(c.imm), .qp_num = c.qp_num, .src_qp = c.src_qp, .slid = c.slid, .sl = c.sl,
	};
	if (c.timestamp)
		cq->timestamp = c.timestamp;
}

int poll_cq(struct ibv_cq *base, int most, struct ibv_wc *wc) {
	struct cq *cq = (struct cq *)base;
	struct board *b = page;
	uint32_t news = b ? b->news : 0;
	if (b && b->completions[base->handle % BOARD_QUEUES] == cq->drained_at) {
		back_off(b, news);
		return 0;
	}
	int count = 0;
	for (bool more = true; more && count < most;) {
		struct polled polled;
		begin_poll((struct poll_cq){.cq = base->handle, .most = most - count < MOST_POLLED ? most - count : MOST_POLLED});
		int error = call(&polled, sizeof polled);
		cq->drained_at = polled.drained ? polled.count : NOT_DRAINED;
		more = !polled.drained;
		for (uint64_t i = 0; i < polled.completions_count; i++)
			get_completion(cq, &wc[count++]);
		if (end(error))
			return count ? count : -error;
	}
	return count;
}

void init_cq_ops(struct verbs_context *verbs) {
	verbs->create_cq_ex = create_cq_ex;
	verbs->context.ops.poll_cq = poll_cq;
	verbs->context.ops.req_notify_cq = req_notify_cq;
}
