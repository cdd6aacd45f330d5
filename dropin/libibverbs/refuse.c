// The exported calls that are not supported. Each warns once and fails in its own way.
// They ignore their arguments, so this file must not see the prototypes of verbs.h.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "unsupported.h"

#define ERRNO(name) int name(void) { return unsupported(#name); }
#define MINUS_ONE(name) int name(void) { return unsupported(#name), -1; }
#define NO_OBJECT(name) void *name(void) { return unsupported(#name), NULL; }
#define NO_RESULT(name) void name(void) { unsupported(#name); }

ERRNO(ibv_query_ece)
ERRNO(ibv_set_ece)
ERRNO(ibv_resolve_eth_l2_from_gid)
NO_OBJECT(ibv_reg_dmabuf_mr)
NO_OBJECT(ibv_import_device)
NO_OBJECT(ibv_import_dm)
NO_OBJECT(ibv_import_mr)
NO_OBJECT(ibv_import_pd)
NO_RESULT(ibv_unimport_dm)
NO_RESULT(ibv_unimport_mr)
NO_RESULT(ibv_unimport_pd)
NO_RESULT(ibv_copy_ah_attr_from_kern)
NO_RESULT(ibv_copy_path_rec_from_kern)
NO_RESULT(ibv_copy_path_rec_to_kern)
NO_RESULT(ibv_copy_qp_attr_from_kern)

// The rest is for providers, such as libmlx5, which programs link and which bind it when
// they load. They register themselves, and are never given a device.
bool verbs_allow_disassociate_destroy;
void verbs_register_driver_34(void) {}
void __verbs_log(void) {}
int ibv_dofork_range(void) { return 0; }
int ibv_dontfork_range(void) { return 0; }

MINUS_ONE(ibv_read_ibdev_sysfs_file)
NO_OBJECT(_verbs_init_and_alloc_context)
NO_OBJECT(verbs_open_device)
NO_RESULT(verbs_init_cq)
NO_RESULT(verbs_set_ops)
NO_RESULT(verbs_uninit_context)
ERRNO(__ioctl_final_num_attrs)
ERRNO(execute_ioctl)

#define CMD(name) ERRNO(ibv_cmd_##name)
CMD(advise_mr) CMD(alloc_dm) CMD(alloc_mw) CMD(alloc_pd) CMD(attach_mcast) CMD(close_xrcd) CMD(create_ah)
CMD(create_counters) CMD(create_cq) CMD(create_cq_ex) CMD(create_flow) CMD(create_flow_action_esp) CMD(create_qp)
CMD(create_qp_ex) CMD(create_qp_ex2) CMD(create_rwq_ind_table) CMD(create_srq) CMD(create_srq_ex) CMD(create_wq)
CMD(dealloc_mw) CMD(dealloc_pd) CMD(dereg_mr) CMD(destroy_ah) CMD(destroy_counters) CMD(destroy_cq) CMD(destroy_flow)
CMD(destroy_flow_action) CMD(destroy_qp) CMD(destroy_rwq_ind_table) CMD(destroy_srq) CMD(destroy_wq) CMD(detach_mcast)
CMD(free_dm) CMD(get_context) CMD(modify_cq) CMD(modify_flow_action_esp) CMD(modify_qp) CMD(modify_qp_ex)
CMD(modify_srq) CMD(modify_wq) CMD(open_qp) CMD(open_xrcd) CMD(poll_cq) CMD(post_recv) CMD(post_send) CMD(post_srq_recv)
CMD(query_context) CMD(query_device_any) CMD(query_mr) CMD(query_port) CMD(query_qp) CMD(query_srq) CMD(read_counters)
CMD(reg_dm_mr) CMD(reg_dmabuf_mr) CMD(reg_mr) CMD(req_notify_cq) CMD(rereg_mr) CMD(resize_cq)
