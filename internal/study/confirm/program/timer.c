/* timer: prints the MPI library's file and version.
 * timer CALLS TIMES: for each line "op bytes root" of the file CALLS, writes to TIMES the
 * longest and the mean time of one such call, in nanoseconds. It needs the clock that all ranks
 * share under simrun mpirun. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
#define IS(name) (strcmp(op, name) == 0)
#define SECOND 1000000000LL

static int rank, size;

static void *need(void *made) {
	if (!made) perror("timer"), MPI_Abort(WORLD, 1);
	return made;
}

static long long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * SECOND + t.tv_nsec;
}

/* Calls start at these intervals of virtual time. The ranks send nothing between them: a collective
 * would itself follow the export, and leave other caches and credits behind for the next call. */
#define INTERVAL (100 * SECOND)
static long long next_start;

/* start_together returns at the same moment on all ranks, long after the last message. */
static long long start_together(void) {
	next_start += INTERVAL;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){next_start / SECOND, next_start % SECOND}, NULL);
	return next_start;
}

static void call(const char *op, void *in, void *out, int n, MPI_Datatype type, int root, const int *counts) {
	if IS("barrier") MPI_Barrier(WORLD);
	if IS("bcast") MPI_Bcast(out, n, type, root, WORLD);
	if IS("reduce") MPI_Reduce(in, out, n, type, MPI_SUM, root, WORLD);
	if IS("allreduce") MPI_Allreduce(in, out, n, type, MPI_SUM, WORLD);
	if IS("allgather") MPI_Allgather(in, n, type, out, n, type, WORLD);
	if IS("alltoall") MPI_Alltoall(in, n, type, out, n, type, WORLD);
	if IS("gather") MPI_Gather(in, n, type, out, n, type, root, WORLD);
	if IS("scatter") MPI_Scatter(in, n, type, out, n, type, root, WORLD);
	if IS("reduce_scatter") MPI_Reduce_scatter(in, out, counts, type, MPI_SUM, WORLD);
	if IS("scan") MPI_Scan(in, out, n, type, MPI_SUM, WORLD);
	if IS("exscan") MPI_Exscan(in, out, n, type, MPI_SUM, WORLD);
}

static long long time_call(const char *op, size_t bytes, int root) {
	int doubles = bytes % sizeof(double) == 0, n = doubles ? bytes / sizeof(double) : bytes;
	size_t blocks = strstr(op, "gather") || strstr(op, "scatter") || IS("alltoall") ? size : 1;
	void *in = need(calloc(blocks, bytes + 1)), *out = need(calloc(blocks, bytes + 1));
	int *counts = need(calloc(size, sizeof *counts));
	for (int i = 0; i < size; i++) counts[i] = n;
	long long start = start_together();
	call(op, in, out, n, doubles ? MPI_DOUBLE : MPI_UINT8_T, root, counts);
	long long took = now() - start;
	free(in), free(out), free(counts);
	return took;
}

static int print_library(void) {
	char version[MPI_MAX_LIBRARY_VERSION_STRING];
	int length;
	Dl_info library;
	if (!dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_library_version"), &library)) library.dli_fname = "";
	MPI_Get_library_version(version, &length);
	return printf("%s\n%s\n", library.dli_fname, version) < 0;
}

int main(int argc, char **argv) {
	if (argc != 3) return print_library();
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &size);
	FILE *calls = need(fopen(argv[1], "r")), *times = rank == 0 ? need(fopen(argv[2], "w")) : NULL;
	char op[32];
	size_t bytes;
	int root;
	long long *took = NULL;
	int count = 0;
	next_start = now();
	MPI_Allreduce(MPI_IN_PLACE, &next_start, 1, MPI_LONG_LONG, MPI_MAX, WORLD);
	while (fscanf(calls, "%31s %zu %d", op, &bytes, &root) == 3) {
		took = need(realloc(took, (count + 1) * sizeof *took));
		/* The first call of an algorithm may set it up, as by making communicators. */
		time_call(op, bytes, root);
		took[count++] = time_call(op, bytes, root);
	}
	start_together();
	for (int i = 0; i < count; i++) {
		long long longest, sum;
		MPI_Reduce(&took[i], &longest, 1, MPI_LONG_LONG, MPI_MAX, 0, WORLD);
		MPI_Reduce(&took[i], &sum, 1, MPI_LONG_LONG, MPI_SUM, 0, WORLD);
		if (times) fprintf(times, "%lld %lld\n", longest, sum / size);
	}
	free(took);
	if (times && fclose(times)) need(NULL);
	return MPI_Finalize();
}
