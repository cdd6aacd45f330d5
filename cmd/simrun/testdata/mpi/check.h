#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(x) ((x) ? (void)0 : (void)(fprintf(stderr, "rank %d, line %d: %s\n", rank, __LINE__, #x), MPI_Abort(WORLD, 1)))

static int rank, size;

static inline void know_place(void) {
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &size);
}
