// A tour of MPI that checks every result, on any even number of ranks. The argument is the ranks of a node.
#include <omp.h>

#include "check.h"

enum { LONG = 50000 };

static int left, right;

static int *ints(int count, int first) {
	int *values = malloc((count + 1) * sizeof *values);
	for (int i = 0; i < count; i++)
		values[i] = first + i;
	return values;
}

static bool counts_from(const int *values, int count, int first) {
	for (int i = 0; i < count; i++)
		if (values[i] != first + i)
			return false;
	return true;
}

static void messages(int n) {
	int *out = ints(n, rank), *in = ints(n, -7), count;
	MPI_Status status;
	MPI_Request r[2];
	MPI_Sendrecv(out, n, MPI_INT, right, 1, in, n, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &status);
	MPI_Get_count(&status, MPI_INT, &count);
	CHECK(counts_from(in, n, left) && status.MPI_SOURCE == left && count == n);

	MPI_Irecv(in, n, MPI_INT, right, 2, WORLD, r);
	MPI_Ssend(out, n, MPI_INT, left, 2, WORLD);
	for (int done = 0; !done;)
		MPI_Test(r, &done, &status);
	CHECK(counts_from(in, n, right));

	MPI_Send_init(out, n, MPI_INT, rank, 3, WORLD, &r[0]);
	MPI_Recv_init(in, n, MPI_INT, rank, 3, WORLD, &r[1]);
	MPI_Startall(2, r);
	MPI_Waitall(2, r, (MPI_Status[2]){0});
	CHECK(counts_from(in, n, rank));
	MPI_Request_free(&r[0]);
	MPI_Request_free(&r[1]);
}

static void probes(int n) {
	int *out = ints(n, rank), *in = ints(n, -7), count, found = 0;
	MPI_Request r[3];
	MPI_Status status;
	MPI_Message message;
	for (int i = 0; i < 3; i++)
		MPI_Isend(out, n, MPI_INT, right, 10 + i, WORLD, &r[i]);
	MPI_Probe(MPI_ANY_SOURCE, 12, WORLD, &status);
	MPI_Get_count(&status, MPI_INT, &count);
	CHECK(status.MPI_SOURCE == left && count == n);
	MPI_Mprobe(left, MPI_ANY_TAG, WORLD, &message, &status);
	CHECK(status.MPI_TAG == 10);
	while (!found)
		MPI_Iprobe(left, MPI_ANY_TAG, WORLD, &found, &status);
	CHECK(status.MPI_TAG == 11);
	MPI_Mrecv(in, n, MPI_INT, &message, &status);
	CHECK(counts_from(in, n, left));
	MPI_Recv(in, n, MPI_INT, left, 12, WORLD, &status);
	MPI_Recv(in, n, MPI_INT, left, 11, WORLD, &status);
	MPI_Waitall(3, r, (MPI_Status[3]){0});
	for (int i = 0; i < 1000; i++) {
		MPI_Iprobe(MPI_ANY_SOURCE, 13, WORLD, &found, &status);
		CHECK(!found);
	}
	MPI_Barrier(WORLD);
}

static void cancel_and_truncate(void) {
	int two[2] = {0}, flag, class;
	MPI_Request r;
	MPI_Status status;
	MPI_Irecv(two, 1, MPI_INT, left, 20, WORLD, &r);
	MPI_Cancel(&r);
	MPI_Wait(&r, &status);
	MPI_Test_cancelled(&status, &flag);
	CHECK(flag);

	MPI_Comm lenient;
	MPI_Comm_dup(WORLD, &lenient);
	MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
	MPI_Isend((int[]){1, 2}, 2, MPI_INT, right, 21, lenient, &r);
	MPI_Error_class(MPI_Recv(two, 1, MPI_INT, left, 21, lenient, &status), &class);
	CHECK(class == MPI_ERR_TRUNCATE && two[1] == 0);
	MPI_Wait(&r, &status);
	MPI_Comm_free(&lenient);
}

static void derived_types(int n) {
	int *out = ints(2 * n, rank), *in = ints(n, -7);
	MPI_Datatype alternate;
	MPI_Type_vector(n, 1, 2, MPI_INT, &alternate);
	MPI_Type_commit(&alternate);
	MPI_Sendrecv(out, 1, alternate, right, 30, in, n, MPI_INT, left, 30, WORLD, MPI_STATUS_IGNORE);
	for (int i = 0; i < n; i++)
		CHECK(in[i] == left + 2 * i);
	MPI_Type_free(&alternate);
}

// CALL makes a collective, blocking or not.
#define CALL(blocking_name, other_name, ...) \
	do { \
		MPI_Request r = MPI_REQUEST_NULL; \
		memset(in, 0xff, n * p * sizeof *in); \
		blocking ? MPI_##blocking_name(__VA_ARGS__) : MPI_##other_name(__VA_ARGS__, &r); \
		MPI_Wait(&r, MPI_STATUS_IGNORE); \
	} while (0)

static void collectives(MPI_Comm comm, int n, bool blocking) {
	int me, p;
	MPI_Comm_rank(comm, &me);
	MPI_Comm_size(comm, &p);
	int root = p - 1, *block = ints(n, me * n), *all = ints(n * p, me), *in = ints(n * p, 0), sum = p * (p - 1) / 2;
	int *counts = ints(p, 0), *offsets = ints(p, 0), *bytes = ints(p, 0);
	MPI_Datatype *types = malloc(p * sizeof *types);
	for (int i = 0; i < p; i++)
		counts[i] = n, offsets[i] = i * n, bytes[i] = i * n * sizeof(int), types[i] = MPI_INT;

	CALL(Barrier, Ibarrier, comm);
	CALL(Bcast, Ibcast, me == root ? all : in, n, MPI_INT, root, comm);
	CHECK(me == root || counts_from(in, n, root));
	CALL(Gather, Igather, block, n, MPI_INT, in, n, MPI_INT, root, comm);
	CHECK(me != root || counts_from(in, n * p, 0));
	CALL(Gatherv, Igatherv, block, n, MPI_INT, in, counts, offsets, MPI_INT, root, comm);
	CHECK(me != root || counts_from(in, n * p, 0));
	CALL(Scatter, Iscatter, all, n, MPI_INT, in, n, MPI_INT, root, comm);
	CHECK(counts_from(in, n, root + me * n));
	CALL(Scatterv, Iscatterv, all, counts, offsets, MPI_INT, in, n, MPI_INT, root, comm);
	CHECK(counts_from(in, n, root + me * n));
	CALL(Allgather, Iallgather, block, n, MPI_INT, in, n, MPI_INT, comm);
	CHECK(counts_from(in, n * p, 0));
	CALL(Allgatherv, Iallgatherv, block, n, MPI_INT, in, counts, offsets, MPI_INT, comm);
	CHECK(counts_from(in, n * p, 0));
	CALL(Alltoall, Ialltoall, all, n, MPI_INT, in, n, MPI_INT, comm);
	CHECK(counts_from(in + root * n, n, root + me * n));
	CALL(Alltoallv, Ialltoallv, all, counts, offsets, MPI_INT, in, counts, offsets, MPI_INT, comm);
	CHECK(counts_from(in + root * n, n, root + me * n));
	CALL(Alltoallw, Ialltoallw, all, counts, bytes, types, in, counts, bytes, types, comm);
	CHECK(counts_from(in + root * n, n, root + me * n));
	CALL(Reduce, Ireduce, all, in, n, MPI_INT, MPI_MAX, root, comm);
	CHECK(me != root || counts_from(in, n, p - 1));
	CALL(Allreduce, Iallreduce, all, in, n, MPI_INT, MPI_SUM, comm);
	CHECK(in[0] == sum && in[n - 1] == sum + p * (n - 1));
	CALL(Reduce_scatter, Ireduce_scatter, all, in, counts, MPI_INT, MPI_MIN, comm);
	CHECK(counts_from(in, n, me * n));
	CALL(Reduce_scatter_block, Ireduce_scatter_block, all, in, n, MPI_INT, MPI_MAX, comm);
	CHECK(counts_from(in, n, p - 1 + me * n));
	CALL(Scan, Iscan, all, in, n, MPI_INT, MPI_MAX, comm);
	CHECK(counts_from(in, n, me));
	CALL(Exscan, Iexscan, all, in, n, MPI_INT, MPI_MAX, comm);
	CHECK(me == 0 || counts_from(in, n, me - 1));
}

static void keep_first(void *in, void *inout, int *count, MPI_Datatype *type) {
	(void)type;
	memmove(inout, in, *count * sizeof(int));
}

static void own_operator(void) {
	MPI_Op op;
	int first;
	MPI_Op_create(keep_first, false, &op);
	MPI_Allreduce(&(int){rank + 5}, &first, 1, MPI_INT, op, WORLD);
	CHECK(first == 5);
	MPI_Op_free(&op);
}

static void communicators(int ranks_per_node) {
	MPI_Comm half, node, between, ring;
	int count, got[2];
	MPI_Comm_split(WORLD, rank % 2, -rank, &half);
	collectives(half, 3, true);
	MPI_Intercomm_create(half, 0, WORLD, size - 1 - rank % 2, 40, &between);
	MPI_Allreduce(&(int){rank % 2}, &count, 1, MPI_INT, MPI_SUM, between);
	CHECK(count == (rank % 2 ? 0 : size / 2));

	char name[MPI_MAX_PROCESSOR_NAME], want[32];
	MPI_Get_processor_name(name, &count);
	sprintf(want, "node%d", rank / ranks_per_node);
	MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
	MPI_Comm_size(node, &count);
	CHECK(count == ranks_per_node && !strcmp(name, want));

	MPI_Cart_create(WORLD, 1, &size, (int[]){true}, false, &ring);
	MPI_Neighbor_allgather(&rank, 1, MPI_INT, got, 1, MPI_INT, ring);
	CHECK(got[0] == left && got[1] == right);
	for (MPI_Comm **c = (MPI_Comm *[]){&half, &node, &between, &ring, NULL}; *c; c++)
		MPI_Comm_free(*c);
}

static void one_sided(int n) {
	int *out = ints(n, rank), *in = ints(n, -7), *exposed = ints(n, -7), *counter, ticket, one = 1, sum;
	MPI_Win win;
	MPI_Win_create(exposed, n * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &win);
	MPI_Win_fence(0, win);
	MPI_Put(out, n, MPI_INT, right, 0, n, MPI_INT, win);
	MPI_Win_fence(0, win);
	CHECK(counts_from(exposed, n, left));
	MPI_Get(in, n, MPI_INT, right, 0, n, MPI_INT, win);
	MPI_Win_fence(0, win);
	CHECK(counts_from(in, n, rank));
	MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
	CHECK(rank || exposed[0] == left + size);
	MPI_Win_free(&win);

	MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &counter, &win);
	*counter = 0;
	MPI_Barrier(WORLD);
	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
	MPI_Fetch_and_op(&one, &ticket, MPI_INT, 0, 0, MPI_SUM, win);
	MPI_Win_unlock(0, win);
	MPI_Allreduce(&ticket, &sum, 1, MPI_INT, MPI_SUM, WORLD);
	CHECK(sum == size * (size - 1) / 2);
	MPI_Win_free(&win);
}

static void files(int n) {
	int *out = ints(n, rank * n), *in = ints(n, -7);
	MPI_Offset block = n * sizeof(int);
	MPI_File file;
	MPI_Request r;
	CHECK(!MPI_File_open(WORLD, "tour.data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file));
	MPI_File_write_at_all(file, rank * block, out, n, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_sync(file);
	MPI_Barrier(WORLD);
	MPI_File_iread_at(file, right * block, in, n, MPI_INT, &r);
	MPI_Wait(&r, MPI_STATUS_IGNORE);
	CHECK(counts_from(in, n, right * n));
	MPI_File_close(&file);
}

static void beside_threads(void) {
	int threads = 0;
#pragma omp parallel num_threads(3)
	{
#pragma omp atomic
		threads++;
#pragma omp barrier
#pragma omp master
		MPI_Allreduce(MPI_IN_PLACE, &threads, 1, MPI_INT, MPI_SUM, WORLD);
	}
	CHECK(threads == 3 * size);
}

#define STOP(call) (call, rank ? 0 : printf("%s at %.9f\n", #call, MPI_Wtime()))

int main(int argc, char **argv) {
	int provided;
	MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
	know_place();
	CHECK(provided >= MPI_THREAD_FUNNELED);
	left = (rank + size - 1) % size, right = (rank + 1) % size;
	for (int n = 1; n <= LONG; n *= LONG) {
		STOP(messages(n));
		STOP(probes(n));
		STOP(derived_types(n));
		STOP(collectives(WORLD, n, true));
		STOP(collectives(WORLD, n, false));
		STOP(one_sided(n));
		STOP(files(n));
		if (n == LONG)
			break;
	}
	STOP(cancel_and_truncate());
	STOP(own_operator());
	STOP(communicators(atoi(argv[1])));
	STOP(beside_threads());
	printf("rank %d passed\n", rank);
	return MPI_Finalize();
}
