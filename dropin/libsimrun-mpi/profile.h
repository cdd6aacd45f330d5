// The profile: how often the program calls each collective, by size and shape of communicator.
#pragma once

#include "rank.h"

struct shape {
	int32_t ranks, nodes;
};

// A tally counts the calls of one function. Those that no step stands for have no op, size or shape.
struct tally {
	char function[40], op[16];
	struct shape shape;
	int64_t bytes, calls;
};

// tallies are sorted by all but their calls.
struct tallies {
	struct tally *all;
	size_t count;
};

// find_tally returns the one that has a key's fields, which it adds with no calls if need be.
struct tally *find_tally(struct tallies *, const struct tally *key);

// save_profile merges all ranks' tallies, and has rank 0 write them.
void save_profile(const char *path, struct tallies *, int rank, struct shape world);
