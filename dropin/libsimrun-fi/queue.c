// Completion queues.
#include "provider.h"

static void report_transfer(struct transfer *t) { report((struct operation *)t); }

struct operation *new_operation(const struct direction *d, uint64_t kind, uint64_t flags, void *context) {
	return NEW(struct operation, .transfer.done = report_transfer, .queue = !d->selective || flags & FI_COMPLETION ? d->queue : NULL,
		   .entry = {.op_context = context, .flags = kind});
}

void report(struct operation *o) {
	if (!o->queue) {
		free(o);
		return;
	}
	o->next = NULL;
	*o->queue->end = o;
	o->queue->end = &o->next;
}

static void pop(struct queue *q) {
	struct operation *o = q->first;
	if (!(q->first = o->next))
		q->end = &q->first;
	// A probe that has missed is no sign of life.
	if (o->error != FI_ENOMSG)
		simrun_reset_idle();
	free(o);
}

// Each format of an entry is the start of the next.
static ssize_t read_queue(struct fid_cq *cq, void *entries, size_t most) {
	struct queue *q = (struct queue *)cq;
	if (!q->first)
		simrun_progress();
	size_t count = 0;
	for (; count < most && q->first && !q->first->error; count++) {
		memmove((char *)entries + count * q->entry_size, &q->first->entry, q->entry_size);
		pop(q);
	}
	return count ? (ssize_t)count : q->first && q->first->error ? -FI_EAVAIL : -FI_EAGAIN;
}

static ssize_t read_error(struct fid_cq *cq, struct fi_cq_err_entry *entry, uint64_t flags) {
	struct queue *q = (struct queue *)cq;
	struct operation *o = q->first;
	if (!o || !o->error)
		return -FI_EAGAIN;
	memmove(entry, &o->entry, sizeof o->entry);
	entry->olen = o->excess;
	entry->err = entry->prov_errno = o->error;
	entry->err_data_size = 0;
	pop(q);
	return 1;
}

static const char *describe_error(struct fid_cq *cq, int error, const void *data, char *text, size_t size) {
	return error == FI_ETRUNC ? "Truncation error" : strerror(error);
}

// A queue is never freed, as operations that are under way may still report to it.
static int close_queue(struct fid *fid) { return 0; }

int open_queue(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **cq, void *context) {
	static struct fi_ops fid_ops = {.size = sizeof fid_ops, .close = close_queue};
	static struct fi_ops_cq ops = {.size = sizeof ops, .read = read_queue, .readerr = read_error, .strerror = describe_error};
	static const size_t sizes[] = {
		[FI_CQ_FORMAT_UNSPEC] = sizeof(struct fi_cq_entry), [FI_CQ_FORMAT_CONTEXT] = sizeof(struct fi_cq_entry),
		[FI_CQ_FORMAT_MSG] = sizeof(struct fi_cq_msg_entry), [FI_CQ_FORMAT_DATA] = sizeof(struct fi_cq_data_entry),
		[FI_CQ_FORMAT_TAGGED] = sizeof(struct fi_cq_tagged_entry),
	};
	if (attr->format > FI_CQ_FORMAT_TAGGED)
		return -FI_ENOSYS;
	struct queue *q = NEW(struct queue, .base = {{FI_CLASS_CQ, context, &fid_ops}, &ops}, .entry_size = sizes[attr->format]);
	q->end = &q->first;
	*cq = &q->base;
	return 0;
}
