// ibv_start_poll and its kin, on top of ibv_poll_cq.
#include <time.h>

#include "objects.h"

static int next_poll(struct ibv_cq_ex *ex) {
	struct cq *cq = (struct cq *)ex;
	int polled = poll_cq(&cq->base, 1, &cq->current);
	if (polled <= 0)
		return polled ? -polled : ENOENT;
	ex->wr_id = cq->current.wr_id;
	ex->status = cq->current.status;
	return 0;
}

static void end_poll(struct ibv_cq_ex *ex) { pthread_mutex_unlock(&((struct cq *)ex)->polling); }

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr) {
	if (attr && attr->comp_mask)
		return EINVAL;
	pthread_mutex_lock(&((struct cq *)ex)->polling);
	int error = next_poll(ex);
	if (error)
		end_poll(ex);
	return error;
}

#define FIELDS(X) \
	X(enum ibv_wc_opcode, opcode) \
	X(uint32_t, vendor_err) \
	X(uint32_t, byte_len) \
	X(__be32, imm_data) \
	X(uint32_t, qp_num) \
	X(uint32_t, src_qp) \
	X(unsigned, wc_flags) \
	X(uint32_t, slid) \
	X(uint8_t, sl) \
	X(uint8_t, dlid_path_bits)

#define READER(type, field) \
	static type read_##field(struct ibv_cq_ex *ex) { return ((struct cq *)ex)->current.field; }
FIELDS(READER)

static uint64_t read_completion_ts(struct ibv_cq_ex *ex) { return ((struct cq *)ex)->timestamp; }

// The device's clock counts nanoseconds and may fall behind the wall clock, so this goes by the completion's age.
static uint64_t read_completion_wallclock_ns(struct ibv_cq_ex *ex) {
	struct timespec wall;
	struct ticks now;
	clock_gettime(CLOCK_REALTIME, &wall);
	call_clock((struct object){context_of(ex->context)->handle}, &now);
	uint64_t then = wall.tv_sec * UINT64_C(1000000000) + wall.tv_nsec - (now.ticks - read_completion_ts(ex));
	uint64_t *last = &((struct cq *)ex)->wallclock;
	return *last = then > *last ? then : *last; // the time that the call takes must not reorder them
}

void init_poll_ops(struct ibv_cq_ex *ex) {
	ex->start_poll = start_poll;
	ex->next_poll = next_poll;
	ex->end_poll = end_poll;
	ex->read_completion_ts = read_completion_ts;
	ex->read_completion_wallclock_ns = read_completion_wallclock_ns;
#define OFFER(type, field) ex->read_##field = read_##field;
	FIELDS(OFFER)
}
