// The calls that a libfabric with its own PSM2 provider binds to as it loads. That provider is
// never chosen. They ignore their arguments, so this file must not see psm2.h.
enum { PARAM_ERR = 3 };

#define REFUSED(name) int psm2_##name(void) { return PARAM_ERR; }

REFUSED(am_get_parameters) REFUSED(am_get_source) REFUSED(am_register_handlers_2) REFUSED(am_reply_short) REFUSED(am_request_short)
REFUSED(ep_disconnect2) REFUSED(ep_epid_lookup2) REFUSED(epaddr_getctxt) REFUSED(epaddr_setctxt) REFUSED(epaddr_to_epid)
REFUSED(info_query) REFUSED(mq_ipeek) REFUSED(mq_wait2) REFUSED(poll)
