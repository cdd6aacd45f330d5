// The inline calls of verbs.h that are not supported. An empty slot would fail as well,
// but with no warning. What would take one of the refused objects needs no entry.
#include "objects.h"

#define REFUSALS(NO_OBJECT, ERRNO) \
	NO_OBJECT(alloc_null_mr, alloc_null_mr) \
	NO_OBJECT(create_counters, create_counters) \
	NO_OBJECT(alloc_dm, alloc_dm) \
	NO_OBJECT(create_flow_action_esp, create_flow_action_esp) \
	NO_OBJECT(alloc_parent_domain, alloc_parent_domain) \
	NO_OBJECT(alloc_td, alloc_td) \
	NO_OBJECT(create_rwq_ind_table, create_rwq_ind_table) \
	NO_OBJECT(create_wq, create_wq) \
	NO_OBJECT(ibv_create_flow, create_flow) \
	ERRNO(modify_qp_rate_limit, modify_qp_rate_limit) \
	ERRNO(modify_cq, modify_cq) \
	ERRNO(post_srq_ops, post_srq_ops)

#define DEFINE_NO_OBJECT(slot, name) static void *refuse_##name(void) { return refused(unsupported("ibv_" #name)); }
#define DEFINE_ERRNO(slot, name) static int refuse_##name(void) { return unsupported("ibv_" #name); }
REFUSALS(DEFINE_NO_OBJECT, DEFINE_ERRNO)

void init_unsupported_ops(struct verbs_context *verbs) {
#define OFFER(slot, name) verbs->slot = (void *)refuse_##name;
	REFUSALS(OFFER, OFFER)
}
