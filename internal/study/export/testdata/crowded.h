/* Lets a program run more ranks than there are cores, and on more nodes than there are hosts:
 * with RANKS_PER_NODE set, each run of so many ranks takes itself for a node. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int ranks_per_node(void) { return atoi(getenv("RANKS_PER_NODE") ?: "0"); }

static int pretended_node(void) { return ranks_per_node() ? atoi(getenv("PMI_RANK") ?: getenv("PMIX_RANK")) / ranks_per_node() : 0; }

/* UCC tells hosts apart by this number. */
uint64_t ucc_get_system_id(void) { return 1 + pretended_node(); }

#ifdef OPEN_MPI
#include <pmix.h>

/* Open MPI asks its launcher which ranks share the node. */
pmix_status_t PMIx_Get(const pmix_proc_t *of, const char key[], const pmix_info_t info[], size_t infos, pmix_value_t **value) {
	pmix_status_t status = ((typeof(&PMIx_Get))dlsym(RTLD_NEXT, __func__))(of, key, info, infos, value);
	if (status != PMIX_SUCCESS || !ranks_per_node() || !key || strcmp(key, PMIX_LOCAL_PEERS) != 0) return status;
	char *list = (*value)->data.string; /* of all ranks, so some of them fit */
	for (int i = 0; i < ranks_per_node(); i++) list += sprintf(list, i ? ",%d" : "%d", pretended_node() * ranks_per_node() + i);
	return status;
}
#else
struct ucp_worker;

/* An idle rank must not spin. Open MPI sees to that by itself. */
unsigned ucp_worker_progress(struct ucp_worker *worker) {
	static typeof(&ucp_worker_progress) progress;
	if (!progress) progress = dlsym(RTLD_NEXT, __func__);
	unsigned events = progress(worker);
	if (events == 0) usleep(20);
	return events;
}
#endif
