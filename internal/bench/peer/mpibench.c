/* mpibench OP BYTES ITERATIONS [warm]: prints rank 0's mean microseconds per call, back to back.
 * With a fourth argument, as many untimed calls come first.
 * OP is pingpong (half a round trip), barrier or allreduce. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum op { PINGPONG, BARRIER, ALLREDUCE };

static void repeat(enum op op, int rank, char *in, char *out, int bytes, int iterations) {
    MPI_Comm world = MPI_COMM_WORLD;
    for (int i = 0; i < iterations; i++) {
        if (op == BARRIER) {
            MPI_Barrier(world);
        } else if (op == ALLREDUCE) {
            MPI_Allreduce(in, out, bytes / 4, MPI_INT, MPI_SUM, world);
        } else if (rank == 0) {
            MPI_Send(in, bytes, MPI_BYTE, 1, 0, world);
            MPI_Recv(out, bytes, MPI_BYTE, 1, 0, world, MPI_STATUS_IGNORE);
        } else if (rank == 1) {
            MPI_Recv(out, bytes, MPI_BYTE, 0, 0, world, MPI_STATUS_IGNORE);
            MPI_Send(in, bytes, MPI_BYTE, 0, 0, world);
        }
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    if (argc < 4) MPI_Abort(MPI_COMM_WORLD, 2);
    enum op op = !strcmp(argv[1], "barrier") ? BARRIER : !strcmp(argv[1], "allreduce") ? ALLREDUCE : PINGPONG;
    int rank, bytes = atoi(argv[2]), iterations = atoi(argv[3]);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char *in = memset(malloc(bytes + 1), 1, bytes), *out = memset(malloc(bytes + 1), 2, bytes);

    if (argc > 4) repeat(op, rank, in, out, bytes, iterations);
    double start = MPI_Wtime();
    repeat(op, rank, in, out, bytes, iterations);
    double micros = (MPI_Wtime() - start) * 1e6 / iterations;
    if (rank == 0) printf("%.4f\n", op == PINGPONG ? micros / 2 : micros);
    return MPI_Finalize();
}
