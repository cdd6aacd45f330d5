// Paths and address handles.
#include <endian.h>

#include "objects.h"

struct ah_attr path_to_wire(const struct ibv_ah_attr *p) {
	struct ah_attr path = {
		.port = p->port_num, .dlid = p->dlid, .sl = p->sl, .global = p->is_global, .sgid_index = p->grh.sgid_index,
		.hop_limit = p->grh.hop_limit, .traffic_class = p->grh.traffic_class, .flow_label = p->grh.flow_label,
	};
	memcpy(path.dgid, p->grh.dgid.raw, sizeof path.dgid);
	return path;
}

struct ibv_ah_attr path_from_wire(const struct ah_attr *p) {
	struct ibv_ah_attr path = {
		.port_num = p->port, .dlid = p->dlid, .sl = p->sl, .is_global = p->global,
		.grh = {.sgid_index = p->sgid_index, .hop_limit = p->hop_limit, .traffic_class = p->traffic_class, .flow_label = p->flow_label},
	};
	memcpy(path.grh.dgid.raw, p->dgid, sizeof p->dgid);
	return path;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *path) {
	struct ibv_ah *ah = malloc(sizeof *ah);
	if (!ah)
		return NULL;
	struct object created;
	int error = call_create_ah((struct new_ah){.pd = pd->handle, .path = path_to_wire(path)}, &created);
	*ah = (struct ibv_ah){.context = pd->context, .pd = pd, .handle = created.handle};
	return made(ah, error);
}

int ibv_destroy_ah(struct ibv_ah *ah) { return destroy_and_free(ah, ah->context, ah->handle); }

// reverse_route makes the route back from a datagram's header, and gives the GID that it was sent to.
static struct ibv_gid_entry reverse_route(const struct ibv_grh *grh, struct ibv_global_route *back) {
	enum { IPV4_HEADER = 20, IPV4_SOURCE = 12, IPV4_DESTINATION = 16, UDP = 17 };
	uint32_t first = be32toh(grh->version_tclass_flow);
	back->hop_limit = 0xff;
	if (first >> 28 == 6) {
		back->dgid = grh->sgid;
		back->traffic_class = first >> 20;
		back->flow_label = first & 0xfffff;
		return (struct ibv_gid_entry){.gid = grh->dgid, .gid_type = grh->next_hdr == UDP ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_IB};
	}
	const uint8_t *ip = (const uint8_t *)(grh + 1) - IPV4_HEADER;
	struct ibv_gid_entry own = {.gid.raw = {[10] = 0xff, 0xff}, .gid_type = IBV_GID_TYPE_ROCE_V2};
	back->dgid = own.gid;
	back->traffic_class = ip[1];
	memcpy(&back->dgid.raw[12], ip + IPV4_SOURCE, 4);
	memcpy(&own.gid.raw[12], ip + IPV4_DESTINATION, 4);
	return own;
}

int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port, struct ibv_wc *wc, struct ibv_grh *grh,
			struct ibv_ah_attr *path) {
	*path = (struct ibv_ah_attr){.dlid = wc->slid, .sl = wc->sl, .src_path_bits = wc->dlid_path_bits, .port_num = port};
	if (!(wc->wc_flags & IBV_WC_GRH))
		return 0;
	path->is_global = 1;
	struct ibv_gid_entry own = reverse_route(grh, &path->grh), entry;
	for (int i = 0, error = 0; !error || error == ENODATA; i++) {
		error = ibv_query_gid_ex(context, port, i, &entry, 0);
		if (!error && !memcmp(&entry.gid, &own.gid, sizeof own.gid) &&
		    (entry.gid_type == IBV_GID_TYPE_ROCE_V2) == (own.gid_type == IBV_GID_TYPE_ROCE_V2)) {
			path->grh.sgid_index = i;
			return 0;
		}
	}
	return -1;
}

struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh, uint8_t port) {
	struct ibv_ah_attr path;
	return ibv_init_ah_from_wc(pd->context, port, wc, grh, &path) ? NULL : ibv_create_ah(pd, &path);
}
