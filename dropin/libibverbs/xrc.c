// XRC domains, and the receiving pairs that their processes share.
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "objects.h"

struct xrcd {
	struct ibv_xrcd base;
	uint32_t handle;
};

uint32_t handle_of_xrcd(struct ibv_xrcd *xrcd) { return xrcd ? ((struct xrcd *)xrcd)->handle : 0; }

static struct ibv_xrcd *open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *init) {
	if (init->comp_mask != (IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS))
		return refused(EINVAL);
	struct new_xrcd request = {
		.context = context_of(context)->handle, .create = init->fd == -1 || init->oflags & O_CREAT, .exclusive = (init->oflags & O_EXCL) != 0,
	};
	if (init->fd != -1) {
		struct stat file;
		if (fstat(init->fd, &file))
			return NULL;
		snprintf(request.file, sizeof request.file, "%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
	}
	struct xrcd *xrcd = malloc(sizeof *xrcd);
	if (!xrcd)
		return NULL;
	struct object opened;
	int error = call_open_xrcd(request, &opened);
	*xrcd = (struct xrcd){{context}, opened.handle};
	return made(xrcd, error);
}

static int close_xrcd(struct ibv_xrcd *xrcd) { return destroy_and_free(xrcd, xrcd->context, handle_of_xrcd(xrcd)); }

struct ibv_qp *open_xrc_qp(struct ibv_xrcd *xrcd, void *qp_context, bool create, uint32_t number) {
	if (!xrcd)
		return refused(EINVAL);
	struct qp *qp = new_qp((struct ibv_qp){.context = xrcd->context, .qp_context = qp_context, .qp_type = IBV_QPT_XRC_RECV});
	if (!qp)
		return NULL;
	struct created_qp opened;
	int error = call_open_xrc_qp((struct xrc_pair){handle_of_xrcd(xrcd), (uintptr_t)qp, create, number}, &opened);
	qp->base.handle = opened.handle;
	qp->base.qp_num = opened.number;
	return made(qp, error);
}

static struct ibv_qp *open_qp(struct ibv_context *context, struct ibv_qp_open_attr *a) {
	const uint32_t needed = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE;
	if ((a->comp_mask & needed) != needed || a->qp_type != IBV_QPT_XRC_RECV || !a->xrcd || a->xrcd->context != context)
		return refused(EINVAL);
	return open_xrc_qp(a->xrcd, a->comp_mask & IBV_QP_OPEN_ATTR_CONTEXT ? a->qp_context : NULL, false, a->qp_num);
}

void init_xrc_ops(struct verbs_context *verbs) {
	verbs->open_xrcd = open_xrcd;
	verbs->close_xrcd = close_xrcd;
	verbs->open_qp = open_qp;
}
