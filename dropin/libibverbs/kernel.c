// Conversions from the kernel's structures, in which librdmacm gets its answers.
#include <infiniband/sa.h>
#include <rdma/ib_user_sa.h>

#include "objects.h"

void ibv_copy_ah_attr_from_kern(struct ibv_ah_attr *to, struct ib_uverbs_ah_attr *from) {
	*to = (struct ibv_ah_attr){
		.grh = {
			.flow_label = from->grh.flow_label, .sgid_index = from->grh.sgid_index,
			.hop_limit = from->grh.hop_limit, .traffic_class = from->grh.traffic_class,
		},
		.dlid = from->dlid, .sl = from->sl, .src_path_bits = from->src_path_bits, .static_rate = from->static_rate,
		.is_global = from->is_global, .port_num = from->port_num,
	};
	memcpy(to->grh.dgid.raw, from->grh.dgid, sizeof to->grh.dgid.raw);
}

// The state that the caller asked for stays. There are no alternate paths.
void ibv_copy_qp_attr_from_kern(struct ibv_qp_attr *to, struct ib_uverbs_qp_attr *from) {
	*to = (struct ibv_qp_attr){
		.qp_state = to->qp_state, .cur_qp_state = from->cur_qp_state, .path_mtu = from->path_mtu, .qkey = from->qkey,
		.rq_psn = from->rq_psn, .sq_psn = from->sq_psn, .dest_qp_num = from->dest_qp_num, .qp_access_flags = from->qp_access_flags,
		.pkey_index = from->pkey_index, .max_rd_atomic = from->max_rd_atomic, .max_dest_rd_atomic = from->max_dest_rd_atomic,
		.min_rnr_timer = from->min_rnr_timer, .port_num = from->port_num, .timeout = from->timeout,
		.retry_cnt = from->retry_cnt, .rnr_retry = from->rnr_retry,
	};
	ibv_copy_ah_attr_from_kern(&to->ah_attr, &from->ah_attr);
}

void ibv_copy_path_rec_from_kern(struct ibv_sa_path_rec *to, struct ib_user_path_rec *from) {
	*to = (struct ibv_sa_path_rec){
		.dlid = from->dlid, .slid = from->slid, .flow_label = from->flow_label, .hop_limit = from->hop_limit,
		.traffic_class = from->traffic_class, .reversible = from->reversible, .numb_path = from->numb_path, .pkey = from->pkey,
		.sl = from->sl, .mtu_selector = from->mtu_selector, .mtu = from->mtu, .rate_selector = from->rate_selector, .rate = from->rate,
		.packet_life_time_selector = from->packet_life_time_selector, .packet_life_time = from->packet_life_time,
	};
	memcpy(to->dgid.raw, from->dgid, sizeof to->dgid.raw);
	memcpy(to->sgid.raw, from->sgid, sizeof to->sgid.raw);
}
