// The skeleton of an iterative solver: exchange a halo with both neighbours, compute, and
// agree on the residual. Build it with: mpicc solver.c -o solver
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 4096 };

static double cells[CELLS + 2], next[CELLS + 2];

int main(int argc, char **argv) {
	int rank, size;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	int steps = argc > 1 ? atoi(argv[1]) : 100;
	int left = (rank + size - 1) % size, right = (rank + 1) % size;
	for (int i = 1; i <= CELLS; i++)
		cells[i] = rank;

	double start = MPI_Wtime(), residual = 0;
	for (int step = 0; step < steps; step++) {
		MPI_Sendrecv(&cells[1], 1, MPI_DOUBLE, left, 0, &cells[CELLS + 1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		MPI_Sendrecv(&cells[CELLS], 1, MPI_DOUBLE, right, 1, &cells[0], 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		double change = 0;
		for (int i = 1; i <= CELLS; i++) {
			next[i] = (cells[i - 1] + cells[i] + cells[i + 1]) / 3;
			change += (next[i] - cells[i]) * (next[i] - cells[i]);
		}
		for (int i = 1; i <= CELLS; i++)
			cells[i] = next[i];
		MPI_Allreduce(&change, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	}
	if (rank == 0)
		printf("residual %.4f after %d steps of %.2f us\n", residual, steps, (MPI_Wtime() - start) / steps * 1e6);
	MPI_Finalize();
	return 0;
}
