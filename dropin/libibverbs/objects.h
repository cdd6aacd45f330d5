// What the library keeps beside the structures of verbs.h, and what its files share.
#pragma once

#include <errno.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "unsupported.h"

// verbs.h hides these functions behind macros.
#undef ibv_query_port
#undef ibv_reg_mr
#undef ibv_reg_mr_iova

struct context {
	uint32_t handle;
	struct verbs_context verbs;
};

static inline struct context *context_of(struct ibv_context *context) {
	return (struct context *)((char *)context - offsetof(struct context, verbs.context));
}

struct qp {
	union {
		struct ibv_qp base;
		struct ibv_qp_ex ex;
	};
	struct ibv_qp_cap cap;
	int signal_all;
	bool extended;
	// What the ibv_wr_* calls have built since ibv_wr_start, which takes the lock.
	pthread_mutex_t building;
	struct ibv_send_wr *first, *last;
	int build_error;
};

static inline void *refused(int error) {
	errno = error;
	return NULL;
}

// made returns a new object, or frees it if the call that was to create it failed.
static inline void *made(void *object, int error) {
	if (!error)
		return object;
	free(object);
	return refused(error);
}

// destroy closes an object in the emulator. events may be null.
int destroy(struct ibv_context *context, uint32_t handle, struct closed *events);
// destroy_and_free is all that an object without events needs. After an error it stays.
static inline int destroy_and_free(void *object, struct ibv_context *context, uint32_t handle) {
	int error = destroy(context, handle, NULL);
	if (!error)
		free(object);
	return error;
}

// await_acks blocks until as many events have been acknowledged as were taken.
void await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const uint32_t *acked, uint32_t taken);

// check_huge_pages fails as ConnectX's library does if a variable demands huge pages for a queue, and there are none.
int check_huge_pages(const char *variable);

uint32_t handle_of_channel(struct ibv_comp_channel *channel);
uint32_t handle_of_xrcd(struct ibv_xrcd *xrcd);
// new_qp allocates a pair that the emulator has yet to hear of.
struct qp *new_qp(struct ibv_qp base);
// open_xrc_qp makes a receiving XRC pair, or opens the one that has the number.
struct ibv_qp *open_xrc_qp(struct ibv_xrcd *xrcd, void *qp_context, bool create, uint32_t number);

struct ah_attr path_to_wire(const struct ibv_ah_attr *path);
struct ibv_ah_attr path_from_wire(const struct ah_attr *path);

// post_sends with whole set takes all the requests that fit in one packet, or none.
int post_sends(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad, bool whole);
int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *wc);

// Each of these fills in its share of the tables through which verbs.h makes inline calls.
void init_query_ops(struct verbs_context *verbs);
void init_cq_ops(struct verbs_context *verbs);
void init_qp_ops(struct verbs_context *verbs);
void init_memory_ops(struct verbs_context *verbs);
void init_srq_ops(struct verbs_context *verbs);
void init_xrc_ops(struct verbs_context *verbs);
void init_post_ops(struct verbs_context *verbs);
void init_unsupported_ops(struct verbs_context *verbs);
void init_wr_ops(struct qp *qp);
void init_poll_ops(struct ibv_cq_ex *cq);

struct cq {
	union {
		struct ibv_cq base;
		struct ibv_cq_ex ex;
	};
	// drained_at is the board's count when the queue was last seen empty, or NOT_DRAINED.
	_Atomic uint64_t drained_at;
	// The completion in hand between ibv_start_poll, which takes the lock, and ibv_end_poll.
	pthread_mutex_t polling;
	struct ibv_wc current;
	_Atomic uint64_t timestamp; // of the completion polled last
	uint64_t wallclock; // the last that was read
};

#define NOT_DRAINED UINT64_MAX
