// Merging the ranks' tallies, and writing them as a scenario's workload.
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "profile.h"

#define SIGNATURE "# Profiled by simrun"

static int compare(const struct tally *a, const struct tally *b) {
	int64_t differences[] = {
		strcmp(a->function, b->function), b->shape.ranks - a->shape.ranks, b->shape.nodes - a->shape.nodes, strcmp(a->op, b->op), a->bytes - b->bytes,
	};
	for (size_t i = 0; i < COUNT(differences); i++)
		if (differences[i])
			return differences[i] < 0 ? -1 : 1;
	return 0;
}

struct tally *find_tally(struct tallies *t, const struct tally *key) {
	size_t low = 0;
	for (size_t high = t->count; low < high;) {
		size_t middle = (low + high) / 2;
		int order = compare(&t->all[middle], key);
		if (order == 0)
			return &t->all[middle];
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (!(t->all = realloc(t->all, (t->count + 1) * sizeof *key)))
		end_job(EXIT_FAILURE, "has run out of memory");
	memmove(t->all + low + 1, t->all + low, (t->count++ - low) * sizeof *key);
	t->all[low] = *key;
	t->all[low].calls = 0;
	return &t->all[low];
}

// Communicators of one shape work side by side, so a count is that of the rank with the most.
static void merge(struct tallies *t, const struct tally *theirs) {
	struct tally *ours = find_tally(t, theirs);
	if (theirs->calls > ours->calls)
		ours->calls = theirs->calls;
}

// merge_by_messages goes up a binomial tree.
static void merge_by_messages(struct tallies *t, int rank, int size) {
	enum { TAG = 32767, ROOM_FOR_STATUS = 8 };
	word status[ROOM_FOR_STATUS];
	for (int distance = 1; distance < size; distance *= 2) {
		size_t count = t->count;
		if (rank & distance) {
			MPI(Send, (word)&count, sizeof count, library.byte, rank - distance, TAG, library.world);
			MPI(Send, (word)t->all, count * sizeof *t->all, library.byte, rank - distance, TAG, library.world);
			return;
		}
		if (rank + distance >= size)
			continue;
		MPI(Recv, (word)&count, sizeof count, library.byte, rank + distance, TAG, library.world, (word)status);
		struct tally *theirs = simrun_allocate((count + 1) * sizeof *theirs);
		MPI(Recv, (word)theirs, count * sizeof *theirs, library.byte, rank + distance, TAG, library.world, (word)status);
		for (size_t i = 0; i < count; i++)
			merge(t, &theirs[i]);
		free(theirs);
	}
}

// merge_by_file is for simrun, where messages would count as the program's.
static void merge_by_file(struct tallies *t, const char *path, int rank) {
	char name[PATH_MAX];
	snprintf(name, sizeof name, "%s.tallies", path);
	FILE *file = fopen(name, "a+e");
	if (!file || setvbuf(file, NULL, _IONBF, 0) || fwrite(t->all, sizeof *t->all, t->count, file) != t->count)
		end_job(EXIT_FAILURE, "cannot write %s: %s", name, strerror(errno));
	yield((struct pause){.until = UNTIL_FENCED});
	rewind(file);
	for (struct tally theirs; rank == 0 && fread(&theirs, sizeof theirs, 1, file);)
		merge(t, &theirs);
	fclose(file);
}

static void print(FILE *file, const struct tallies *t, struct shape world) {
	fprintf(file, SIGNATURE " on %d ranks of %d nodes. Iterations are the calls of one rank.\nworkload:%s\n", world.ranks, world.nodes,
		t->count && t->all->op[0] ? "" : " []");
	for (const struct tally *c = t->all; c < t->all + t->count; c++) {
		if (!c->op[0]) {
			fprintf(file, "  # %s has no step: %" PRId64 " calls\n", c->function, c->calls);
			continue;
		}
		fprintf(file, "  - {op: %s", c->op);
		if (strcmp(c->op, "barrier"))
			fprintf(file, ", bytes: %" PRId64, c->bytes);
		fprintf(file, ", iterations: %" PRId64, c->calls < 1000000000 ? c->calls : 1000000000);
		if (c->shape.ranks != world.ranks)
			fprintf(file, ", communicator: {ranks: %d, nodes: %d}", c->shape.ranks, c->shape.nodes);
		fprintf(file, "}\n");
	}
}

static bool may_replace(const char *path) {
	char start[sizeof SIGNATURE] = "";
	FILE *old = fopen(path, "re");
	if (!old)
		return errno == ENOENT;
	size_t length = fread(start, 1, sizeof start - 1, old);
	fclose(old);
	return length == 0 || !strcmp(start, SIGNATURE);
}

void save_profile(const char *path, struct tallies *t, int rank, struct shape world) {
	if (joined)
		merge_by_file(t, path, rank);
	else
		merge_by_messages(t, rank, world.ranks);
	if (rank > 0)
		return;
	char draft[PATH_MAX];
	snprintf(draft, sizeof draft, "%s.%d", path, (int)getpid());
	FILE *file = fopen(draft, "wxe");
	if (file)
		print(file, t, world);
	if (!file || fclose(file))
		warn("cannot write the profile to %s: %s", draft, strerror(errno));
	else if (!may_replace(path) || rename(draft, path))
		warn("%s is no profile of simrun's, or cannot be replaced; the profile is in %s", path, draft);
}
