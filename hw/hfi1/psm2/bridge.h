//go:build psm2 && cgo

// The calls of libpsm2, reached through dlsym. Results come back by value, so
// that no Go variable escapes to the heap.
#include <psm2.h>
#include <psm2_mq.h>

typedef struct {
	uint32_t user, source, context;
} bridge_tag;

// Requests and peers cross as integers: the garbage collector need not look at them.
typedef struct {
	psm2_error_t error;
	uintptr_t request; // 0 if it has completed already
} bridge_post;

typedef struct {
	psm2_error_t error;  // of the call
	psm2_error_t status; // of the request
	uint32_t slot, size;
	bridge_tag tag;
} bridge_event;

typedef struct {
	psm2_error_t error;
	const char *call;
	psm2_ep_t endpoint;
	psm2_mq_t queue;
	psm2_epid_t address;
} bridge_endpoint;

// bridge_load returns NULL, or why the library cannot be used.
const char *bridge_load(void);
uint64_t bridge_capabilities(void);
const char *bridge_error_text(psm2_error_t error);
psm2_error_t bridge_init(int *major, int *minor);
psm2_error_t bridge_finalize(void);

bridge_endpoint bridge_open(const uint8_t *key, uint32_t eager, uint32_t shm_eager);
psm2_error_t bridge_connect(psm2_ep_t ep, int count, const psm2_epid_t *addresses, const int *wanted,
			    psm2_error_t *errors, uintptr_t *peers, int64_t nanoseconds);
psm2_error_t bridge_close(psm2_ep_t ep, psm2_mq_t mq, int force, int64_t nanoseconds);

bridge_post bridge_send(psm2_mq_t mq, uintptr_t peer, bridge_tag tag, uintptr_t data, uint32_t size, uint32_t flags, uint32_t slot);
bridge_post bridge_receive(psm2_mq_t mq, bridge_tag tag, bridge_tag mask, uintptr_t data, uint32_t size, uint32_t slot);
bridge_event bridge_poll(psm2_mq_t mq);
bridge_event bridge_probe(psm2_mq_t mq, bridge_tag tag, bridge_tag mask);
psm2_error_t bridge_cancel(uintptr_t request);
psm2_mq_stats_t bridge_stats(psm2_mq_t mq);
