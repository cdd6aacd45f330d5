// Protection domains, memory regions and windows.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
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

int ibv_dealloc_pd(struct ibv_pd *pd) { return destroy_and_free(pd, pd->context, pd->handle); }

// pinnable faults the pages in, as pinning does. Before Linux 5.14 it only finds holes.
static bool pinnable(void *address, size_t length, unsigned access) {
	size_t slack = (uintptr_t)address % (size_t)sysconf(_SC_PAGESIZE);
	void *page = (void *)((uintptr_t)address - slack);
	if (length == 0 || access & IBV_ACCESS_ON_DEMAND)
		return true;
	if (madvise(page, 0, MADV_POPULATE_READ))
		return msync(page, length + slack, MS_ASYNC) == 0;
	return madvise(page, length + slack, access & IBV_ACCESS_LOCAL_WRITE ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) == 0;
}

int check_huge_pages(const char *variable) {
	const size_t huge_page = 2 << 20;
	const char *type = getenv(variable);
	if (!type || strcasecmp(type, "HUGE"))
		return 0;
	void *probe = mmap(NULL, huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	return probe == MAP_FAILED ? errno = ENOMEM : munmap(probe, huge_page);
}

// watch_mappings lets the emulator see registered pages being unmapped. Only a process itself
// can make its userfaultfd, and a forked child needs its own.
static void watch_mappings(void) {
	enum { USER_MODE_ONLY = 1 }; // which needs no privilege, from Linux 5.11
	static _Atomic pid_t watched;
	pid_t self = getpid();
	if (atomic_exchange(&watched, self) == self)
		return;
	int fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | USER_MODE_ONLY);
	call_watch_mappings((struct userfault){fd, fd < 0 ? errno : 0});
	if (fd >= 0)
		close(fd);
}

enum {
	RIGHTS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC |
		 IBV_ACCESS_MW_BIND | IBV_ACCESS_ON_DEMAND,
};

static int check_access(unsigned access) {
	return access & ~(RIGHTS | IBV_ACCESS_ZERO_BASED | IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE) ? errno = EINVAL : 0;
}

static struct new_mr describe(struct ibv_pd *pd, void *address, size_t length, uint64_t iova, unsigned access) {
	return (struct new_mr){
		.pd = pd->handle, .start = (uintptr_t)address, .length = length,
		.iova = access & IBV_ACCESS_ZERO_BASED ? 0 : iova, .access = access & RIGHTS,
	};
}

struct mr {
	struct ibv_mr base;
	unsigned access;
};

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length, uint64_t iova, unsigned access) {
	if (access & IBV_ACCESS_ON_DEMAND && length == SIZE_MAX)
		return refused(unsupported("ibv_reg_mr of the whole address space"));
	struct ibv_mr *mr = check_access(access) ? NULL : malloc(sizeof(struct mr));
	if (!mr)
		return NULL;
	((struct mr *)mr)->access = access;
	watch_mappings();
	struct registered r;
	int error = call_reg_mr(describe(pd, address, length, iova, access), &r);
	*mr = (struct ibv_mr){.context = pd->context, .pd = pd, .addr = address, .length = length, .handle = r.handle, .lkey = r.lkey, .rkey = r.rkey};
	if (!made(mr, error))
		return NULL;
	if (pinnable(address, length, access))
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

int ibv_dereg_mr(struct ibv_mr *mr) { return destroy_and_free(mr, mr->context, mr->handle); }

int ibv_rereg_mr(struct ibv_mr *base, int flags, struct ibv_pd *pd, void *address, size_t length, int access) {
	struct mr *mr = (struct mr *)base, next = *mr;
	bool moved = flags & IBV_REREG_MR_CHANGE_TRANSLATION;
	if (flags & ~IBV_REREG_MR_FLAGS_SUPPORTED || (moved && (!address || !length)) || (access && !(flags & IBV_REREG_MR_CHANGE_ACCESS))) {
		errno = EINVAL;
		return IBV_REREG_MR_ERR_INPUT;
	}
	if (moved) {
		next.base.addr = address;
		next.base.length = length;
	}
	if (flags & IBV_REREG_MR_CHANGE_PD)
		next.base.pd = pd;
	if (flags & IBV_REREG_MR_CHANGE_ACCESS)
		next.access = access;
	if (!next.base.pd || !pinnable(next.base.addr, next.base.length, next.access)) {
		errno = next.base.pd ? EFAULT : EINVAL;
		return IBV_REREG_MR_ERR_CMD;
	}
	struct new_mr m = describe(next.base.pd, next.base.addr, next.base.length, (uintptr_t)next.base.addr, next.access);
	if (check_access(next.access) || call_rereg_mr((struct mr_change){m.pd, m.start, m.length, m.iova, m.access, base->handle, moved}))
		return IBV_REREG_MR_ERR_CMD;
	*mr = next;
	return 0;
}

// The emulator has no page table of its own to fill, so prefetching is only faulting the pages in.
static int advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags, struct ibv_sge *sges, uint32_t count) {
	(void)pd;
	if (advice > IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT || flags & ~IBV_ADVISE_MR_FLAG_FLUSH)
		return EINVAL;
	unsigned access = advice == IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE ? IBV_ACCESS_LOCAL_WRITE : 0;
	for (uint32_t i = 0; i < count && advice != IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT; i++)
		if (!pinnable((void *)(uintptr_t)sges[i].addr, sges[i].length, access))
			return EFAULT;
	return 0;
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type) {
	struct ibv_mw *mw = malloc(sizeof *mw);
	if (!mw)
		return NULL;
	struct registered r;
	int error = call_alloc_mw((struct new_mw){.pd = pd->handle, .type = type}, &r);
	*mw = (struct ibv_mw){.context = pd->context, .pd = pd, .rkey = r.rkey, .handle = r.handle, .type = type};
	return made(mw, error);
}

static int dealloc_mw(struct ibv_mw *mw) { return destroy_and_free(mw, mw->context, mw->handle); }

static int bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind) {
	struct ibv_send_wr wr = {
		.wr_id = bind->wr_id, .opcode = IBV_WR_BIND_MW, .send_flags = bind->send_flags,
		.bind_mw = {mw, ibv_inc_rkey(mw->rkey), bind->bind_info},
	};
	return post_sends(qp, &wr, NULL, false);
}

void init_memory_ops(struct verbs_context *verbs) {
	verbs->advise_mr = advise_mr;
	verbs->context.ops.alloc_mw = alloc_mw;
	verbs->context.ops.dealloc_mw = dealloc_mw;
	verbs->context.ops.bind_mw = bind_mw;
}
