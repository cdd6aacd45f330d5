/* legal OP COUNT...: makes every kind of legal call of each op with so many integers, on several
 * communicators and from several roots, and checks each rank's data. It prints the calls that
 * went wrong and fails, or prints "checked N calls". */
#define _GNU_SOURCE
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "crowded.h"

#define MOST_RANKS 64
#define UNTOUCHED 0xdeadbeefu
#define IS(name) (strcmp(op, name) == 0)
#define NONE MPI_DATATYPE_NULL
#define INT MPI_UNSIGNED

/* How a call departs from the plainest. IGNORED passes nothing for the arguments that MPI ignores,
 * and with MIXED the root, or every other rank, describes its integers as one of a derived type. */
enum kind { PLAIN, IN_PLACE, IGNORED, MIXED, ORDERED, ORDERED_IN_PLACE, KINDS };
static const char *const kinds[] = {"plain", "in place", "ignored arguments", "mixed types", "ordered", "ordered in place"};

static struct {
	const char *op;
	MPI_Comm comm;
	int rank, size, root, n;
	enum kind kind;
	unsigned *in, *out;
} c;

static MPI_Op composition;
static int calls, wrong;

static unsigned value(int rank, int i) { return (rank * 7919u + i * 104729u + calls) * 2654435761u | 0x10000u; }

/* An integer stands for the map x -> high * x + low. Composing maps is associative, and does not commute. */
static unsigned compose(unsigned a, unsigned b) {
	return (a >> 16) * (b >> 16) << 16 | ((a >> 16) * (b & 0xffff) + (a & 0xffff)) % 0x10000;
}

static void compose_all(void *in, void *inout, int *n, MPI_Datatype *type) {
	(void)type;
	for (int i = 0; i < *n; i++) ((unsigned *)inout)[i] = compose(((unsigned *)in)[i], ((unsigned *)inout)[i]);
}

static int ordered(void) { return c.kind == ORDERED || c.kind == ORDERED_IN_PLACE; }

static unsigned folded(int ranks, int i) {
	unsigned result = value(0, i);
	for (int r = 1; r < ranks; r++) result = ordered() ? compose(result, value(r, i)) : result + value(r, i);
	return result;
}

static void expect(int at, unsigned want) {
	static int last = -1;
	if (c.out[at] == want || last == calls) return;
	last = calls, wrong = 1;
	printf("wrong: %s, %s, of %d on %d ranks from root %d: rank %d, element %d\n", c.op, kinds[c.kind], c.n, c.size, c.root, c.rank, at);
	fflush(stdout);
}

static void fill(unsigned *to, int n) {
	for (int i = 0; i < n; i++) to[i] = value(c.rank, i);
}

static void reduce(const char *op) {
	int counts[MOST_RANKS], n = c.n, total = n, first = 0, ranks = c.size;
	if (IS("reduce_scatter") || IS("reduce_scatter_block")) {
		/* These have no root, so the calls for the other roots have unequal blocks. */
		total = 0;
		for (int r = 0; r < c.size; r++) {
			counts[r] = IS("reduce_scatter") && c.root > 0 ? c.n * (r % 3) : c.n;
			if (r == c.rank) first = total, n = counts[r];
			total += counts[r];
		}
	}
	int receives = !IS("reduce") || c.rank == c.root;
	int in_place = receives && (c.kind == IN_PLACE || c.kind == ORDERED_IN_PLACE);
	fill(in_place ? c.out : c.in, total);
	void *in = in_place ? MPI_IN_PLACE : c.in;
	MPI_Op how = ordered() ? composition : MPI_SUM;
	if IS("reduce") MPI_Reduce(in, receives ? c.out : NULL, n, INT, how, c.root, c.comm);
	if IS("allreduce") MPI_Allreduce(in, c.out, n, INT, how, c.comm);
	if IS("reduce_scatter") MPI_Reduce_scatter(in, c.out, counts, INT, how, c.comm);
	if IS("reduce_scatter_block") MPI_Reduce_scatter_block(in, c.out, n, INT, how, c.comm);
	if IS("scan") MPI_Scan(in, c.out, n, INT, how, c.comm), ranks = c.rank + 1;
	if IS("exscan") MPI_Exscan(in, c.out, n, INT, how, c.comm), ranks = c.rank;
	for (int i = 0; i < n && receives && ranks > 0; i++) expect(i, folded(ranks, first + i));
	expect(total, UNTOUCHED);
}

/* side is the arguments that describe one buffer. */
struct side { void *at; int n; MPI_Datatype type; };

static void move(const char *op) {
	int n = c.n, is_root = c.rank == c.root, rooted = IS("bcast") || IS("gather") || IS("scatter");
	struct side in = {c.in, n, INT}, out = {c.out, n, INT}, nothing = {NULL, 0, NONE};
	MPI_Datatype block;
	MPI_Type_contiguous(n, INT, &block);
	MPI_Type_commit(&block);
	if (c.kind == MIXED && (rooted ? is_root : c.rank % 2)) in.n = out.n = 1, in.type = out.type = block;
	fill(c.in, n * c.size);
	if (IS("bcast") && is_root) fill(c.out, n);
	if (c.kind == IGNORED && !is_root && IS("gather")) out = nothing;
	if (c.kind == IGNORED && !is_root && IS("scatter")) in = nothing;
	if ((c.kind == IN_PLACE || c.kind == IGNORED) && (is_root || !rooted) && !IS("bcast")) {
		struct side *own = IS("scatter") ? &out : &in;
		if (c.kind == IGNORED && (rooted || c.rank % 2)) *own = nothing;
		own->at = MPI_IN_PLACE;
		if IS("alltoall") fill(c.out, n * c.size);
		else if IS("scatter") memcpy(c.out, c.in + c.rank * n, n * sizeof *c.in);
		else fill(c.out + c.rank * n, n);
	}
	if IS("bcast") MPI_Bcast(out.at, out.n, out.type, c.root, c.comm);
	if IS("gather") MPI_Gather(in.at, in.n, in.type, out.at, out.n, out.type, c.root, c.comm);
	if IS("scatter") MPI_Scatter(in.at, in.n, in.type, out.at, out.n, out.type, c.root, c.comm);
	if IS("allgather") MPI_Allgather(in.at, in.n, in.type, out.at, out.n, out.type, c.comm);
	if IS("alltoall") MPI_Alltoall(in.at, in.n, in.type, out.at, out.n, out.type, c.comm);
	MPI_Type_free(&block);
	int one = IS("bcast") || IS("scatter"), blocks = one ? 1 : is_root || !rooted ? c.size : 0;
	int first = IS("scatter") || IS("alltoall") ? c.rank * n : 0;
	for (int r = 0; r < blocks; r++)
		for (int i = 0; i < n; i++) expect(r * n + i, value(one ? c.root : r, first + i));
	expect(blocks * n, UNTOUCHED);
}

static void check(const char *op) {
	int reduces = strstr(op, "reduce") || strstr(op, "scan"), room = 2 * c.n * c.size + 1;
	int rooted = IS("bcast") || IS("reduce") || IS("gather") || IS("scatter") || IS("reduce_scatter");
	c.op = op, c.in = malloc(room * sizeof *c.in), c.out = malloc(room * sizeof *c.out);
	int roots[] = {0, c.size - 1, c.size / 3};
	for (int r = 0; r < (rooted ? 3 : 1); r++)
		for (c.kind = PLAIN, c.root = roots[r]; c.kind < KINDS; c.kind++) {
			if (reduces ? c.kind == IGNORED || c.kind == MIXED : ordered()) continue;
			if (IS("bcast") && c.kind != PLAIN && c.kind != MIXED) continue;
			/* With no rules at all, Open MPI leaves stray messages if an empty type meets a count of 0. */
			if (c.kind == MIXED && c.n == 0) continue;
			for (int i = 0; i < room; i++) c.out[i] = UNTOUCHED;
			if IS("barrier") MPI_Barrier(c.comm);
			else if (reduces) reduce(op);
			else move(op);
			calls++;
		}
	free(c.in);
	free(c.out);
}

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	int rank, size, checked = 0;
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Op_create(compose_all, 0, &composition);
	/* All ranks; then all but one, beside that one; then two beside the rest. */
	for (int apart = 0; apart < 3; apart++) {
		MPI_Comm_split(MPI_COMM_WORLD, rank < size - apart, rank, &c.comm);
		MPI_Comm_rank(c.comm, &c.rank);
		MPI_Comm_size(c.comm, &c.size);
		for (int arg = 1; arg + 1 < argc; arg += 2) c.n = atoi(argv[arg + 1]), check(argv[arg]);
		checked += calls, calls = 0;
		MPI_Comm_free(&c.comm);
	}
	if (rank == 0) printf("checked %d calls\n", checked);
	MPI_Finalize();
	return wrong;
}
