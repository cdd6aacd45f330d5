// The exported calls that are not supported. Each warns once and fails in its own way.
// They ignore their arguments, so this file must not see the prototypes of verbs.h.
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "unsupported.h"

#define ERRNO(name) int name(void) { return unsupported(#name); }
#define MINUS_ONE(name) int name(void) { return unsupported(#name), -1; }
#define NO_OBJECT(name) void *name(void) { return unsupported(#name), NULL; }
#define NO_RESULT(name) void name(void) { unsupported(#name); }

ERRNO(ibv_resolve_eth_l2_from_gid)
NO_OBJECT(ibv_reg_dmabuf_mr)
NO_OBJECT(ibv_import_device)
NO_OBJECT(ibv_import_dm)
NO_OBJECT(ibv_import_mr)
NO_OBJECT(ibv_import_pd)
NO_RESULT(ibv_unimport_dm)
NO_RESULT(ibv_unimport_mr)
NO_RESULT(ibv_unimport_pd)
NO_RESULT(ibv_copy_path_rec_to_kern)

NO_OBJECT(ibv_alloc_dmah)
ERRNO(ibv_dealloc_dmah)
NO_OBJECT(ibv_reg_mr_ex)
MINUS_ONE(ibv_dm_export_dmabuf_fd)
NO_OBJECT(ibv_alloc_buf)
NO_RESULT(ibv_free_buf)
NO_OBJECT(ibv_reg_buf_mr)
MINUS_ONE(ibv_export_buf_dmabuf_fd)
NO_OBJECT(ibv_create_comp_cntr)
ERRNO(_ibv_query_comp_cntr_caps) ERRNO(ibv_destroy_comp_cntr) ERRNO(ibv_inc_comp_cntr) ERRNO(ibv_inc_err_comp_cntr)
ERRNO(ibv_qp_attach_comp_cntr) ERRNO(ibv_read_comp_cntr) ERRNO(ibv_read_err_comp_cntr) ERRNO(ibv_set_comp_cntr)
ERRNO(ibv_set_err_comp_cntr)

// Libraries ask these of every device, and many adapters say no, so that deserves no warning.
int ibv_query_ece(void) { return errno = EOPNOTSUPP; }
int ibv_set_ece(void) { return errno = EOPNOTSUPP; }
int ibv_query_port_speed(void) { return errno = EOPNOTSUPP; }

// The rest is for providers, such as libmlx5, which programs link and which bind it when
// they load. They register themselves, and are never given a device.
//
// rdma-core 44 to 56 ask for it under one version, and later releases under their own numbers.
#define EACH_LATER_RELEASE(f, ...) \
	f(__VA_ARGS__, 57) f(__VA_ARGS__, 58) f(__VA_ARGS__, 59) f(__VA_ARGS__, 60) f(__VA_ARGS__, 61) \
	f(__VA_ARGS__, 62) f(__VA_ARGS__, 63) f(__VA_ARGS__, 64) f(__VA_ARGS__, 65)
#define EXPORT(own, name, at, release) \
	extern __typeof__(own) in_##release##_##name __attribute__((alias(#own))); \
	__asm__(".symver in_" #release "_" #name "," #name at "IBVERBS_PRIVATE_" #release);
#define PRIVATE(own, name) EXPORT(own, name, "@@", 34) EACH_LATER_RELEASE(EXPORT, own, name, "@")

static bool no;
static void nothing(void) {}
static int private_errno(void) { return unsupported("a provider's call"); }
static int private_minus_one(void) { return private_errno(), -1; }
static void *private_null(void) { return private_errno(), NULL; }
static const char *unknown(void) { return "unknown"; }

int ibv_dofork_range(void) { return 0; }
int ibv_dontfork_range(void) { return 0; }

#define REGISTER(at, release) EXPORT(nothing, verbs_register_driver_##release, at, release)
REGISTER("@@", 34)
EACH_LATER_RELEASE(REGISTER, "@")

// ibv_devinfo makes this one private call, which works.
int ibv_query_gid_type(void *context, uint8_t port, unsigned index, unsigned *type);
static int gid_type(void *context, uint8_t port, unsigned index, unsigned *type) { return ibv_query_gid_type(context, port, index, type); }
EACH_LATER_RELEASE(EXPORT, gid_type, ibv_query_gid_type, "@")

PRIVATE(no, verbs_allow_disassociate_destroy)
PRIVATE(nothing, __verbs_log)
PRIVATE(private_minus_one, ibv_read_ibdev_sysfs_file)
PRIVATE(private_null, _verbs_init_and_alloc_context)
PRIVATE(private_null, verbs_open_device)
PRIVATE(nothing, verbs_init_cq)
PRIVATE(unknown, ibv_wr_opcode_str)
PRIVATE(nothing, verbs_set_ops)
PRIVATE(nothing, verbs_uninit_context)
PRIVATE(private_errno, __ioctl_final_num_attrs)
PRIVATE(private_errno, execute_ioctl)
PRIVATE(private_null, ibv_dmabuf_heap_alloc)
PRIVATE(private_null, ibv_dmabuf_heap_cc_shared_init)
PRIVATE(nothing, ibv_dmabuf_heap_destroy)
PRIVATE(nothing, ibv_dmabuf_heap_free)

#define CMD(name) PRIVATE(private_errno, ibv_cmd_##name)
CMD(advise_mr) CMD(alloc_dm) CMD(alloc_dmah) CMD(alloc_mw) CMD(alloc_pd) CMD(attach_mcast) CMD(close_xrcd) CMD(create_ah)
CMD(create_comp_cntr) CMD(create_counters) CMD(create_cq) CMD(create_cq_ex) CMD(create_cq_ex2) CMD(create_flow)
CMD(create_flow_action_esp) CMD(create_qp) CMD(create_qp_ex) CMD(create_qp_ex2) CMD(create_rwq_ind_table) CMD(create_srq)
CMD(create_srq_ex) CMD(create_wq) CMD(dealloc_mw) CMD(dealloc_pd) CMD(dereg_mr) CMD(destroy_ah) CMD(destroy_comp_cntr)
CMD(destroy_counters) CMD(destroy_cq) CMD(destroy_flow) CMD(destroy_flow_action) CMD(destroy_qp) CMD(destroy_rwq_ind_table)
CMD(destroy_srq) CMD(destroy_wq) CMD(detach_mcast) CMD(export_dmabuf_fd) CMD(free_dm) CMD(free_dmah) CMD(get_context)
CMD(inc_comp_cntr) CMD(inc_err_comp_cntr) CMD(modify_cq) CMD(modify_flow_action_esp) CMD(modify_qp) CMD(modify_qp_ex)
CMD(modify_srq) CMD(modify_wq) CMD(open_qp) CMD(open_xrcd) CMD(poll_cq) CMD(post_recv) CMD(post_send) CMD(post_srq_recv)
CMD(qp_attach_comp_cntr) CMD(query_comp_cntr_caps) CMD(query_context) CMD(query_device_any) CMD(query_mr) CMD(query_port)
CMD(query_port_speed) CMD(query_qp) CMD(query_srq) CMD(read_comp_cntr) CMD(read_counters) CMD(read_err_comp_cntr)
CMD(reg_dm_mr) CMD(reg_dmabuf_mr) CMD(reg_mr) CMD(reg_mr_ex) CMD(req_notify_cq) CMD(rereg_mr) CMD(resize_cq)
CMD(set_comp_cntr) CMD(set_err_comp_cntr)
