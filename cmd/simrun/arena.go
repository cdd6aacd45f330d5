//go:build linux

package main

/*
#include <malloc.h>

// glibc reserves 64 MiB of addresses for each thread's heap. Go's threads never use it,
// and under a batch system's ulimit -v it keeps them from starting. They start before init.
__attribute__((constructor)) static void share_one_arena(void) {
#ifdef M_ARENA_MAX
	mallopt(M_ARENA_MAX, 1);
#endif
}
*/
import "C"
