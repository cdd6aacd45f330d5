// Posting. A list goes in as few packets as it fits in, and each reply says how many were taken.
#include <endian.h>

#include "objects.h"

static void put_sges(const struct ibv_sge *sges, int count) {
	for (int i = 0; i < count; i++)
		put(&(struct sge){.addr = sges[i].addr, .length = sges[i].length, .lkey = sges[i].lkey}, sizeof(struct sge));
}

static bool sges_fit(int count, size_t besides) { return count >= 0 && besides + (uint64_t)count * sizeof(struct sge) <= room(); }

static uint64_t length_of(const struct ibv_send_wr *wr) {
	uint64_t length = 0;
	for (int i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	return length;
}

static void put_inline(const struct ibv_send_wr *wr) {
	char *at = put(NULL, length_of(wr));
	for (int i = 0; i < wr->num_sge; i++)
		if (wr->sg_list[i].length)
			at = mempcpy(at, (void *)(uintptr_t)wr->sg_list[i].addr, wr->sg_list[i].length);
}

static struct send_wr send_to_wire(const struct ibv_qp *qp, const struct ibv_send_wr *wr) {
	struct send_wr w = {.id = wr->wr_id, .opcode = wr->opcode, .flags = wr->send_flags, .imm = be32toh(wr->imm_data)};
	if (qp->qp_type == IBV_QPT_XRC_SEND)
		w.remote_srqn = wr->qp_type.xrc.remote_srqn;
	if (wr->opcode == IBV_WR_BIND_MW) {
		const struct ibv_mw_bind_info *info = &wr->bind_mw.bind_info;
		w.mw = wr->bind_mw.mw ? wr->bind_mw.mw->handle : 0;
		w.mr = info->mr ? info->mr->handle : 0;
		w.rkey = wr->bind_mw.rkey;
		w.bind = (struct bind){.addr = info->addr, .length = info->length, .access = info->mw_access_flags};
	} else if (wr->opcode == IBV_WR_LOCAL_INV || wr->opcode == IBV_WR_SEND_WITH_INV) {
		w.rkey = wr->invalidate_rkey;
	} else if (qp->qp_type == IBV_QPT_UD) {
		bool addressed = wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_IMM;
		w.ah = addressed && wr->wr.ud.ah ? wr->wr.ud.ah->handle : 0;
		w.remote_qpn = wr->wr.ud.remote_qpn;
		w.remote_qkey = wr->wr.ud.remote_qkey;
	} else if (wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP || wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		w.remote_addr = wr->wr.atomic.remote_addr;
		w.rkey = wr->wr.atomic.rkey;
		w.compare_add = wr->wr.atomic.compare_add;
		w.swap = wr->wr.atomic.swap;
	} else {
		w.remote_addr = wr->wr.rdma.remote_addr;
		w.rkey = wr->wr.rdma.rkey;
	}
	return w;
}

// put_send reports whether the request could be added to the packet.
static bool put_send(const struct ibv_qp *qp, const struct ibv_send_wr *wr) {
	bool has_data = wr->opcode != IBV_WR_BIND_MW && wr->opcode != IBV_WR_LOCAL_INV;
	bool is_inline = has_data && wr->send_flags & IBV_SEND_INLINE;
	struct send_wr w = send_to_wire(qp, wr);
	w.inline_count = is_inline ? length_of(wr) : 0;
	w.sges_count = has_data && !is_inline ? wr->num_sge : 0;
	if (!sges_fit(w.sges_count, sizeof w + padded(w.inline_count)))
		return false;
	put(&w, sizeof w);
	put_sges(wr->sg_list, w.sges_count);
	if (is_inline)
		put_inline(wr);
	return true;
}

// submit ends a request for a list that has so many entries, and says how many were taken.
static int submit(uint64_t count, struct posted *posted) {
	*posted = (struct posted){0};
	return end(count ? call(posted, sizeof *posted) : EINVAL);
}

int post_sends(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad, bool whole) {
	int error = 0;
	while (wr && !error) {
		struct send_list *list = begin_post_send((struct send_list){.qp = qp->handle, .whole = whole});
		for (struct ibv_send_wr *next = wr; next && put_send(qp, next); next = next->next)
			list->requests_count++;
		struct posted posted;
		error = submit(list->requests_count, &posted);
		for (; posted.taken-- > 0; wr = wr->next)
			if (wr->opcode == IBV_WR_BIND_MW && wr->bind_mw.mw) // only the key's last byte is the program's
				wr->bind_mw.mw->rkey = (wr->bind_mw.mw->rkey & ~0xffu) | (wr->bind_mw.rkey & 0xff);
	}
	if (error && bad)
		*bad = wr;
	return error;
}

static int post_receives(uint32_t handle, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
	int error = 0;
	while (wr && !error) {
		struct recv_list *list = begin_post_recv((struct recv_list){.queue = handle});
		for (struct ibv_recv_wr *next = wr; next && sges_fit(next->num_sge, sizeof(struct recv_wr)); next = next->next) {
			put(&(struct recv_wr){.id = next->wr_id, .sges_count = next->num_sge}, sizeof(struct recv_wr));
			put_sges(next->sg_list, next->num_sge);
			list->requests_count++;
		}
		struct posted posted;
		error = submit(list->requests_count, &posted);
		while (posted.taken-- > 0)
			wr = wr->next;
	}
	if (error && bad)
		*bad = wr;
	return error;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad) { return post_sends(qp, wr, bad, false); }

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) { return post_receives(qp->handle, wr, bad); }

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) { return post_receives(srq->handle, wr, bad); }

void init_post_ops(struct verbs_context *verbs) {
	verbs->context.ops.post_send = post_send;
	verbs->context.ops.post_recv = post_recv;
	verbs->context.ops.post_srq_recv = post_srq_recv;
}
