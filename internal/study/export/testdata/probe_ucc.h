/* The probe's collectives, through UCC. MPI only starts it. */
#include <ucc/api/ucc.h>

static ucc_context_h context;
static ucc_team_h team;

static ucc_status_t gather(void *in, void *out, size_t n, void *info, void **request) {
	return MPI_Allgather(in, n, MPI_BYTE, out, n, MPI_BYTE, WORLD) ? UCC_ERR_NO_MESSAGE : UCC_OK;
}
static ucc_status_t done(void *request) { return UCC_OK; }

static void start_library(void) {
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

static void run(ucc_coll_args_t args) {
	ucc_coll_req_h request;
	MUST(ucc_collective_init(&args, &request, team));
	MUST(ucc_collective_post(request));
	while (ucc_collective_test(request) == UCC_INPROGRESS) ucc_context_progress(context);
	MUST(ucc_collective_test(request));
	MUST(ucc_collective_finalize(request));
}

static void send_to_all(void *in, int *counts, void *out, int *expected, int *offsets) {
	run((ucc_coll_args_t){
		.coll_type = UCC_COLL_TYPE_ALLTOALLV,
		.src.info_v = {in, (ucc_count_t *)counts, (ucc_aint_t *)offsets, UCC_DT_INT8, UCC_MEMORY_TYPE_HOST},
		.dst.info_v = {out, (ucc_count_t *)expected, (ucc_aint_t *)offsets, UCC_DT_INT8, UCC_MEMORY_TYPE_HOST},
	});
}

static void run_on(ucc_coll_type_t type, void *in, int in_count, void *out, int out_count) {
	run((ucc_coll_args_t){
		.coll_type = type,
		.op = UCC_OP_SUM,
		.src.info = {in, in_count, UCC_DT_INT32, UCC_MEMORY_TYPE_HOST},
		.dst.info = {out, out_count, UCC_DT_INT32, UCC_MEMORY_TYPE_HOST},
	});
}

static void call(const char *op, void *in, void *out, int n) {
	if IS("barrier") run((ucc_coll_args_t){.coll_type = UCC_COLL_TYPE_BARRIER});
	if IS("bcast") run_on(UCC_COLL_TYPE_BCAST, in, n, out, n);
	if IS("reduce") run_on(UCC_COLL_TYPE_REDUCE, in, n, out, n);
	if IS("allreduce") run_on(UCC_COLL_TYPE_ALLREDUCE, in, n, out, n);
	if IS("allgather") run_on(UCC_COLL_TYPE_ALLGATHER, in, n, out, n * size);
	if IS("alltoall") run_on(UCC_COLL_TYPE_ALLTOALL, in, n * size, out, n * size);
	if IS("gather") run_on(UCC_COLL_TYPE_GATHER, in, n, out, n * size);
	if IS("reduce_scatter") run_on(UCC_COLL_TYPE_REDUCE_SCATTER, in, n * size, out, n);
}
