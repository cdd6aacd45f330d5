// Sums a small and a large vector over all ranks, and checks every element. Then puts a word in the next rank's window.
#include <mpi.h>
#include <stdio.h>

enum { MOST = 1 << 16 };

int main(int argc, char **argv) {
	static int in[MOST], out[MOST];
	int rank, size, length, wrong = 0;
	char node[MPI_MAX_PROCESSOR_NAME];
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Get_processor_name(node, &length);
	for (int i = 0; i < MOST; i++)
		in[i] = i + rank;
	for (int count = 1; count <= MOST; count *= 16) {
		MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
		for (int i = 0; i < count; i++)
			wrong += out[i] != size * i + size * (size - 1) / 2;
	}
	MPI_Win window;
	MPI_Win_create(out, sizeof out, sizeof *out, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	MPI_Win_fence(0, window);
	MPI_Put(in, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, window);
	MPI_Win_fence(0, window);
	wrong += out[0] != (rank + size - 1) % size;
	MPI_Win_free(&window);
	printf("rank %d of %d on %s: %d wrong\n", rank, size, node, wrong);
	MPI_Finalize();
	return wrong > 0;
}
