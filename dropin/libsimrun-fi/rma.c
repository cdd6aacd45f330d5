// Reads, writes and atomics, on which Open MPI 5 builds its windows. They go as messages, which
// the target serves whenever it is in MPI, as a provider with manual progress may.
#include "provider.h"

enum action { READ, WRITE, ATOMIC };

struct rma_request {
	uint16_t action, op;
	uint32_t queued; // a compare-and-swap that is answered only once it succeeds
	uint64_t serial, address, size, operand, compare;
};

static void send_own(struct transfer *t, int64_t to, uint64_t tag, const void *buffer, size_t size) {
	simrun_send(t, (struct outgoing){.to = to, .tag = tag, .immediate = simrun_setup()->rank}, buffer, size);
}

static void receive_own(struct transfer *t, int64_t from, uint64_t tag, void *buffer, size_t room) {
	simrun_receive(t, (struct pattern){.from = from, .tag = tag, .mask = UINT64_MAX, .sender = ANY_RANK}, buffer, room, from == ANY_RANK);
}

static void discard(struct transfer *t) { free(t); }

static void acknowledge(struct transfer *t) {
	send_own(NULL, t->message.from, t->message.tag - TAG_RMA_DATA + TAG_RMA_REPLY, NULL, 0);
	free(t);
}

static uint64_t load(const void *place, size_t size) { return size == sizeof(uint32_t) ? *(const uint32_t *)place : *(const uint64_t *)place; }

// apply needs no atomic instruction: only this thread acts on the rank's memory for others.
static void apply(const struct rma_request *r, int64_t origin) {
	void *place = (void *)(uintptr_t)r->address;
	send_own(NULL, origin, TAG_RMA_REPLY | r->serial, place, r->size);
	uint64_t old = load(place, r->size), new = r->op == FI_SUM ? old + r->operand : r->operand;
	if (r->op == FI_ATOMIC_READ || (r->op == FI_CSWAP && old != r->compare))
		return;
	if (r->size == sizeof(uint32_t))
		*(uint32_t *)place = (uint32_t)new;
	else
		*(uint64_t *)place = new;
}

// Open MPI takes a lock by trying again and again. With nothing to disturb their rhythm, other
// ranks can hold it at every try, for ever. So a rank that has often failed joins a queue.
static struct waiter {
	struct rma_request request;
	int64_t origin;
	struct waiter *next;
} *waiters;

static bool is_starving(const struct rma_request *r, int64_t target) {
	enum { TRIES = 16 };
	const uint64_t exclusive_lock = UINT64_C(1) << 63;
	static struct { int64_t target; uint64_t address, tries; } last;
	bool locks = r->action == ATOMIC && r->op == FI_CSWAP && r->compare == 0 && r->operand == exclusive_lock;
	last.tries = locks && last.target == target && last.address == r->address ? last.tries + 1 : 0;
	last.target = target;
	last.address = locks ? r->address : 0;
	return last.tries >= TRIES;
}

static void join_waiters(const struct rma_request *r, int64_t origin) {
	struct waiter **end = &waiters;
	while (*end)
		end = &(*end)->next;
	*end = NEW(struct waiter, .request = *r, .origin = origin);
}

static void admit_waiters(void) {
	for (struct waiter **link = &waiters, *w; (w = *link);) {
		if (load((void *)(uintptr_t)w->request.address, w->request.size) != w->request.compare) {
			link = &w->next;
			continue;
		}
		apply(&w->request, w->origin);
		*link = w->next;
		free(w);
	}
}

static void await_request(struct transfer *t) {
	static struct rma_request request;
	receive_own(t, ANY_RANK, TAG_RMA_REQUEST, &request, sizeof request);
}

static void serve(struct transfer *t) {
	const struct rma_request *r = t->buffer;
	int64_t origin = t->message.from;
	if (r->action == READ)
		send_own(NEW(struct transfer, .done = discard), origin, TAG_RMA_REPLY | r->serial, (void *)(uintptr_t)r->address, r->size);
	else if (r->action == WRITE)
		receive_own(NEW(struct transfer, .done = acknowledge), origin, TAG_RMA_DATA | r->serial, (void *)(uintptr_t)r->address, r->size);
	else if (r->queued)
		join_waiters(r, origin);
	else
		apply(r, origin);
	admit_waiters();
	await_request(t);
}

void serve_rma(void) {
	static struct transfer standing;
	if (!standing.done) {
		standing.done = serve;
		await_request(&standing);
	}
}

// request asks the target for a reply of at most room bytes, which completes the operation.
static ssize_t request(struct fid_ep *ep, fi_addr_t target, struct rma_request r, const void *data, void *reply, size_t room, void *context) {
	static uint64_t serial;
	struct endpoint *e = endpoint_of(ep);
	int64_t rank = rank_at(e, target);
	uint64_t kind = (r.action == ATOMIC ? FI_ATOMIC : FI_RMA) | (room ? FI_READ : FI_WRITE);
	r.serial = serial++;
	r.queued = is_starving(&r, rank);
	receive_own(&new_operation(&e->out, kind, e->out.default_flags, context)->transfer, rank, TAG_RMA_REPLY | r.serial, reply, room);
	send_own(NULL, rank, TAG_RMA_REQUEST, &r, sizeof r);
	if (r.action == WRITE)
		send_own(NEW(struct transfer, .done = discard), rank, TAG_RMA_DATA | r.serial, data, r.size);
	return 0;
}

static ssize_t read_remote(struct fid_ep *ep, void *buffer, size_t size, void *desc, fi_addr_t target, uint64_t address, uint64_t key, void *context) {
	return request(ep, target, (struct rma_request){.action = READ, .address = address, .size = size}, NULL, buffer, size, context);
}

static ssize_t write_remote(struct fid_ep *ep, const void *buffer, size_t size, void *desc, fi_addr_t target, uint64_t address, uint64_t key, void *context) {
	return request(ep, target, (struct rma_request){.action = WRITE, .address = address, .size = size}, buffer, NULL, 0, context);
}

struct fi_ops_rma rma_ops = {.size = sizeof rma_ops, .read = read_remote, .write = write_remote};

int query_atomic(struct fid_domain *domain, enum fi_datatype type, enum fi_op op, struct fi_atomic_attr *attr, uint64_t flags) {
	*attr = (struct fi_atomic_attr){.count = 1, .size = type == FI_INT32 || type == FI_UINT32 ? 4 : type == FI_INT64 || type == FI_UINT64 ? 8 : 0};
	return attr->size && (op == FI_SUM || op == FI_ATOMIC_READ || op == FI_ATOMIC_WRITE || op == FI_CSWAP) ? 0 : -FI_EOPNOTSUPP;
}

static ssize_t compare_atomic(struct fid_ep *ep, const void *operand, size_t count, void *desc, const void *compare, void *compare_desc, void *result,
			      void *result_desc, fi_addr_t target, uint64_t address, uint64_t key, enum fi_datatype type, enum fi_op op, void *context) {
	struct fi_atomic_attr attr;
	if (query_atomic(NULL, type, op, &attr, 0) || count != attr.count)
		return -FI_EOPNOTSUPP;
	struct rma_request r = {
		.action = ATOMIC, .op = op, .address = address, .size = attr.size,
		.operand = operand ? load(operand, attr.size) : 0, .compare = compare ? load(compare, attr.size) : 0,
	};
	return request(ep, target, r, NULL, result, result ? attr.size : 0, context);
}

static ssize_t fetch_atomic(struct fid_ep *ep, const void *operand, size_t count, void *desc, void *result, void *result_desc,
			    fi_addr_t target, uint64_t address, uint64_t key, enum fi_datatype type, enum fi_op op, void *context) {
	return compare_atomic(ep, operand, count, desc, NULL, NULL, result, result_desc, target, address, key, type, op, context);
}

static ssize_t plain_atomic(struct fid_ep *ep, const void *operand, size_t count, void *desc, fi_addr_t target, uint64_t address,
			    uint64_t key, enum fi_datatype type, enum fi_op op, void *context) {
	return fetch_atomic(ep, operand, count, desc, NULL, NULL, target, address, key, type, op, context);
}

struct fi_ops_atomic atomic_ops = {.size = sizeof atomic_ops, .write = plain_atomic, .readwrite = fetch_atomic, .compwrite = compare_atomic};
