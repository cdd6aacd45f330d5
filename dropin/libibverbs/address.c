// Paths and address handles.
#include <endian.h>

#include "objects.h"

void put_path(const struct ibv_ah_attr *path) {
	put(path->port_num);
	put(path->dlid);
	put(path->sl);
	put(path->is_global);
	put(path->grh.sgid_index);
	put(path->grh.hop_limit);
	put(path->grh.traffic_class);
	put(path->grh.flow_label);
	put_bytes(path->grh.dgid.raw, sizeof path->grh.dgid);
}

void get_path(struct ibv_ah_attr *path) {
	path->port_num = get();
	path->dlid = get();
	path->sl = get();
	path->is_global = get();
	path->grh.sgid_index = get();
	path->grh.hop_limit = get();
	path->grh.traffic_class = get();
	path->grh.flow_label = get();
	get_bytes(path->grh.dgid.raw, sizeof path->grh.dgid);
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *path) {
	struct ibv_ah *ah = malloc(sizeof *ah);
	if (!ah)
		return NULL;
	begin(OP_CREATE_AH);
	put(pd->handle);
	put_path(path);
	int error = call();
	*ah = (struct ibv_ah){.context = pd->context, .pd = pd, .handle = get()};
	return made(ah, error);
}

int ibv_destroy_ah(struct ibv_ah *ah) {
	int error = destroy(ah->handle, NULL);
	if (!error)
		free(ah);
	return error;
}

// turn_round makes the route back from a datagram's header, and gives the GID that it was sent to.
static struct ibv_gid_entry turn_round(const struct ibv_grh *grh, struct ibv_global_route *back) {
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
	struct ibv_gid_entry own = turn_round(grh, &path->grh), entry;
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
