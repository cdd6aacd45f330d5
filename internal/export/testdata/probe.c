/* probe OP BYTES [LATE]: calls one collective. With LATE, that rank enters two seconds
 * after the others, and each rank that had to wait for it prints its number. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef WITH_UCC
#include <ucc/api/ucc.h>
#define MUST(call) do { if ((call) != UCC_OK) MPI_Abort(MPI_COMM_WORLD, __LINE__); } while (0)

static ucc_context_h context;
static ucc_team_h team;

static ucc_status_t gather(void *in, void *out, size_t n, void *info, void **request) {
	return MPI_Allgather(in, n, MPI_BYTE, out, n, MPI_BYTE, MPI_COMM_WORLD) ? UCC_ERR_NO_MESSAGE : UCC_OK;
}
static ucc_status_t done(void *request) { return UCC_OK; }

static void start(int rank, int size) {
	ucc_oob_coll_t oob = {.allgather = gather, .req_test = done, .req_free = done, .n_oob_eps = size, .oob_ep = rank};
	ucc_lib_config_h lib_config;
	ucc_context_config_h config;
	ucc_lib_h lib;
	MUST(ucc_lib_config_read(NULL, NULL, &lib_config));
	MUST(ucc_init(&(ucc_lib_params_t){.mask = UCC_LIB_PARAM_FIELD_THREAD_MODE}, lib_config, &lib));
	MUST(ucc_context_config_read(lib, NULL, &config));
	MUST(ucc_context_create(lib, &(ucc_context_params_t){.mask = UCC_CONTEXT_PARAM_FIELD_OOB, .oob = oob}, config, &context));
	MUST(ucc_team_create_post(&context, 1, &(ucc_team_params_t){.mask = UCC_TEAM_PARAM_FIELD_OOB, .oob = oob}, &team));
	while (ucc_team_create_test(team) == UCC_INPROGRESS) ucc_context_progress(context);
}

static void bcast(void *data, int n) {
	ucc_coll_req_h request;
	ucc_coll_args_t args = {.coll_type = UCC_COLL_TYPE_BCAST, .src.info = {data, n, UCC_DT_INT8, UCC_MEMORY_TYPE_HOST}};
	MUST(ucc_collective_init(&args, &request, team));
	MUST(ucc_collective_post(request));
	for (; ucc_collective_test(request) == UCC_INPROGRESS; usleep(100)) ucc_context_progress(context);
	MUST(ucc_collective_finalize(request));
}
#else
static void start(int rank, int size) {}
static void bcast(void *data, int n) { MPI_Bcast(data, n, MPI_BYTE, 0, MPI_COMM_WORLD); }
#endif

int main(int argc, char **argv) {
	int rank, size, n = atoi(argv[2]);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	start(rank, size);
	char *in = calloc(n, size), *out = calloc(n, size);
	if (argc > 3) {
		bcast(in, n); /* makes the connections */
		MPI_Barrier(MPI_COMM_WORLD);
		if (rank == atoi(argv[3])) sleep(2);
	}
	double began = MPI_Wtime();
	if (!strcmp(argv[1], "bcast")) bcast(in, n);
	if (!strcmp(argv[1], "allreduce")) MPI_Allreduce(in, out, n / 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	if (!strcmp(argv[1], "allgather")) MPI_Allgather(in, n, MPI_BYTE, out, n, MPI_BYTE, MPI_COMM_WORLD);
	if (argc > 3 && MPI_Wtime() - began > 1) printf("waited %d\n", rank);
	return MPI_Finalize();
}
