// Checks of the drop-in library that stock tools do not make. The argument names one.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(x) ((x) ? (void)0 : (fprintf(stderr, "line %d: %s: %m\n", __LINE__, #x), exit(1)))

enum { SIZE = 8192, ALL = 15 };

static struct ibv_context *context;
static struct ibv_pd *pd;

static void open_device(void) {
	struct ibv_device **list = ibv_get_device_list(NULL);
	CHECK(list && (context = ibv_open_device(list[0])) && (pd = ibv_alloc_pd(context)));
	ibv_free_device_list(list);
}

// A loop is a pair that is connected to itself.
struct loop {
	char *memory;
	struct ibv_mr *mr;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
};

static struct loop make_loop(void) {
	struct loop l = {.memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
	struct ibv_port_attr port;
	CHECK(!ibv_query_port(context, 1, &port) && (l.mr = ibv_reg_mr(pd, l.memory, SIZE, ALL)) && (l.channel = ibv_create_comp_channel(context)));
	l.cq = ibv_cq_ex_to_cq(ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){.cqe = 4000, .channel = l.channel, .wc_flags = IBV_WC_STANDARD_FLAGS}));
	struct ibv_qp_init_attr_ex init = {
		.send_cq = l.cq, .recv_cq = l.cq, .cap = {2000, 4, 2, 1, 16}, .qp_type = IBV_QPT_RC, .sq_sig_all = 1, .pd = pd,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD,
	};
	CHECK(l.cq && (l.qp = ibv_create_qp_ex(context, &init)));
	struct ibv_qp_attr a = {
		.qp_access_flags = ALL, .port_num = 1, .path_mtu = IBV_MTU_1024, .dest_qp_num = l.qp->qp_num, .max_rd_atomic = 4,
		.max_dest_rd_atomic = 4, .timeout = 10, .retry_cnt = 3, .ah_attr = {.dlid = port.lid, .port_num = 1},
	};
	int masks[] = {
		IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC,
	};
	for (int i = 0; i < 3; i++) {
		a.qp_state++;
		CHECK(!ibv_modify_qp(l.qp, &a, IBV_QP_STATE | masks[i]));
	}
	return l;
}

static enum ibv_wc_status next_status(struct loop *l) {
	struct ibv_wc wc;
	int n;
	while (!(n = ibv_poll_cq(l->cq, 1, &wc))) {}
	CHECK(n == 1);
	return wc.status;
}

static int copy(struct loop *l, char *to, char *from, uint32_t length) {
	struct ibv_sge sge = {(uintptr_t)from, length, l->mr->lkey};
	struct ibv_send_wr *bad, wr = {.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE, .wr.rdma = {(uintptr_t)to, l->mr->rkey}};
	return ibv_post_send(l->qp, &wr, &bad);
}

static bool readable(int fd, int milliseconds) { return poll(&(struct pollfd){fd, POLLIN, 0}, 1, milliseconds) == 1; }

static void *add_up(void *loop) {
	struct loop *l = loop;
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(l->qp);
	for (int i = 0; i < 200; i++) {
		ibv_wr_start(qp);
		ibv_wr_atomic_fetch_add(qp, l->mr->rkey, (uintptr_t)l->memory, 3);
		ibv_wr_set_sge(qp, l->mr->lkey, (uintptr_t)l->memory + 8, 8);
		CHECK(!ibv_wr_complete(qp) && next_status(l) == IBV_WC_SUCCESS);
	}
	return NULL;
}

static void threads(void) {
	struct loop l = make_loop();
	pthread_t ids[4];
	for (int i = 0; i < 4; i++)
		CHECK(!pthread_create(&ids[i], NULL, add_up, &l));
	for (int i = 0; i < 4; i++)
		pthread_join(ids[i], NULL);
	CHECK(*(uint64_t *)l.memory == 4 * 200 * 3);
}

static int write_letters(struct loop *l, int count, const char *letters) {
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(l->qp);
	ibv_wr_start(qp);
	for (int i = 0; i < count; i++) {
		qp->wr_id = i;
		ibv_wr_rdma_write(qp, l->mr->rkey, (uintptr_t)l->memory + 2 * i);
		ibv_wr_set_inline_data_list(qp, 2, (struct ibv_data_buf[]){{(void *)letters, 1}, {(void *)(letters + 1), 1}});
	}
	return ibv_wr_complete(qp);
}

// The first list takes several packets, and the second does not fit in the send queue.
static void lists(void) {
	struct loop l = make_loop();
	struct ibv_cq_ex *cq = (struct ibv_cq_ex *)l.cq;
	CHECK(!write_letters(&l, 1990, "ab") && write_letters(&l, 11, "xy") == ENOMEM);
	while (((volatile char *)l.memory)[2 * 1990 - 1] != 'b') {}
	for (uint64_t id = 0; id < 1990; id++) {
		while (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}) == ENOENT) {}
		CHECK(cq->status == IBV_WC_SUCCESS && cq->wr_id == id && ibv_wc_read_opcode(cq) == IBV_WC_RDMA_WRITE);
		ibv_end_poll(cq);
	}
	CHECK(!memcmp(l.memory, "abab", 4));
}

static void channel(void) {
	struct loop l = make_loop();
	struct ibv_cq *cq;
	void *user;
	CHECK(!fcntl(l.channel->fd, F_SETFL, O_NONBLOCK) && ibv_get_cq_event(l.channel, &cq, &user) && errno == EAGAIN);
	CHECK(!ibv_req_notify_cq(l.cq, 0) && !copy(&l, l.memory, l.memory + 8, 8) && readable(l.channel->fd, 10000));
	CHECK(!ibv_get_cq_event(l.channel, &cq, &user) && cq == l.cq && !readable(l.channel->fd, 0));
	ibv_ack_cq_events(cq, 1);
	// An event that nobody took goes with its queue.
	CHECK(!ibv_req_notify_cq(l.cq, 0) && !copy(&l, l.memory, l.memory + 8, 8) && readable(l.channel->fd, 10000));
	CHECK(!ibv_destroy_qp(l.qp) && !ibv_destroy_cq(l.cq) && !readable(l.channel->fd, 0));
}

static void port_events(void) {
	for (int i = 0; i < 2; i++) {
		struct ibv_async_event event;
		CHECK(readable(context->async_fd, 10000) && !ibv_get_async_event(context, &event));
		printf("%s %d\n", ibv_event_type_str(event.event_type), event.element.port_num);
		ibv_ack_async_event(&event);
	}
	CHECK(!readable(context->async_fd, 0));
}

// A pair that refuses its own request has failed before the refusal comes back.
static bool denied(struct loop *l) {
	struct ibv_async_event event;
	CHECK(next_status(l) == IBV_WC_WR_FLUSH_ERR && !ibv_get_async_event(context, &event));
	ibv_ack_async_event(&event);
	return event.event_type == IBV_EVENT_QP_ACCESS_ERR && event.element.qp == l->qp && !ibv_destroy_qp(l->qp);
}

static void pointers(void) {
	struct loop l = make_loop();
	CHECK(!ibv_reg_mr(pd, (void *)4096, 4096, 0) && errno == EFAULT);
	CHECK(!copy(&l, l.memory + SIZE - 4, l.memory, 8) && denied(&l));
	l = make_loop();
	CHECK(!copy(&l, l.memory, (char *)&l, 8) && next_status(&l) == IBV_WC_LOC_PROT_ERR);
	l = make_loop();
	CHECK(!munmap(l.memory + SIZE / 2, SIZE / 2));
	CHECK(!copy(&l, l.memory + SIZE / 2, l.memory, 64) && denied(&l));
}

static void remap(char *page) { CHECK(mmap(page, SIZE / 2, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page); }

// A key must not reach the pages that have taken the place of its own.
static void stale(void) {
	struct loop l = make_loop();
	char *half = l.memory + SIZE / 2;
	remap(half);
	*half = 'n';
	CHECK(!copy(&l, l.memory + 8, l.memory, 8) && next_status(&l) == IBV_WC_SUCCESS);
	CHECK(!copy(&l, l.memory, half, 8) && next_status(&l) == IBV_WC_LOC_PROT_ERR && *l.memory == 0);

	l = make_loop();
	half = l.memory + SIZE / 2;
	*l.memory = 'o';
	CHECK(!madvise(half, SIZE / 2, MADV_DONTNEED));
	CHECK(!copy(&l, half, l.memory, 8) && denied(&l) && *half == 0);

	// Registering the new pages is the mend, even while the old key lives.
	l = make_loop();
	remap(l.memory);
	struct ibv_mr *old = l.mr;
	*l.memory = 'n';
	CHECK((l.mr = ibv_reg_mr(pd, l.memory, SIZE, ALL)) && !ibv_dereg_mr(old));
	CHECK(!copy(&l, l.memory + 8, l.memory, 8) && next_status(&l) == IBV_WC_SUCCESS && l.memory[8] == 'n');
}

static void on_demand(void) {
	struct loop l = make_loop();
	CHECK(!ibv_dereg_mr(l.mr) && (l.mr = ibv_reg_mr(pd, l.memory, SIZE, ALL | IBV_ACCESS_ON_DEMAND)));
	remap(l.memory);
	*l.memory = 'n';
	CHECK(!copy(&l, l.memory + 8, l.memory, 8) && next_status(&l) == IBV_WC_SUCCESS && l.memory[8] == 'n');
}

static void reuse(bool early) {
	struct loop l = make_loop();
	for (int i = 0; i < 100; i++) {
		CHECK(!copy(&l, l.memory + SIZE / 2, l.memory, SIZE / 2));
		l.memory[1234] += early;
		CHECK(next_status(&l) == IBV_WC_SUCCESS);
		l.memory[1234]++;
	}
}

static void early_reuse(void) { reuse(true); }

static void timely_reuse(void) { reuse(false); }

static void handles(void) {
	struct ibv_pd *other = ibv_alloc_pd(context), kept = *other;
	other->handle = 0xdeadbeef;
	CHECK(ibv_dealloc_pd(other) == ENOENT);
	*other = kept;
	other->context = ibv_open_device(context->device);
	CHECK(ibv_dealloc_pd(other) == ENOENT);
	*other = kept;
	CHECK(!ibv_dealloc_pd(other) && fcntl(context->cmd_fd, F_GETFD) >= 0);
}

static void unsupported(void) {
	struct loop l = make_loop();
	for (int i = 0; i < 2; i++) {
		CHECK(ibv_query_ece(l.qp, &(struct ibv_ece){0}) == EOPNOTSUPP);
		CHECK(!ibv_alloc_null_mr(pd) && errno == EOPNOTSUPP);
		CHECK(!ibv_create_qp(pd, &(struct ibv_qp_init_attr){.send_cq = l.cq, .recv_cq = l.cq, .qp_type = IBV_QPT_RAW_PACKET}) && errno == EOPNOTSUPP);
	}
}

static void forks(void) {
	struct loop l = make_loop();
	int status;
	if (!fork()) {
		CHECK(copy(&l, l.memory, l.memory + 8, 8) == ENOENT);
		open_device();
		channel();
		exit(0);
	}
	CHECK(wait(&status) > 0 && status == 0);
	CHECK(!copy(&l, l.memory, l.memory + 8, 8) && next_status(&l) == IBV_WC_SUCCESS);
	CHECK(!execlp("sh", "sh", "-c", "sleep 0.1; echo survived", NULL));
}

static void is_refused(void) { CHECK(ibv_create_cq(context, -1, NULL, NULL, 0)); }

static void probes_and_fails(void) {
	CHECK(!ibv_create_cq(context, -1, NULL, NULL, 0) && ibv_create_cq(context, 1, NULL, NULL, 0));
	exit(1);
}

static void names(void) {
	for (int i = -1; i < 25; i++)
		printf("%s|%s|%s|%s|%d|%d\n", ibv_wc_status_str(i), ibv_event_type_str(i), ibv_node_type_str(i), ibv_port_state_str(i),
		       mult_to_ibv_rate(ibv_rate_to_mult(i)) * ibv_rate_to_mult(i), mbps_to_ibv_rate(ibv_rate_to_mbps(i)) * ibv_rate_to_mbps(i));
}

static void polls_in_vain(void) {
	for (struct loop l = make_loop(); !ibv_poll_cq(l.cq, 1, &(struct ibv_wc){0});) {}
}

static void naps_in_vain(void) {
	for (struct loop l = make_loop(); !ibv_poll_cq(l.cq, 1, &(struct ibv_wc){0});)
		usleep(100);
}

// works_between_polls lasts a second, in which the adapter has nothing to do.
static void works_between_polls(void) {
	struct loop l = make_loop();
	for (int i = 0; i < 1000; i++) {
		ibv_poll_cq(l.cq, 1, &(struct ibv_wc){0});
		for (clock_t start = clock(); clock() < start + CLOCKS_PER_SEC / 1000;) {}
		usleep(1);
	}
}

// confine runs a command as some containers do, with no process_vm_readv or process_vm_writev.
static void confine(char **command) {
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
	};
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){5, filter}));
	CHECK(!execv(command[0], command));
}

int main(int argc, char **argv) {
	CHECK(argc > 1);
	if (!strcmp(argv[1], "confine"))
		confine(argv + 2);
	if (!strcmp(argv[1], "names"))
		return names(), 0;
	open_device();
#define RUN(check) if (!strcmp(argv[1], #check)) return check(), puts("passed") < 0;
	RUN(threads) RUN(lists) RUN(channel) RUN(port_events) RUN(pointers) RUN(unsupported) RUN(forks)
	RUN(stale) RUN(on_demand) RUN(early_reuse) RUN(timely_reuse) RUN(handles)
	RUN(is_refused) RUN(probes_and_fails) RUN(polls_in_vain) RUN(naps_in_vain) RUN(works_between_polls)
	return 2;
}
