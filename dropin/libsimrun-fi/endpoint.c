// Setting up an endpoint.
#include "provider.h"

static int close_endpoint(struct fid *fid) {
	drop_receives((struct endpoint *)fid);
	return 0; // it stays, for receives that have matched
}

static int bind_endpoint(struct fid *fid, struct fid *to, uint64_t flags) {
	struct endpoint *e = (struct endpoint *)fid;
	if (to->fclass == FI_CLASS_AV)
		e->addresses = (struct address_vector *)to;
	struct direction *directions[] = {flags & FI_TRANSMIT ? &e->out : NULL, flags & FI_RECV ? &e->in : NULL};
	for (size_t i = 0; to->fclass == FI_CLASS_CQ && i < 2; i++) {
		if (directions[i]) {
			directions[i]->queue = (struct queue *)to;
			directions[i]->selective = flags & FI_SELECTIVE_COMPLETION;
		}
	}
	return 0;
}

static int control_endpoint(struct fid *fid, int command, void *argument) {
	if (command != FI_ENABLE)
		return -FI_ENOSYS;
	if (((struct endpoint *)fid)->caps & (FI_RMA | FI_ATOMIC))
		serve_rma();
	else
		simrun_attach();
	return 0;
}

static int get_option(fid_t fid, int level, int name, void *value, size_t *size) { return -FI_ENOPROTOOPT; }

static int set_option(fid_t fid, int level, int name, const void *value, size_t size) {
	if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV)
		return -FI_ENOPROTOOPT;
	((struct endpoint *)fid)->min_multi_recv = *(const size_t *)value;
	return 0;
}

static int get_name(fid_t fid, void *name, size_t *size) {
	const int64_t *rank = &simrun_setup()->rank;
	bool fits = *size >= sizeof *rank;
	if (fits)
		memmove(name, rank, sizeof *rank);
	*size = sizeof *rank;
	return fits ? 0 : -FI_ETOOSMALL;
}

int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep, void *context) {
	static struct fi_ops fid_ops = {.size = sizeof fid_ops, .close = close_endpoint, .bind = bind_endpoint, .control = control_endpoint};
	static struct fi_ops_ep ops = {.size = sizeof ops, .cancel = cancel_receive, .getopt = get_option, .setopt = set_option};
	static struct fi_ops_cm name_ops = {.size = sizeof name_ops, .getname = get_name};
	*ep = &NEW(struct endpoint,
		.base = {.fid = {FI_CLASS_EP, context, &fid_ops}, .ops = &ops, .cm = &name_ops, .msg = &message_ops, .rma = &rma_ops,
			 .tagged = &tagged_ops, .atomic = &atomic_ops},
		.caps = info->caps, .out.default_flags = info->tx_attr->op_flags, .in.default_flags = info->rx_attr->op_flags)->base;
	return 0;
}
