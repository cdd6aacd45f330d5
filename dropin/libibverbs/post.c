// Posting. A list goes in as few packets as it fits in, and each reply says how many were taken.
#include <endian.h>

#include "objects.h"

enum { SEND_WORDS = 10, RECEIVE_WORDS = 2, SPAN_WORDS = 3 };

static void put_spans(const struct ibv_sge *spans, int count) {
	put(count);
	for (int i = 0; i < count; i++) {
		put(spans[i].addr);
		put(spans[i].length);
		put(spans[i].lkey);
	}
}

static bool spans_fit(int count, size_t besides) { return count >= 0 && besides + (uint64_t)count * SPAN_WORDS <= room(); }

static uint64_t length_of(const struct ibv_send_wr *wr) {
	uint64_t length = 0;
	for (int i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	return length;
}

static void put_inline(const struct ibv_send_wr *wr) {
	char *at = put_room(length_of(wr));
	for (int i = 0; i < wr->num_sge; i++)
		if (wr->sg_list[i].length)
			at = mempcpy(at, (void *)(uintptr_t)wr->sg_list[i].addr, wr->sg_list[i].length);
}

static void put_target(const struct ibv_qp *qp, const struct ibv_send_wr *wr) {
	bool atomic = wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP || wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
	bool datagram = qp->qp_type == IBV_QPT_UD, addressed = wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_IMM;
	put(datagram && addressed && wr->wr.ud.ah ? wr->wr.ud.ah->handle : 0);
	put(datagram ? wr->wr.ud.remote_qpn : atomic ? wr->wr.atomic.remote_addr : wr->wr.rdma.remote_addr);
	put(datagram ? wr->wr.ud.remote_qkey : atomic ? wr->wr.atomic.rkey : wr->wr.rdma.rkey);
	put(atomic ? wr->wr.atomic.compare_add : 0);
	put(atomic ? wr->wr.atomic.swap : 0);
}

static bool is_offload(const struct ibv_send_wr *wr) { return wr->opcode >= IBV_WR_LOCAL_INV && wr->opcode <= IBV_WR_TSO; }

// put_send reports whether the request could be added to the packet.
static bool put_send(const struct ibv_qp *qp, const struct ibv_send_wr *wr) {
	bool is_inline = wr->send_flags & IBV_SEND_INLINE;
	if (is_offload(wr) || !(is_inline ? spans_fit(0, SEND_WORDS) && (length_of(wr) + 7) / 8 <= room() - SEND_WORDS
					  : spans_fit(wr->num_sge, SEND_WORDS)))
		return false;
	put(wr->wr_id);
	put(wr->opcode);
	put(wr->send_flags);
	put(be32toh(wr->imm_data));
	put_target(qp, wr);
	if (is_inline)
		put_inline(wr);
	else
		put_spans(wr->sg_list, wr->num_sge);
	return true;
}

int post_sends(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad, bool whole) {
	int error = 0;
	while (wr && !error) {
		if (is_offload(wr)) {
			error = unsupported("ibv_post_send with an invalidation, a memory window or TSO");
			break;
		}
		begin(OP_POST_SEND);
		put(qp->handle);
		put(whole);
		struct ibv_send_wr *next = wr;
		while (next && put_send(qp, next))
			next = next->next;
		if (next == wr) {
			error = end(EINVAL);
			break;
		}
		error = call();
		for (uint64_t taken = get(); taken > 0; taken--)
			wr = wr->next;
		end(error);
	}
	if (error && bad)
		*bad = wr;
	return error;
}

static int post_receives(uint32_t handle, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
	int error = 0;
	while (wr && !error) {
		begin(OP_POST_RECV);
		put(handle);
		struct ibv_recv_wr *next = wr;
		for (; next && spans_fit(next->num_sge, RECEIVE_WORDS); next = next->next) {
			put(next->wr_id);
			put_spans(next->sg_list, next->num_sge);
		}
		if (next == wr) {
			error = end(EINVAL);
			break;
		}
		error = call();
		for (uint64_t taken = get(); taken > 0; taken--)
			wr = wr->next;
		end(error);
	}
	if (error && bad)
		*bad = wr;
	return error;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad) { return post_sends(qp, wr, bad, false); }

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) { return post_receives(qp->handle, wr, bad); }

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) { return post_receives(srq->handle, wr, bad); }

void offer_posts(struct verbs_context *verbs) {
	verbs->context.ops.post_send = post_send;
	verbs->context.ops.post_recv = post_recv;
	verbs->context.ops.post_srq_recv = post_srq_recv;
}
