// The library and its endpoint, as far as Open MPI's PSM2 component uses them. An endpoint's
// id and address are its rank plus one.
#include <psm2.h>

#include "endpoint.h"

psm2_error_t psm2_init(int *major, int *minor) {
	*major = PSM2_VERNO_MAJOR;
	*minor = PSM2_VERNO_MINOR;
	return simrun_setup() ? PSM2_OK : PSM2_EP_NO_DEVICE;
}

psm2_error_t psm2_finalize(void) { return PSM2_OK; }

uint64_t psm2_get_capability_mask(uint64_t wanted) { return wanted & PSM2_LIB_REFCOUNT_CAP; }

// Errors always return to the caller. Those of the fabric end the job in simrun.
psm2_error_t psm2_error_register_handler(psm2_ep_t endpoint, const psm2_ep_errhandler_t handler) {
	(void)endpoint, (void)handler;
	return PSM2_OK;
}

psm2_error_t psm2_error_defer(psm2_error_token_t token) {
	(void)token;
	return PSM2_INTERNAL_ERR;
}

const char *psm2_error_get_string(psm2_error_t error) {
	switch (error) {
	case PSM2_OK:
		return "Success";
	case PSM2_EP_NO_DEVICE:
		return "simrun's libpsm2 serves only an MPI library under simrun mpirun";
	case PSM2_MQ_TRUNCATION:
		return "The message is larger than the receive's buffer";
	default:
		return "simrun's libpsm2 does not support this call or argument";
	}
}

psm2_error_t psm2_ep_open_opts_get_defaults(struct psm2_ep_open_opts *options) {
	*options = (struct psm2_ep_open_opts){.unit = -1};
	return PSM2_OK;
}

psm2_error_t psm2_ep_open(const psm2_uuid_t job, const struct psm2_ep_open_opts *options, psm2_ep_t *endpoint, psm2_epid_t *id) {
	(void)job, (void)options;
	if (!simrun_setup())
		return PSM2_EP_NO_DEVICE;
	simrun_attach();
	*id = simrun_setup()->rank + 1;
	*endpoint = (psm2_ep_t)(uintptr_t)*id;
	return PSM2_OK;
}

psm2_error_t psm2_ep_connect(psm2_ep_t endpoint, int count, const psm2_epid_t *ids, const int *wanted, psm2_error_t *errors,
			     psm2_epaddr_t *addresses, int64_t timeout) {
	(void)endpoint, (void)timeout;
	for (int i = 0; i < count; i++) {
		if (!wanted || wanted[i]) {
			addresses[i] = (psm2_epaddr_t)(uintptr_t)ids[i];
			errors[i] = PSM2_OK;
		}
	}
	return PSM2_OK;
}

psm2_error_t psm2_ep_close(psm2_ep_t endpoint, int mode, int64_t timeout) {
	(void)endpoint, (void)mode, (void)timeout;
	return PSM2_OK;
}
