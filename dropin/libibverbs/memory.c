// Protection domains and memory regions.
#include <sys/mman.h>
#include <unistd.h>

#include "objects.h"

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context) {
	struct ibv_pd *pd = calloc(1, sizeof *pd);
	if (!pd)
		return NULL;
	struct object created;
	int error = call_alloc_pd((struct object){context_of(context)->handle}, &created);
	*pd = (struct ibv_pd){.context = context, .handle = created.handle};
	return made(pd, error);
}

int ibv_dealloc_pd(struct ibv_pd *pd) {
	int error = destroy(pd->handle, NULL);
	if (!error)
		free(pd);
	return error;
}

// pinnable faults the pages in, as pinning does. Before Linux 5.14 it only finds holes.
static bool pinnable(void *address, size_t length, bool writable) {
	size_t slack = (uintptr_t)address % (size_t)sysconf(_SC_PAGESIZE);
	void *page = (void *)((uintptr_t)address - slack);
	if (length == 0)
		return true;
	if (madvise(page, 0, MADV_POPULATE_READ))
		return msync(page, length + slack, MS_ASYNC) == 0;
	return madvise(page, length + slack, writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) == 0;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length, uint64_t iova, unsigned access) {
	const unsigned rights = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
	const unsigned harmless = IBV_ACCESS_MW_BIND | IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE;
	if (access & IBV_ACCESS_ON_DEMAND)
		return refused(unsupported("ibv_reg_mr with IBV_ACCESS_ON_DEMAND"));
	if (access & ~(rights | harmless | IBV_ACCESS_ZERO_BASED))
		return refused(EINVAL);
	struct ibv_mr *mr = malloc(sizeof *mr);
	if (!mr)
		return NULL;
	struct registered r;
	int error = call_reg_mr((struct new_mr){
		.pd = pd->handle, .start = (uintptr_t)address, .length = length,
		.iova = access & IBV_ACCESS_ZERO_BASED ? 0 : iova, .access = access & rights,
	}, &r);
	*mr = (struct ibv_mr){.context = pd->context, .pd = pd, .addr = address, .length = length, .handle = r.handle, .lkey = r.lkey, .rkey = r.rkey};
	if (!made(mr, error))
		return NULL;
	if (pinnable(address, length, access & IBV_ACCESS_LOCAL_WRITE))
		return mr;
	ibv_dereg_mr(mr);
	return refused(EFAULT);
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *address, size_t length, uint64_t iova, int access) {
	return ibv_reg_mr_iova2(pd, address, length, iova, access);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access) {
	return ibv_reg_mr_iova2(pd, address, length, (uintptr_t)address, access);
}

int ibv_dereg_mr(struct ibv_mr *mr) {
	int error = destroy(mr->handle, NULL);
	if (!error)
		free(mr);
	return error;
}
