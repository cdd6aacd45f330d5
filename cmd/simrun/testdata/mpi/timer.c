// timer OP BYTES... [OP BYTES...]... makes one collective of each size, from a common start on an idle fabric.
// Each rank prints the size and its microseconds. Nothing else is sent.
#include <ctype.h>
#include <time.h>

#include "check.h"

static void call(const char *op, int bytes, void *in, void *out) {
	int n = bytes / sizeof(int);
	if (!strcmp(op, "barrier"))
		MPI_Barrier(WORLD);
	else if (!strcmp(op, "bcast"))
		MPI_Bcast(in, n, MPI_INT, 0, WORLD);
	else if (!strcmp(op, "reduce"))
		MPI_Reduce(in, out, n, MPI_INT, MPI_SUM, 0, WORLD);
	else if (!strcmp(op, "allreduce"))
		MPI_Allreduce(in, out, n, MPI_INT, MPI_SUM, WORLD);
	else if (!strcmp(op, "gather"))
		MPI_Gather(in, n, MPI_INT, out, n, MPI_INT, 0, WORLD);
	else if (!strcmp(op, "scatter"))
		MPI_Scatter(in, n, MPI_INT, out, n, MPI_INT, 0, WORLD);
	else if (!strcmp(op, "allgather"))
		MPI_Allgather(in, n, MPI_INT, out, n, MPI_INT, WORLD);
	else if (!strcmp(op, "alltoall"))
		MPI_Alltoall(in, n, MPI_INT, out, n, MPI_INT, WORLD);
	else if (!strcmp(op, "scan"))
		MPI_Scan(in, out, n, MPI_INT, MPI_SUM, WORLD);
	else if (!strcmp(op, "exscan"))
		MPI_Exscan(in, out, n, MPI_INT, MPI_SUM, WORLD);
	else {
		int counts[size];
		for (int i = 0; i < size; i++)
			counts[i] = n;
		CHECK(!strcmp(op, "reduce_scatter"));
		MPI_Reduce_scatter(in, out, counts, MPI_INT, MPI_SUM, WORLD);
	}
}

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	know_place();
	const char *op = argv[1];
	for (int i = 2; i < argc; i++) {
		if (!isdigit(argv[i][0])) {
			op = argv[i];
			continue;
		}
		int bytes = atoi(argv[i]);
		void *in = calloc(size, bytes + 1), *out = calloc(size, bytes + 1);
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){.tv_sec = 10 * i}, NULL);
		double start = MPI_Wtime();
		call(op, bytes, in, out);
		printf("%d %.3f\n", bytes, (MPI_Wtime() - start) * 1e6);
		free(in);
		free(out);
	}
	return MPI_Finalize();
}
