// The MPI functions in which a rank may communicate. Each tells the program's time from the
// library's, and then calls the real one. Both names are needed: Fortran's bindings use PMPI_.
#include <sched.h>

#include "rank.h"

THREAD_LOCAL int depth;
const struct function *current;

static atomic_flag rank_taken = ATOMIC_FLAG_INIT;

bool take_rank(void) { return !atomic_flag_test_and_set_explicit(&rank_taken, memory_order_acquire); }

void release_rank(void) { atomic_flag_clear_explicit(&rank_taken, memory_order_release); }

int invoke(void *function, const word a[MOST_ARGUMENTS]) {
	return ((int (*)(word, word, word, word, word, word, word, word, word, word, word, word, word))function)(
		a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
}

// mark shows a call in the trace. Tests are too many, and too short.
static void mark(const char *name) {
	if (!joined || !setup.traced || current->kind == TEST)
		return;
	struct boundary boundary = {0};
	strcpy(boundary.call, name);
	append(OP_MARK, &boundary, sizeof boundary, 0);
}

static void enter(const struct function *f) {
	while (!take_rank())
		sched_yield();
	stop_computing();
	current = f;
	mark(f->name);
	if (joined)
		begin_call();
}

static void leave(void) {
	mark("");
	current = NULL;
	resume_computing();
	release_rank();
}

static int pass(struct function *f, const char *name, word arguments[MOST_ARGUMENTS]) {
	enum { OPERATOR = 4 }; // its place among the arguments of every reduction
	void **target = &f->real[name[0] == 'P'];
	if (!*target)
		*target = real(name);
	if (depth > 0)
		return invoke(*target, arguments);
	depth++;
	if (emulated)
		enter(f);
	if (f->kind == COLLECTIVE)
		profile(f, arguments);
	if (f->reduces && joined)
		arguments[OPERATOR] = watched_op(arguments[OPERATOR]);
	int result = f->instead ? f->instead(*target, arguments) : invoke(*target, arguments);
	if (emulated)
		leave();
	depth--;
	return result;
}

#define FUNCTION(suffix, ...) \
	static struct function suffix = {.name = "MPI_" #suffix, __VA_ARGS__}; \
	int MPI_##suffix(PARAMETERS) { return pass(&suffix, "MPI_" #suffix, (word[])ARGUMENTS); } \
	int PMPI_##suffix(PARAMETERS) { return pass(&suffix, "PMPI_" #suffix, (word[])ARGUMENTS); }

// Shorthands by kind. Those that take counts also have a form with large ones.
#define L(name) FUNCTION(name, .kind = LOCAL)
#define T(name) FUNCTION(name, .kind = TEST)
#define M(name) FUNCTION(name, .kind = MESSAGE) FUNCTION(name##_c, .kind = MESSAGE)
#define C(name) FUNCTION(name, .kind = COLLECTIVE) FUNCTION(name##_c, .kind = COLLECTIVE)
#define R(name) FUNCTION(name, .kind = COLLECTIVE, .reduces = true) FUNCTION(name##_c, .kind = COLLECTIVE, .reduces = true)
#define W(name) FUNCTION(name, .kind = WINDOW) FUNCTION(name##_c, .kind = WINDOW)
#define WAIT(name) FUNCTION(name, .kind = WAITING)
#define INSTEAD(name, function) FUNCTION(name, .kind = LOCAL, .instead = function)
#define SYNC(name) INSTEAD(name, sync_window)

INSTEAD(Init, init) INSTEAD(Init_thread, init_thread) INSTEAD(Finalize, finalize) INSTEAD(Abort, abort_job)
INSTEAD(Comm_split_type, split_type) INSTEAD(Comm_free, free_comm) INSTEAD(Comm_disconnect, free_comm) INSTEAD(Op_create, create_op)
INSTEAD(Win_allocate_shared, refuse_call) INSTEAD(Win_allocate_shared_c, refuse_call) INSTEAD(Session_init, refuse_call)
INSTEAD(Comm_spawn, refuse_call) INSTEAD(Comm_spawn_multiple, refuse_call) INSTEAD(Open_port, refuse_call)
INSTEAD(Comm_connect, refuse_call) INSTEAD(Comm_join, refuse_call)

M(Send) M(Bsend) M(Ssend) M(Rsend) M(Recv) M(Mrecv) M(Sendrecv) M(Sendrecv_replace)
M(Isend) M(Ibsend) M(Issend) M(Irsend) M(Irecv) M(Imrecv) M(Isendrecv) M(Isendrecv_replace) M(Start) M(Startall)
WAIT(Wait) WAIT(Waitall) WAIT(Waitany) WAIT(Waitsome) WAIT(Probe) WAIT(Mprobe) WAIT(Buffer_detach) L(Cancel) L(Request_free)
T(Test) T(Testall) T(Testany) T(Testsome) T(Iprobe) T(Improbe) T(Request_get_status) T(Win_test) T(Parrived)
T(Request_get_status_all) T(Request_get_status_any) T(Request_get_status_some)

C(Barrier) C(Bcast) C(Gather) C(Gatherv) C(Scatter) C(Scatterv) C(Allgather) C(Allgatherv) C(Alltoall) C(Alltoallv) C(Alltoallw)
C(Ibarrier) C(Ibcast) C(Igather) C(Igatherv) C(Iscatter) C(Iscatterv) C(Iallgather) C(Iallgatherv) C(Ialltoall) C(Ialltoallv) C(Ialltoallw)
R(Reduce) R(Allreduce) R(Reduce_scatter) R(Reduce_scatter_block) R(Scan) R(Exscan)
R(Ireduce) R(Iallreduce) R(Ireduce_scatter) R(Ireduce_scatter_block) R(Iscan) R(Iexscan)
R(Reduce_init) R(Allreduce_init) R(Reduce_scatter_init) R(Reduce_scatter_block_init) R(Scan_init) R(Exscan_init)
C(Neighbor_allgather) C(Neighbor_allgatherv) C(Neighbor_alltoall) C(Neighbor_alltoallv) C(Neighbor_alltoallw)
C(Ineighbor_allgather) C(Ineighbor_allgatherv) C(Ineighbor_alltoall) C(Ineighbor_alltoallv) C(Ineighbor_alltoallw)

L(Comm_dup) L(Comm_dup_with_info) L(Comm_idup) L(Comm_create) L(Comm_create_group) L(Comm_split) L(Intercomm_create) L(Intercomm_merge)
L(Cart_create) L(Cart_sub) L(Graph_create) L(Dist_graph_create) L(Dist_graph_create_adjacent)

W(Win_create) W(Win_allocate) W(Win_create_dynamic) L(Win_free) L(Win_attach) L(Win_detach)
L(Win_fence) L(Win_start) L(Win_complete) L(Win_post) L(Win_wait) L(Win_lock) L(Win_lock_all)
SYNC(Win_unlock) SYNC(Win_unlock_all) SYNC(Win_flush) SYNC(Win_flush_all) SYNC(Win_flush_local) SYNC(Win_flush_local_all)
FUNCTION(Win_sync, .kind = TEST, .instead = sync_window)
M(Put) M(Get) M(Accumulate) M(Get_accumulate) M(Fetch_and_op) M(Compare_and_swap) M(Rput) M(Rget) M(Raccumulate) M(Rget_accumulate)

#define FILE_CALLS(verb) \
	L(File_##verb) L(File_##verb##_at) L(File_##verb##_all) L(File_##verb##_at_all) L(File_##verb##_shared) L(File_##verb##_ordered) \
	L(File_i##verb) L(File_i##verb##_at) L(File_i##verb##_all) L(File_i##verb##_at_all) L(File_i##verb##_shared) \
	L(File_##verb##_all_begin) L(File_##verb##_all_end) L(File_##verb##_at_all_begin) L(File_##verb##_at_all_end) \
	L(File_##verb##_ordered_begin) L(File_##verb##_ordered_end)
FILE_CALLS(read) FILE_CALLS(write)
L(File_open) L(File_close) L(File_delete) L(File_sync) L(File_set_view) L(File_set_size) L(File_preallocate) L(File_set_atomicity)
L(File_seek_shared)
