//go:build psm2 && cgo

#include "bridge.h"

#include <dlfcn.h>

#define CALLS(X) \
	X(init) X(finalize) X(error_register_handler) X(error_get_string) \
	X(ep_open_opts_get_defaults) X(ep_open) X(ep_connect) X(ep_close) \
	X(mq_init) X(mq_finalize) X(mq_setopt) X(mq_isend2) X(mq_irecv2) X(mq_ipeek2) \
	X(mq_test2) X(mq_iprobe2) X(mq_cancel) X(mq_get_stats)

#define DECLARE(name) __typeof__(psm2_##name) *name;
static struct {
	CALLS(DECLARE)
	DECLARE(get_capability_mask)
} psm;

const char *bridge_load(void) {
	void *library = dlopen("libpsm2.so.2", RTLD_NOW | RTLD_LOCAL);
	if (!library)
		return dlerror();
#define RESOLVE(name) \
	if (!(psm.name = dlsym(library, "psm2_" #name))) \
		return "libpsm2.so.2 has no psm2_" #name;
	CALLS(RESOLVE)
	// Old releases lack this one, and with it every capability.
	psm.get_capability_mask = dlsym(library, "psm2_get_capability_mask");
	return NULL;
}

uint64_t bridge_capabilities(void) {
	return psm.get_capability_mask ? psm.get_capability_mask(~(uint64_t)0) : 0;
}

const char *bridge_error_text(psm2_error_t error) { return psm.error_get_string(error); }

psm2_error_t bridge_init(int *major, int *minor) {
	psm2_error_t error = psm.error_register_handler(NULL, PSM2_ERRHANDLER_NOP);
	*major = PSM2_VERNO_MAJOR;
	*minor = PSM2_VERNO_MINOR;
	return error ? error : psm.init(major, minor);
}

psm2_error_t bridge_finalize(void) { return psm.finalize(); }

// The library stores 32 bits of an option, but is documented to take 64.
static psm2_error_t set_limit(psm2_mq_t mq, int option, uint64_t bytes) {
	return bytes ? psm.mq_setopt(mq, option, &bytes) : PSM2_OK;
}

bridge_endpoint bridge_open(const uint8_t *key, uint32_t eager, uint32_t shm_eager) {
	bridge_endpoint e = {.call = "psm2_ep_open"};
	struct psm2_ep_open_opts options;
	if ((e.error = psm.ep_open_opts_get_defaults(&options)))
		return e;
	options.affinity = PSM2_EP_OPEN_AFFINITY_SKIP; // binding is the launcher's
	if ((e.error = psm.ep_open(key, &options, &e.endpoint, &e.address)))
		return e;
	e.call = "psm2_mq_init";
	if (!(e.error = psm.mq_init(e.endpoint, PSM2_MQ_ORDERMASK_ALL, NULL, 0, &e.queue))) {
		e.call = "psm2_mq_setopt";
		if (!(e.error = set_limit(e.queue, PSM2_MQ_RNDV_HFI_SZ, eager)))
			e.error = set_limit(e.queue, PSM2_MQ_RNDV_SHM_SZ, shm_eager);
	}
	if (e.error)
		psm.ep_close(e.endpoint, PSM2_EP_CLOSE_FORCE, 0);
	return e;
}

psm2_error_t bridge_connect(psm2_ep_t ep, int count, const psm2_epid_t *addresses, const int *wanted,
			    psm2_error_t *errors, uintptr_t *peers, int64_t nanoseconds) {
	return psm.ep_connect(ep, count, addresses, wanted, errors, (psm2_epaddr_t *)peers, nanoseconds);
}

psm2_error_t bridge_close(psm2_ep_t ep, psm2_mq_t mq, int force, int64_t nanoseconds) {
	psm2_error_t first = psm.mq_finalize(mq);
	psm2_error_t second = psm.ep_close(ep, force ? PSM2_EP_CLOSE_FORCE : PSM2_EP_CLOSE_GRACEFUL, nanoseconds);
	return first ? first : second;
}

static psm2_mq_tag_t widen(bridge_tag t) { return (psm2_mq_tag_t){.tag = {t.user, t.source, t.context}}; }

static bridge_event describe(psm2_error_t error, const psm2_mq_status2_t *s) {
	return (bridge_event){error, s->error_code, (uintptr_t)s->context, s->msg_length,
			      {s->msg_tag.tag0, s->msg_tag.tag1, s->msg_tag.tag2}};
}

bridge_post bridge_send(psm2_mq_t mq, uintptr_t peer, bridge_tag tag, uintptr_t data, uint32_t size, uint32_t flags, uint32_t slot) {
	psm2_mq_tag_t wide = widen(tag);
	psm2_mq_req_t request = PSM2_MQ_REQINVALID;
	psm2_mq_status2_t status = {0};
	psm2_error_t error = psm.mq_isend2(mq, (psm2_epaddr_t)peer, flags, &wide, (void *)data, size, (void *)(uintptr_t)slot, &request);
	if (!error && psm.mq_test2(&request, &status) == PSM2_OK)
		return (bridge_post){status.error_code, 0};
	return (bridge_post){error, (uintptr_t)request};
}

bridge_post bridge_receive(psm2_mq_t mq, bridge_tag tag, bridge_tag mask, uintptr_t data, uint32_t size, uint32_t slot) {
	psm2_mq_tag_t wide = widen(tag), selector = widen(mask);
	psm2_mq_req_t request = PSM2_MQ_REQINVALID;
	psm2_error_t error = psm.mq_irecv2(mq, PSM2_MQ_ANY_ADDR, &wide, &selector, 0, (void *)data, size, (void *)(uintptr_t)slot, &request);
	return (bridge_post){error, (uintptr_t)request};
}

// A peek returns the same request until a test retires it.
bridge_event bridge_poll(psm2_mq_t mq) {
	psm2_mq_req_t request;
	psm2_mq_status2_t status = {0};
	psm2_error_t error = psm.mq_ipeek2(mq, &request, NULL);
	if (!error)
		error = psm.mq_test2(&request, &status);
	return describe(error, &status);
}

bridge_event bridge_probe(psm2_mq_t mq, bridge_tag tag, bridge_tag mask) {
	psm2_mq_tag_t wide = widen(tag), selector = widen(mask);
	psm2_mq_status2_t status = {0};
	psm2_error_t error = psm.mq_iprobe2(mq, PSM2_MQ_ANY_ADDR, &wide, &selector, &status);
	return describe(error, &status);
}

// A cancelled receive joins the completed ones with a meaningless status, so it is retired here.
psm2_error_t bridge_cancel(uintptr_t handle) {
	psm2_mq_req_t request = (psm2_mq_req_t)handle;
	psm2_error_t error = psm.mq_cancel(&request);
	return error ? error : psm.mq_test2(&request, NULL);
}

psm2_mq_stats_t bridge_stats(psm2_mq_t mq) {
	psm2_mq_stats_t stats = {0};
	psm.mq_get_stats(mq, &stats);
	return stats;
}
