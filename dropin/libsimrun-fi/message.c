// Tagged and untagged messages, of one piece of memory each.
#include "provider.h"

static struct iovec only_piece(const struct iovec *pieces, size_t count) { return count ? *pieces : (struct iovec){0}; }

// With FI_INJECT the buffer is free at once.
static ssize_t send(struct fid_ep *ep, struct iovec piece, fi_addr_t to, uint64_t tag, uint64_t data, struct operation *o, uint64_t flags) {
	struct outgoing message = {.to = rank_at(endpoint_of(ep), to), .tag = tag, .immediate = flags & FI_REMOTE_CQ_DATA ? data : (uint64_t)simrun_setup()->rank};
	if (flags & FI_INJECT && piece.iov_len > INLINE_LIMIT) {
		free(o);
		return -FI_EMSGSIZE;
	}
	simrun_send(o ? &o->transfer : NULL, message, piece.iov_base, piece.iov_len);
	return 0;
}

static ssize_t send_tagged_message(struct fid_ep *ep, const struct fi_msg_tagged *m, uint64_t flags) {
	if (m->iov_count > 1 || m->tag & OWN_TAG)
		return -FI_EINVAL;
	struct operation *o = new_operation(&endpoint_of(ep)->out, FI_TAGGED | FI_SEND, flags, m->context);
	return send(ep, only_piece(m->msg_iov, m->iov_count), m->addr, m->tag, m->data, o, flags);
}

static ssize_t send_tagged_data(struct fid_ep *ep, const void *buffer, size_t size, void *desc, uint64_t data, fi_addr_t to, uint64_t tag, void *context) {
	struct fi_msg_tagged m = {.msg_iov = &(struct iovec){(void *)buffer, size}, .iov_count = 1, .addr = to, .tag = tag, .context = context, .data = data};
	return send_tagged_message(ep, &m, endpoint_of(ep)->out.default_flags | FI_REMOTE_CQ_DATA);
}

static ssize_t send_tagged(struct fid_ep *ep, const void *buffer, size_t size, void *desc, fi_addr_t to, uint64_t tag, void *context) {
	return send_tagged_data(ep, buffer, size, desc, simrun_setup()->rank, to, tag, context);
}

static ssize_t inject_tagged_data(struct fid_ep *ep, const void *buffer, size_t size, uint64_t data, fi_addr_t to, uint64_t tag) {
	return tag & OWN_TAG ? -FI_EINVAL : send(ep, (struct iovec){(void *)buffer, size}, to, tag, data, NULL, FI_INJECT | FI_REMOTE_CQ_DATA);
}

static ssize_t inject_tagged(struct fid_ep *ep, const void *buffer, size_t size, fi_addr_t to, uint64_t tag) {
	return inject_tagged_data(ep, buffer, size, simrun_setup()->rank, to, tag);
}

static void describe(struct operation *o, const struct envelope *message) {
	o->entry.flags |= FI_REMOTE_CQ_DATA;
	o->entry.len = message->size;
	o->entry.data = message->immediate;
	o->entry.tag = message->tag;
}

static void unlist(struct operation *o) {
	if (o->link && (*o->link = o->next))
		o->next->link = o->link;
	o->link = NULL;
}

static void received(struct transfer *t) {
	struct operation *o = (struct operation *)t;
	unlist(o);
	describe(o, &t->message);
	if (o->entry.len > t->room) {
		o->error = FI_ETRUNC;
		o->excess = o->entry.len - t->room;
		o->entry.len = t->room;
	}
	report(o);
}

// A message that is claimed waits in the caller's context, whose words are the provider's.
static struct claim **claim_in(void *context) { return (struct claim **)((struct fi_context *)context)->internal; }

static void peek(struct operation *o, struct pattern pattern, uint64_t flags) {
	struct envelope message;
	if (!simrun_probe(pattern, &message)) {
		o->error = FI_ENOMSG;
	} else {
		describe(o, &message);
		if (flags & FI_CLAIM)
			*claim_in(o->entry.op_context) = simrun_claim(&message);
	}
	report(o);
}

static ssize_t receive_tagged_message(struct fid_ep *ep, const struct fi_msg_tagged *m, uint64_t flags) {
	if (m->iov_count > 1 || flags & FI_DISCARD)
		return -FI_EINVAL;
	struct endpoint *e = endpoint_of(ep);
	struct iovec piece = only_piece(m->msg_iov, m->iov_count);
	struct operation *o = new_operation(&e->in, FI_TAGGED | FI_RECV, flags | FI_COMPLETION, m->context);
	o->transfer.done = received;
	if ((flags & (FI_PEEK | FI_CLAIM)) == FI_CLAIM) {
		simrun_receive_claimed(&o->transfer, *claim_in(m->context), piece.iov_base, piece.iov_len);
		return 0;
	}
	struct pattern pattern = {.from = rank_at(e, m->addr), .tag = m->tag & ~OWN_TAG, .mask = ~m->ignore | OWN_TAG, .sender = ANY_RANK};
	if (flags & FI_PEEK) {
		peek(o, pattern, flags);
		return 0;
	}
	if ((o->next = e->posted))
		o->next->link = &o->next;
	e->posted = o;
	o->link = &e->posted;
	simrun_receive(&o->transfer, pattern, piece.iov_base, piece.iov_len, false);
	return 0;
}

static ssize_t receive_tagged(struct fid_ep *ep, void *buffer, size_t room, void *desc, fi_addr_t from, uint64_t tag, uint64_t ignore, void *context) {
	struct fi_msg_tagged m = {.msg_iov = &(struct iovec){buffer, room}, .iov_count = 1, .addr = from, .tag = tag, .ignore = ignore, .context = context};
	return receive_tagged_message(ep, &m, endpoint_of(ep)->in.default_flags);
}

ssize_t cancel_receive(fid_t fid, void *context) {
	for (struct operation *o = ((struct endpoint *)fid)->posted; o; o = o->next) {
		if (o->entry.op_context == context && simrun_cancel(&o->transfer)) {
			unlist(o);
			o->error = FI_ECANCELED;
			report(o);
			break;
		}
	}
	return 0; // one that has matched completes as usual
}

struct fi_ops_tagged tagged_ops = {
	.size = sizeof tagged_ops, .recv = receive_tagged, .recvmsg = receive_tagged_message, .send = send_tagged, .sendmsg = send_tagged_message,
	.inject = inject_tagged, .senddata = send_tagged_data, .injectdata = inject_tagged_data,
};

// A recv_buffer is a buffer for untagged messages, or what is left of it.
struct recv_buffer {
	struct transfer transfer;
	struct endpoint *endpoint;
	char *free, *end;
	bool multiple;
	void *context;
	struct recv_buffer *next;
};

static void await_untagged(struct recv_buffer *l) {
	struct pattern any = {.from = ANY_RANK, .tag = TAG_UNTAGGED, .mask = UINT64_MAX, .sender = ANY_RANK};
	simrun_receive(&l->transfer, any, l->free, l->end - l->free, true);
}

static void untagged_arrived(struct transfer *t) {
	struct recv_buffer *l = (struct recv_buffer *)t;
	struct endpoint *e = l->endpoint;
	struct operation *o = new_operation(&e->in, FI_MSG | FI_RECV, FI_COMPLETION, l->context);
	o->transfer = *t;
	o->entry.buf = l->free;
	l->free += padded(t->message.size);
	if (!l->multiple || l->free >= l->end || (size_t)(l->end - l->free) < e->min_multi_recv) {
		o->entry.flags |= l->multiple ? FI_MULTI_RECV : 0;
		e->recv_buffers = l->next;
		free(l);
	}
	received(&o->transfer);
	if (e->recv_buffers)
		await_untagged(e->recv_buffers);
}

static ssize_t receive_message(struct fid_ep *ep, const struct fi_msg *m, uint64_t flags) {
	if (m->iov_count != 1 || m->addr != FI_ADDR_UNSPEC)
		return -FI_EINVAL;
	struct recv_buffer **last = &endpoint_of(ep)->recv_buffers;
	while (*last)
		last = &(*last)->next;
	char *start = m->msg_iov->iov_base;
	*last = NEW(struct recv_buffer, .transfer.done = untagged_arrived, .endpoint = endpoint_of(ep), .free = start, .end = start + m->msg_iov->iov_len,
		    .multiple = flags & FI_MULTI_RECV, .context = m->context);
	if (*last == endpoint_of(ep)->recv_buffers)
		await_untagged(*last);
	return 0;
}

static ssize_t send_untagged(struct fid_ep *ep, const void *buffer, size_t size, void *desc, fi_addr_t to, void *context) {
	struct direction *out = &endpoint_of(ep)->out;
	return send(ep, (struct iovec){(void *)buffer, size}, to, TAG_UNTAGGED, 0, new_operation(out, FI_MSG | FI_SEND, out->default_flags, context), 0);
}

static ssize_t inject_untagged(struct fid_ep *ep, const void *buffer, size_t size, fi_addr_t to) {
	return send(ep, (struct iovec){(void *)buffer, size}, to, TAG_UNTAGGED, 0, NULL, FI_INJECT);
}

struct fi_ops_msg message_ops = {.size = sizeof message_ops, .recvmsg = receive_message, .send = send_untagged, .inject = inject_untagged};

void drop_receives(struct endpoint *e) {
	for (struct operation *o = e->posted; o; o = o->next)
		simrun_cancel(&o->transfer);
	if (e->recv_buffers)
		simrun_cancel(&e->recv_buffers->transfer);
}
