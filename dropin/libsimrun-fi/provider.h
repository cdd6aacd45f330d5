// A libfabric provider over the rank's tagged endpoint: what Open MPI and MPICH use of reliable
// datagrams. All of a process's libfabric endpoints share that one, and its address is its rank.
#pragma once

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <stdlib.h>
#include <string.h>

#include "endpoint.h"

// The signatures are libfabric's, and most of their arguments mean nothing here.
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define NEW(type, ...) ({ \
	type *made = simrun_allocate(sizeof *made); \
	*made = (type){__VA_ARGS__}; \
	made; \
})

// Tags with the top bit are the provider's own. Those of RMA end in the number of the operation.
#define OWN_TAG (UINT64_C(1) << 63)
#define TAG_UNTAGGED (OWN_TAG | UINT64_C(0) << 60)
#define TAG_RMA_REQUEST (OWN_TAG | UINT64_C(1) << 60)
#define TAG_RMA_DATA (OWN_TAG | UINT64_C(2) << 60)
#define TAG_RMA_REPLY (OWN_TAG | UINT64_C(3) << 60)

// An operation is a transfer that ends as an entry of a completion queue, unless that is null.
struct operation {
	struct transfer transfer;
	struct queue *queue;
	struct fi_cq_tagged_entry entry;
	int error;
	size_t excess; // of a truncated message
	// An operation is in its endpoint's list of posted receives, and then in its queue.
	struct operation *next, **link;
};

struct queue {
	struct fid_cq base;
	size_t entry_size;
	struct operation *first, **end;
};

struct address_vector {
	struct fid_av base;
	int64_t *ranks;
	size_t count;
};

// A direction is the sending or the receiving half of an endpoint.
struct direction {
	struct queue *queue;
	bool selective;
	uint64_t default_flags;
};

struct endpoint {
	struct fid_ep base;
	uint64_t caps;
	struct address_vector *addresses;
	struct direction out, in;
	struct operation *posted;
	// The buffers for untagged messages, oldest first. The first takes them, one at a time.
	struct recv_buffer *recv_buffers;
	size_t min_multi_recv;
};

static inline struct endpoint *endpoint_of(struct fid_ep *ep) { return (struct endpoint *)ep; }

static inline int64_t rank_at(const struct endpoint *e, fi_addr_t address) {
	return address == FI_ADDR_UNSPEC ? ANY_RANK : e->addresses->ranks[address];
}

// plain_ops serves objects that need no more than to be freed.
extern struct fi_ops plain_ops;

// queue.c
int open_queue(struct fid_domain *, struct fi_cq_attr *, struct fid_cq **, void *context);
// new_operation's entry is reported unless the flags leave it out.
struct operation *new_operation(const struct direction *, uint64_t kind, uint64_t flags, void *context);
void report(struct operation *);

// endpoint.c
int open_endpoint(struct fid_domain *, struct fi_info *, struct fid_ep **, void *context);

// message.c
extern struct fi_ops_tagged tagged_ops;
extern struct fi_ops_msg message_ops;
ssize_t cancel_receive(fid_t, void *context);
void drop_receives(struct endpoint *);

// rma.c
extern struct fi_ops_rma rma_ops;
extern struct fi_ops_atomic atomic_ops;
int query_atomic(struct fid_domain *, enum fi_datatype, enum fi_op, struct fi_atomic_attr *, uint64_t flags);
void serve_rma(void);
