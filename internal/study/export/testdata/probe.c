/* probe OP BYTES...: calls each collective once, and writes a line "call source destination
 * bytes messages" for what this rank sent in it to the file sent.RANK.
 * probe VARIABLE: prints the value that the library has for one of its integer variables.
 *
 * Open MPI counts with its own monitor. MPICH and UCC (-DWITH_UCC) have none, but send
 * through UCX, whose send function this program wraps. The ops reduce_folds and allreduce_folds
 * also show a tree in shared memory: each operand that a rank folds counts as a message to itself. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "crowded.h"

#define MOST_RANKS 64
#define WORLD MPI_COMM_WORLD
#define MUST(call) do { if (call) { fprintf(stderr, "%s failed\n", #call); MPI_Abort(WORLD, 1); } } while (0)
#define IS(name) (strcmp(op, name) == 0)

struct sent { unsigned long bytes[MOST_RANKS], messages[MOST_RANKS]; };

static int rank, size, folds;

#ifdef WITH_UCC
#include "probe_ucc.h"
#else
static void start_library(void) {}

static void count_fold(void *in, void *inout, int *n, MPI_Datatype *type) { (void)in, (void)inout, (void)n, (void)type, folds++; }

#ifndef OPEN_MPI
static void send_to_all(void *in, int *counts, void *out, int *expected, int *offsets) {
	MPI_Alltoallv(in, counts, offsets, MPI_BYTE, out, expected, offsets, MPI_BYTE, WORLD);
}
#endif

static void call(const char *op, void *in, void *out, int n) {
	int counts[MOST_RANKS];
	for (int i = 0; i < size; i++) counts[i] = n;
	MPI_Op counted;
	MPI_Op_create(count_fold, 1, &counted);
	if IS("reduce_folds") MPI_Reduce(in, out, n, MPI_INT, counted, 0, WORLD);
	if IS("allreduce_folds") MPI_Allreduce(in, out, n, MPI_INT, counted, WORLD);
	MPI_Op_free(&counted);
	if IS("barrier") MPI_Barrier(WORLD);
	if IS("bcast") MPI_Bcast(in, n, MPI_INT, 0, WORLD);
	if IS("reduce") MPI_Reduce(in, out, n, MPI_INT, MPI_SUM, 0, WORLD);
	if IS("allreduce") MPI_Allreduce(in, out, n, MPI_INT, MPI_SUM, WORLD);
	if IS("allgather") MPI_Allgather(in, n, MPI_INT, out, n, MPI_INT, WORLD);
	if IS("alltoall") MPI_Alltoall(in, n, MPI_INT, out, n, MPI_INT, WORLD);
	if IS("gather") MPI_Gather(in, n, MPI_INT, out, n, MPI_INT, 0, WORLD);
	if IS("scatter") MPI_Scatter(in, n, MPI_INT, out, n, MPI_INT, 0, WORLD);
	if IS("reduce_scatter") MPI_Reduce_scatter(in, out, counts, MPI_INT, MPI_SUM, WORLD);
	if IS("scan") MPI_Scan(in, out, n, MPI_INT, MPI_SUM, WORLD);
	if IS("exscan") MPI_Exscan(in, out, n, MPI_INT, MPI_SUM, WORLD);
}
#endif

#if OMPI_MAJOR_VERSION == 4
static struct sent total;

/* In 4.1 the monitor's counters cannot be read while the program runs, so this wraps what feeds them. */
void mca_common_monitoring_record_pml(int to, size_t bytes, int tag) {
	total.bytes[to] += bytes, total.messages[to]++;
	void *monitor = dlopen("libmca_common_monitoring.so", RTLD_LAZY);
	MUST(!monitor);
	((typeof(&mca_common_monitoring_record_pml))dlsym(monitor, __func__))(to, bytes, tag);
}

static void start_counting(void) {}
static struct sent so_far(void) { return total; }
#elif defined OPEN_MPI
static MPI_T_pvar_session session;
static MPI_T_pvar_handle bytes, messages;

static void watch(const char *name, MPI_T_pvar_handle *handle) {
	MPI_Comm world = WORLD;
	int index, count;
	MUST(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_SIZE, &index));
	MUST(MPI_T_pvar_handle_alloc(session, index, &world, handle, &count));
	MUST(MPI_T_pvar_start(session, *handle));
}

static void start_counting(void) {
	int provided;
	MUST(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
	MUST(MPI_T_pvar_session_create(&session));
	watch("pml_monitoring_messages_size", &bytes);
	watch("pml_monitoring_messages_count", &messages);
}

static struct sent so_far(void) {
	struct sent total;
	MUST(MPI_T_pvar_read(session, bytes, total.bytes));
	MUST(MPI_T_pvar_read(session, messages, total.messages));
	return total;
}
#else
#include <ucp/api/ucp.h>

static ucp_ep_h endpoints[MOST_RANKS];
static struct sent total;
static int learning;

ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h to, const void *data, size_t count, ucp_tag_t tag, const ucp_request_param_t *p) {
	size_t bytes = p->op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE ? count * (p->datatype >> UCP_DATATYPE_SHIFT) : count;
	if (learning && bytes >= 1 && bytes <= (size_t)size) endpoints[bytes - 1] = to;
	for (int i = 0; i < size; i++)
		if (endpoints[i] == to) total.bytes[i] += bytes, total.messages[i]++;
	return ((typeof(&ucp_tag_send_nbx))dlsym(RTLD_NEXT, __func__))(to, data, count, tag, p);
}

/* Sending i+1 bytes to each rank i shows which endpoint leads there. */
static void start_counting(void) {
	static char in[MOST_RANKS * MOST_RANKS], out[sizeof in];
	int counts[MOST_RANKS], expected[MOST_RANKS], offsets[MOST_RANKS];
	for (int i = 0; i < size; i++) counts[i] = i + 1, expected[i] = rank + 1, offsets[i] = i * MOST_RANKS;
	learning = 1;
	send_to_all(in, counts, out, expected, offsets);
	learning = 0;
}

static struct sent so_far(void) { return total; }
#endif

static void print_variable(const char *name) {
	int provided, index, count, value;
	MPI_T_cvar_handle handle;
	MUST(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
	MUST(MPI_T_cvar_get_index(name, &index));
	MUST(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
	MUST(MPI_T_cvar_read(handle, &value));
	printf("%d\n", value);
}

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	if (argc == 2) print_variable(argv[1]);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &size);
	MUST(size > MOST_RANKS);
	start_library();
	start_counting();
	char name[32];
	snprintf(name, sizeof name, "sent.%d", rank);
	FILE *file = fopen(name, "w");
	MUST(!file);
	for (int arg = 1; arg + 1 < argc; arg += 2) {
		int n = atoi(argv[arg + 1]) / sizeof(int);
		int *in = calloc(n * size + 1, sizeof(int)), *out = calloc(n * size + 1, sizeof(int));
		struct sent before = so_far();
		call(argv[arg], in, out, n);
		struct sent after = so_far();
		for (int i = 0; i < size; i++)
			if (i != rank && after.messages[i] > before.messages[i])
				fprintf(file, "%d %d %d %lu %lu\n", arg / 2, rank, i, after.bytes[i] - before.bytes[i], after.messages[i] - before.messages[i]);
		if (folds) fprintf(file, "%d %d %d 0 %d\n", arg / 2, rank, rank, folds), folds = 0;
		free(in);
		free(out);
	}
	MUST(fclose(file));
	return MPI_Finalize();
}
