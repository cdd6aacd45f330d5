// What the provider offers, and its fabric and domain.
#include "provider.h"

#include <rdma/providers/fi_prov.h>

#define NAME "simrun"

static int close_plain(struct fid *fid) {
	free(fid);
	return 0;
}

static int bind_plain(struct fid *fid, struct fid *to, uint64_t flags) { return -FI_ENOSYS; }

static int control_plain(struct fid *fid, int command, void *argument) { return command == FI_ENABLE ? 0 : -FI_ENOSYS; }

static int open_no_ops(struct fid *fid, const char *name, uint64_t flags, void **ops, void *context) { return -FI_ENOSYS; }

struct fi_ops plain_ops = {.size = sizeof plain_ops, .close = close_plain, .bind = bind_plain, .control = control_plain, .ops_open = open_no_ops};

static int insert_addresses(struct fid_av *av, const void *names, size_t count, fi_addr_t *addresses, uint64_t flags, void *context) {
	struct address_vector *v = (struct address_vector *)av;
	int64_t *ranks = realloc(v->ranks, (v->count + count + 1) * sizeof *ranks);
	if (!ranks)
		return -FI_ENOMEM;
	v->ranks = ranks;
	memmove(ranks + v->count, names, count * sizeof *ranks);
	for (size_t i = 0; addresses && i < count; i++)
		addresses[i] = v->count + i;
	v->count += count;
	return (int)count;
}

static int remove_addresses(struct fid_av *av, fi_addr_t *addresses, size_t count, uint64_t flags) { return 0; }

static int look_up_address(struct fid_av *av, fi_addr_t address, void *name, size_t *size) {
	int64_t *rank = &((struct address_vector *)av)->ranks[address];
	memmove(name, rank, *size < sizeof *rank ? *size : sizeof *rank);
	*size = sizeof *rank;
	return 0;
}

static int open_addresses(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **av, void *context) {
	static struct fi_ops_av ops = {.size = sizeof ops, .insert = insert_addresses, .remove = remove_addresses, .lookup = look_up_address};
	if (attr->name)
		return -FI_ENOSYS; // one that processes share
	*av = &NEW(struct address_vector, .base = {{FI_CLASS_AV, context, &plain_ops}, &ops})->base;
	return 0;
}

// MPICH opens a counter for RMA, and has none to count: it is offered no RMA, and sends messages instead.
static uint64_t read_counter(struct fid_cntr *counter) { return 0; }

static int open_counter(struct fid_domain *domain, struct fi_cntr_attr *attr, struct fid_cntr **counter, void *context) {
	static struct fi_ops_cntr ops = {.size = sizeof ops, .read = read_counter, .readerr = read_counter};
	*counter = NEW(struct fid_cntr, {FI_CLASS_CNTR, context, &plain_ops}, &ops);
	return 0;
}

// A target reaches its own memory by address, so a region needs no key.
static int register_memory(struct fid *domain, const struct fi_mr_attr *attr, uint64_t flags, struct fid_mr **region) {
	*region = NEW(struct fid_mr, .fid = {FI_CLASS_MR, attr->context, &plain_ops}, .key = attr->requested_key);
	return 0;
}

static int register_buffer(struct fid *domain, const void *buffer, size_t size, uint64_t access, uint64_t offset, uint64_t key,
			   uint64_t flags, struct fid_mr **region, void *context) {
	return register_memory(domain, &(struct fi_mr_attr){.requested_key = key, .context = context}, flags, region);
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain, void *context) {
	static struct fi_ops_domain ops = {
		.size = sizeof ops, .av_open = open_addresses, .cq_open = open_queue, .endpoint = open_endpoint,
		.cntr_open = open_counter, .query_atomic = query_atomic,
	};
	static struct fi_ops_mr memory_ops = {.size = sizeof memory_ops, .reg = register_buffer, .regattr = register_memory};
	*domain = NEW(struct fid_domain, {FI_CLASS_DOMAIN, context, &plain_ops}, &ops, &memory_ops);
	return 0;
}

static int open_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context) {
	static struct fi_ops_fabric ops = {.size = sizeof ops, .domain = open_domain};
	*fabric = NEW(struct fid_fabric, .fid = {FI_CLASS_FABRIC, context, &plain_ops}, .ops = &ops);
	return 0;
}

// PART makes a part of an fi_info, with room for the fields of a newer libfabric.
#define PART(type, ...) ({ \
	type *part = simrun_allocate(sizeof *part + 256); \
	*part = (type){__VA_ARGS__}; \
	part; \
})
// HINT is a field of the hints, or else a value of ours.
#define HINT(part, field, ours) (hints && hints->part && hints->part->field ? hints->part->field : (ours))

static const uint64_t message_caps = FI_MSG | FI_TAGGED | FI_SEND | FI_RECV | FI_DIRECTED_RECV | FI_MULTI_RECV | FI_LOCAL_COMM | FI_REMOTE_COMM;
static const uint64_t rma_caps = FI_RMA | FI_ATOMIC | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;

static int get_info(uint32_t version, const char *node, const char *service, uint64_t flags, const struct fi_info *hints, struct fi_info **info) {
	// Given any other type of endpoint, libfabric would stack one of its own providers on ours.
	const struct setup *setup = simrun_setup();
	if (!setup || HINT(ep_attr, type, FI_EP_RDM) != FI_EP_RDM || (hints && hints->caps & ~(message_caps | rma_caps | FI_REMOTE_CQ_DATA)))
		return -FI_ENODATA;
	bool rma = hints && hints->caps & (FI_RMA | FI_ATOMIC);
	uint64_t caps = message_caps | (rma ? rma_caps : 0);
	size_t inject_size = setup->eager_limit > 256 ? setup->eager_limit : 256, many = 1 << 20;
	*info = PART(struct fi_info, .caps = caps,
		.tx_attr = PART(struct fi_tx_attr, .caps = caps, .op_flags = HINT(tx_attr, op_flags, 0), .msg_order = FI_ORDER_SAS,
				.inject_size = inject_size, .size = many, .iov_limit = 1, .rma_iov_limit = 1),
		.rx_attr = PART(struct fi_rx_attr, .caps = caps, .op_flags = HINT(rx_attr, op_flags, 0), .msg_order = FI_ORDER_SAS, .size = many, .iov_limit = 1),
		.ep_attr = PART(struct fi_ep_attr, .type = FI_EP_RDM, .max_msg_size = (size_t)1 << 36, .mem_tag_format = ~OWN_TAG, .tx_ctx_cnt = 1, .rx_ctx_cnt = 1),
		.domain_attr = PART(struct fi_domain_attr, .name = strdup(NAME), .threading = HINT(domain_attr, threading, FI_THREAD_DOMAIN),
				    .control_progress = FI_PROGRESS_MANUAL, .data_progress = FI_PROGRESS_MANUAL, .resource_mgmt = FI_RM_ENABLED,
				    .av_type = HINT(domain_attr, av_type, FI_AV_TABLE), .mr_mode = rma ? FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY : 0,
				    .mr_key_size = 8, .cq_data_size = 8, .cq_cnt = many, .ep_cnt = many, .tx_ctx_cnt = 1, .rx_ctx_cnt = 1,
				    .max_ep_tx_ctx = 1, .max_ep_rx_ctx = 1, .cntr_cnt = many, .mr_iov_limit = 1, .mr_cnt = many,
				    .caps = FI_LOCAL_COMM | FI_REMOTE_COMM),
		.fabric_attr = PART(struct fi_fabric_attr, .name = strdup(NAME)));
	return 0;
}

// libfabric passes over a provider that claims an older interface than its caller asks for.
struct fi_provider *fi_prov_ini(void) {
	static struct fi_provider provider = {.version = FI_VERSION(1, 0), .fi_version = FI_VERSION(2, 99), .name = NAME, .getinfo = get_info, .fabric = open_fabric};
	return &provider;
}
