// Counting a rank's collectives.
#include "profile.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static const char *path; // null unless there is to be a profile
static struct tallies tallies;
static int own_rank;
static struct shape world;
// hosts has the same number for ranks of one node.
static uint64_t *hosts;

static uint64_t host_hash(void) {
	char name[256] = "";
	gethostname(name, sizeof name - 1);
	uint64_t hash = UINT64_C(14695981039346656037); // FNV-1a
	for (const char *c = name; *c; c++)
		hash = (hash ^ (uint8_t)*c) * UINT64_C(1099511628211);
	return hash;
}

static int compare_hosts(const void *a, const void *b) { return memcmp(a, b, sizeof *hosts); }

static struct shape measure(word comm) {
	int size = 0;
	word group = 0, everyone = 0;
	MPI(Comm_size, comm, (word)&size);
	MPI(Comm_group, comm, (word)&group);
	MPI(Comm_group, library.world, (word)&everyone);
	int *ranks = simrun_allocate(2 * size * sizeof *ranks), *in_world = ranks + size;
	uint64_t *where = simrun_allocate(size * sizeof *where);
	for (int i = 0; i < size; i++)
		ranks[i] = i;
	MPI(Group_translate_ranks, handle_in(&group), size, (word)ranks, handle_in(&everyone), (word)in_world);
	MPI(Group_free, (word)&group);
	MPI(Group_free, (word)&everyone);
	for (int i = 0; i < size; i++)
		where[i] = in_world[i] >= 0 ? hosts[in_world[i]] : 0; // a spawned rank is in no world of ours
	qsort(where, size, sizeof *where, compare_hosts);
	struct shape shape = {size, 0};
	for (int i = 0; i < size; i++)
		shape.nodes += i == 0 || where[i] != where[i - 1];
	free(ranks);
	free(where);
	return shape;
}

// The shapes of the communicators that were used last.
static struct known {
	word comm;
	struct shape shape;
} known[64];

static struct shape shape_of(word comm) {
	static size_t oldest;
	for (size_t i = 0; i < COUNT(known); i++)
		if (same_handle(known[i].comm, comm))
			return known[i].shape;
	struct known *k = &known[oldest++ % COUNT(known)];
	*k = (struct known){comm, measure(comm)};
	return k->shape;
}

int free_comm(void *real_free, word *arguments) {
	for (size_t i = 0; path && arguments[0] && i < COUNT(known); i++)
		if (same_handle(known[i].comm, handle_in((const word *)arguments[0])))
			known[i].comm = 0;
	return invoke(real_free, arguments);
}

void start_profile(void) {
	const char *wanted = getenv("SIMRUN_PROFILE");
	if (!wanted || !*wanted)
		return;
	path = strdup(wanted);
	int size = 0;
	MPI(Comm_size, library.world, (word)&size);
	MPI(Comm_rank, library.world, (word)&own_rank);
	hosts = simrun_allocate(size * sizeof *hosts);
	for (int rank = 0; joined && rank < size; rank++)
		hosts[rank] = nodes()[rank];
	if (!joined)
		MPI(Allgather, (word) & (uint64_t){host_hash()}, sizeof *hosts, library.byte, (word)hosts, sizeof *hosts, library.byte, library.world);
	world = shape_of(library.world);
}

// A step is a collective that a workload has, with the places of its arguments. A count's type follows it.
static const struct step {
	const char *function, *op;
	int comm, count, count_at_root;
} steps[] = {
	{"MPI_Allreduce", "allreduce", 5, 2, 0}, {"MPI_Barrier", "barrier", 0, 0, 0}, {"MPI_Bcast", "bcast", 4, 1, 0},
	{"MPI_Reduce", "reduce", 6, 2, 0}, {"MPI_Scan", "scan", 5, 2, 0}, {"MPI_Exscan", "exscan", 5, 2, 0},
	{"MPI_Gather", "gather", 7, 1, 4}, {"MPI_Scatter", "scatter", 7, 4, 1},
	{"MPI_Allgather", "allgather", 6, 4, 0}, {"MPI_Alltoall", "alltoall", 6, 4, 0},
	{"MPI_Reduce_scatter_block", "reduce_scatter", 5, 2, 0}, {"MPI_Reduce_scatter", "reduce_scatter", 5, 2, 0},
};

static int64_t bytes_of(const struct step *step, const word *a, int ranks, bool large) {
	int place = step->count, rank = 0, size = 0;
	if (step->count_at_root && !MPI(Comm_rank, a[step->comm], (word)&rank) && rank == (int)a[step->comm - 1])
		place = step->count_at_root;
	int64_t count = large ? (int64_t)a[place] : (int)a[place];
	if (!strcmp(step->function, "MPI_Reduce_scatter")) { // its blocks may differ, so take their mean
		count = ranks - 1;
		for (int i = 0; i < ranks; i++)
			count += large ? ((const int64_t *)a[place])[i] : ((const int *)a[place])[i];
		count /= ranks;
	}
	if (count > 0)
		MPI(Type_size, a[place + 1], (word)&size);
	return count * size;
}

// coarse keeps three significant bits.
static int64_t coarse(int64_t bytes) {
	int64_t unit = 1;
	while (bytes / unit >= 8)
		unit *= 2;
	return (bytes + unit / 2) / unit * unit;
}

void profile(const struct function *f, const word *arguments) {
	enum { MOST_EXACT = 500 };
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	if (!path)
		return;
	pthread_mutex_lock(&mutex);
	struct tally key = {0};
	strncpy(key.function, f->name, sizeof key.function - 1);
	char *suffix = key.function + strlen(key.function) - 2;
	bool large = !strcmp(suffix, "_c");
	if (large)
		memset(suffix, 0, 2);
	for (const struct step *step = steps; step < steps + COUNT(steps); step++) {
		int between_groups = 0;
		if (strcmp(key.function, step->function) || MPI(Comm_test_inter, arguments[step->comm], (word)&between_groups) || between_groups)
			continue;
		key = (struct tally){.shape = shape_of(arguments[step->comm])};
		strcpy(key.op, step->op);
		key.bytes = step->count ? bytes_of(step, arguments, key.shape.ranks, large) : 0;
		if (tallies.count > MOST_EXACT)
			key.bytes = coarse(key.bytes);
	}
	if (key.shape.ranks != 1)
		find_tally(&tallies, &key)->calls++;
	pthread_mutex_unlock(&mutex);
}

void write_profile(void) {
	if (path)
		save_profile(path, &tallies, own_rank, world);
	path = NULL;
}
