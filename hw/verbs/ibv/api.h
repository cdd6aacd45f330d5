// The calls of libibverbs, made through a table that dlsym fills: cgo cannot call a
// function pointer. Posting and polling are inline in verbs.h and need no entry.
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <infiniband/verbs.h>

#define CALLS(X) \
	X(struct ibv_device **, ibv_get_device_list, (n), int *n) \
	X(void, ibv_free_device_list, (l), struct ibv_device **l) \
	X(const char *, ibv_get_device_name, (d), struct ibv_device *d) \
	X(uint64_t, ibv_get_device_guid, (d), struct ibv_device *d) \
	X(struct ibv_context *, ibv_open_device, (d), struct ibv_device *d) \
	X(int, ibv_close_device, (c), struct ibv_context *c) \
	X(int, ibv_query_device, (c, a), struct ibv_context *c, struct ibv_device_attr *a) \
	X(int, ibv_query_port, (c, p, a), struct ibv_context *c, uint8_t p, struct ibv_port_attr *a) \
	X(int, _ibv_query_gid_ex, (c, p, i, e, f, n), struct ibv_context *c, uint32_t p, uint32_t i, struct ibv_gid_entry *e, uint32_t f, size_t n) \
	X(int, ibv_query_pkey, (c, p, i, k), struct ibv_context *c, uint8_t p, int i, uint16_t *k) \
	X(int, ibv_get_async_event, (c, e), struct ibv_context *c, struct ibv_async_event *e) \
	X(void, ibv_ack_async_event, (e), struct ibv_async_event *e) \
	X(struct ibv_pd *, ibv_alloc_pd, (c), struct ibv_context *c) \
	X(int, ibv_dealloc_pd, (p), struct ibv_pd *p) \
	X(struct ibv_mr *, ibv_reg_mr, (p, b, n, a), struct ibv_pd *p, uintptr_t b, size_t n, int a) \
	X(int, ibv_dereg_mr, (m), struct ibv_mr *m) \
	X(struct ibv_comp_channel *, ibv_create_comp_channel, (c), struct ibv_context *c) \
	X(int, ibv_destroy_comp_channel, (h), struct ibv_comp_channel *h) \
	X(struct ibv_cq *, ibv_create_cq, (c, n, u, h, v), struct ibv_context *c, int n, void *u, struct ibv_comp_channel *h, int v) \
	X(int, ibv_rereg_mr, (m, f, p, b, n, a), struct ibv_mr *m, int f, struct ibv_pd *p, uintptr_t b, size_t n, int a) \
	X(int, ibv_attach_mcast, (q, g, l), struct ibv_qp *q, const union ibv_gid *g, uint16_t l) \
	X(int, ibv_detach_mcast, (q, g, l), struct ibv_qp *q, const union ibv_gid *g, uint16_t l) \
	X(int, ibv_resize_cq, (q, n), struct ibv_cq *q, int n) \
	X(int, ibv_destroy_cq, (q), struct ibv_cq *q) \
	X(int, ibv_get_cq_event, (h, q, u), struct ibv_comp_channel *h, struct ibv_cq **q, void **u) \
	X(void, ibv_ack_cq_events, (q, n), struct ibv_cq *q, unsigned n) \
	X(struct ibv_srq *, ibv_create_srq, (p, a), struct ibv_pd *p, struct ibv_srq_init_attr *a) \
	X(int, ibv_modify_srq, (s, a, m), struct ibv_srq *s, struct ibv_srq_attr *a, int m) \
	X(int, ibv_query_srq, (s, a), struct ibv_srq *s, struct ibv_srq_attr *a) \
	X(int, ibv_destroy_srq, (s), struct ibv_srq *s) \
	X(struct ibv_qp *, ibv_create_qp, (p, a), struct ibv_pd *p, struct ibv_qp_init_attr *a) \
	X(int, ibv_modify_qp, (q, a, m), struct ibv_qp *q, struct ibv_qp_attr *a, int m) \
	X(int, ibv_query_qp, (q, a, m, i), struct ibv_qp *q, struct ibv_qp_attr *a, int m, struct ibv_qp_init_attr *i) \
	X(int, ibv_destroy_qp, (q), struct ibv_qp *q) \
	X(struct ibv_ah *, ibv_create_ah, (p, a), struct ibv_pd *p, struct ibv_ah_attr *a) \
	X(int, ibv_destroy_ah, (h), struct ibv_ah *h)

#define ENTRY(result, name, args, ...) result (*at_##name)(__VA_ARGS__);
struct api { CALLS(ENTRY) };

#define CALLER(result, name, args, ...) \
	static inline result call_##name(struct api *api, __VA_ARGS__) { return api->at_##name args; }
CALLS(CALLER)

// load_api fills api, or returns -1 with the loader's message in why. The message is
// copied here because it belongs to the thread, which a goroutine may leave.
static inline int load_api(struct api *api, char *why, size_t room) {
	void *library = dlopen("libibverbs.so.1", RTLD_NOW);
#define FIND(result, name, args, ...) && (api->at_##name = dlsym(library, #name))
	if (library CALLS(FIND))
		return 0;
	snprintf(why, room, "%s", dlerror());
	return -1;
}

// posted is the outcome of a post: an errno, and how many requests were taken before it.
struct posted { int error, taken; };

static inline struct posted post_send(struct ibv_qp *qp, struct ibv_send_wr *wrs, int n) {
	struct ibv_send_wr *bad = NULL;
	int error = ibv_post_send(qp, wrs, &bad);
	return (struct posted){error, !error ? n : bad ? bad - wrs : 0};
}

// post_recv posts to srq if qp is null.
static inline struct posted post_recv(struct ibv_qp *qp, struct ibv_srq *srq, struct ibv_recv_wr *wrs, int n) {
	struct ibv_recv_wr *bad = NULL;
	int error = qp ? ibv_post_recv(qp, wrs, &bad) : ibv_post_srq_recv(srq, wrs, &bad);
	return (struct posted){error, !error ? n : bad ? bad - wrs : 0};
}

// next_cq_event takes and acknowledges an event of a non-blocking channel, or returns null.
static inline struct ibv_cq *next_cq_event(struct api *api, struct ibv_comp_channel *channel) {
	struct ibv_cq *cq;
	void *user;
	if (api->at_ibv_get_cq_event(channel, &cq, &user))
		return NULL;
	api->at_ibv_ack_cq_events(cq, 1);
	return cq;
}
