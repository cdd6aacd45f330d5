// Programs that misbehave, or that look at the clock. The argument names one.
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static int value, flag;

static void deadlock(void) { MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 7, WORLD, MPI_STATUS_IGNORE); }

static void skips_barrier(void) { rank == 1 ? deadlock() : (void)MPI_Barrier(WORLD); }

static void spins(void) {
	while (rank == 1 && !flag)
		MPI_Iprobe(0, 9, WORLD, &flag, MPI_STATUS_IGNORE);
}

static void aborts(void) { rank == 2 ? MPI_Abort(WORLD, 3) : MPI_Barrier(WORLD); }

static void crashes(void) { rank == 2 ? raise(SIGSEGV) : MPI_Barrier(WORLD); }

static void crashes_beside_endless_work(void) {
	for (volatile bool working = rank == 0; working;) {}
	crashes();
}

static void forgets_finalize(void) { rank == 2 ? exit(0) : (void)MPI_Barrier(WORLD); }

static void hangs(void) {
	printf("%d\n", (int)getpid());
	MPI_Barrier(WORLD);
	if (rank == size - 1)
		pause();
}

static void shares_window(void) { MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, WORLD, &(void *){0}, &(MPI_Win){0}); }

static void sums(void) {
	static double block[1 << 14];
	for (int i = 0; i < 20; i++)
		MPI_Allreduce(MPI_IN_PLACE, block, sizeof block / sizeof *block, MPI_DOUBLE, MPI_SUM, WORLD);
	printf("rank %d at %.9f\n", rank, MPI_Wtime());
}

static double seconds(clockid_t id) {
	struct timespec now;
	clock_gettime(id, &now);
	return now.tv_sec + now.tv_nsec * 1e-9;
}

// waits has rank 1 test for a message that rank 0 sends after sleeping for an hour.
static void waits(void) {
	double start = MPI_Wtime(), uptime = seconds(CLOCK_MONOTONIC);
	MPI_Request r;
	if (rank == 0) {
		for (int i = 0; i < 100000; i++)
			MPI_Iprobe(1, 0, WORLD, &flag, MPI_STATUS_IGNORE);
		printf("probes took %.1f ms\n", (MPI_Wtime() - start) * 1e3);
		while (MPI_Wtime() < start + 0.01) {}
		usleep(1990000);
		MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD);
		sleep(3600);
		printf("slept for %.3f s\n", seconds(CLOCK_MONOTONIC) - uptime);
	} else if (rank == 1) {
		for (MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, &r); !flag;)
			MPI_Test(&r, &flag, MPI_STATUS_IGNORE);
		printf("tested for %.4f s\n", MPI_Wtime() - start);
	}
}

static void naps(void) {
	MPI_Request r;
	int count = 0;
	for (MPI_Ibarrier(WORLD, &r); !flag; count++) {
		usleep(1000);
		MPI_Test(&r, &flag, MPI_STATUS_IGNORE);
	}
	printf("napped %d times\n", count);
}

// works uses 20 ms of real CPU time. A clock's id for this very thread is beyond simrun's reach.
static void works(void) {
	clockid_t real_cpu;
	clock_getcpuclockid(getpid(), &real_cpu);
	double start = MPI_Wtime();
	for (double from = seconds(real_cpu); seconds(real_cpu) < from + 0.02;) {}
	printf("worked for %.0f ms\n", (MPI_Wtime() - start) * 1e3);
}

static void *time_millisecond(void *unused) {
	for (double start = MPI_Wtime(); MPI_Wtime() < start + 1e-3;) {}
	return NULL;
}

static void times_on_thread(void) {
	pthread_t thread;
	pthread_create(&thread, NULL, time_millisecond, NULL);
	pthread_join(thread, NULL);
}

// watches_window has rank 0 wait for the last rank's store in four ways, none of which sends anything.
static void watches_window(void) {
	volatile int *cell;
	MPI_Win window;
	MPI_Win_allocate(sizeof *cell, 1, MPI_INFO_NULL, WORLD, &cell, &window);
	*cell = 0;
	for (int way = 1; way <= 4; way++) {
		MPI_Barrier(WORLD);
		if (rank == size - 1) {
			usleep(100);
			MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
			MPI_Accumulate(&way, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_REPLACE, window);
			MPI_Win_unlock(0, window);
		} else if (rank == 0 && way == 1) {
			while (value != way) {
				MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
				value = *cell;
				MPI_Win_unlock(0, window);
			}
		} else if (rank == 0) {
			MPI_Win_lock_all(0, window);
			while (way == 2 && *cell != way)
				MPI_Win_sync(window);
			while (way == 3 && *cell != way)
				MPI_Win_flush_all(window);
			while (way == 4 && value != way) {
				MPI_Get(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
				MPI_Win_flush(0, window);
			}
			MPI_Win_unlock_all(window);
			printf("saw %d\n", *cell);
		}
	}
	MPI_Win_free(&window);
}

// counts_arrivals has the first ranks loop on a counter in rank 0's window, to which the others add.
static void counts_arrivals(void) {
	int *counter;
	MPI_Win window;
	MPI_Win_allocate(sizeof *counter, 1, MPI_INFO_NULL, WORLD, &counter, &window);
	for (int watchers = 1; watchers < size; watchers++) {
		*counter = value = 0;
		MPI_Barrier(WORLD);
		MPI_Win_lock_all(0, window);
		if (rank >= watchers) {
			usleep(20);
			MPI_Fetch_and_op(&(int){1}, &value, MPI_INT, 0, 0, MPI_SUM, window);
		}
		while (rank < watchers && value < size - watchers) {
			MPI_Fetch_and_op(NULL, &value, MPI_INT, 0, 0, MPI_NO_OP, window);
			MPI_Win_flush(0, window);
		}
		MPI_Win_unlock_all(window);
		MPI_Barrier(WORLD);
		if (rank == 0)
			printf("counted %d\n", value);
	}
	MPI_Win_free(&window);
}

// chats has two ranks exchange small messages for a second and a half.
static void chats(void) {
	for (double end = MPI_Wtime() + 1.5; !flag; MPI_Bcast(&flag, 1, MPI_INT, 0, WORLD)) {
		MPI_Barrier(WORLD);
		flag = MPI_Wtime() > end;
	}
}

static void names_library(void) {
	static char version[MPI_MAX_LIBRARY_VERSION_STRING];
	MPI_Get_library_version(version, &value);
	puts(version);
}

static void names_app(void) {
	int *app;
	MPI_Comm_get_attr(WORLD, MPI_APPNUM, &app, &flag);
	printf("rank %d is of app %d\n", rank, flag ? *app : -1);
}

static void splits_node(void) {
#ifdef OPEN_MPI
	const int levels[] = {OMPI_COMM_TYPE_L3CACHE, OMPI_COMM_TYPE_NUMA, OMPI_COMM_TYPE_SOCKET};
	int sizes[3];
	for (int i = 0; i < 3; i++) {
		MPI_Comm part;
		MPI_Comm_split_type(WORLD, levels[i], 0, MPI_INFO_NULL, &part);
		MPI_Comm_size(part, &sizes[i]);
		MPI_Comm_free(&part);
	}
	printf("cache %d numa %d socket %d\n", sizes[0], sizes[1], sizes[2]);
#endif
}

// leaves_transfers leaves a buffered send and a freed receive for MPI_Finalize to end.
static void leaves_transfers(void) {
	static char block[1 << 20], attached[2 << 20];
	MPI_Request r;
	if (rank == 0) {
		MPI_Buffer_attach(attached, sizeof attached);
		block[sizeof block - 1] = 7;
		MPI_Bsend(block, sizeof block, MPI_CHAR, 2, 0, WORLD);
	} else if (rank == 1) {
		MPI_Irecv(block, sizeof block, MPI_CHAR, 2, 0, WORLD, &r);
		MPI_Request_free(&r);
	} else if (rank == 2) {
		usleep(100);
		MPI_Recv(block, sizeof block, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
		MPI_Send(block, sizeof block, MPI_CHAR, 1, 0, WORLD);
		printf("passed on %d\n", block[sizeof block - 1]);
	}
}

static void mixes(void) {
	static int block[4096];
	MPI_Comm half;
	MPI_Comm_split(WORLD, rank % 2, 0, &half);
	for (int i = 0; i < 3; i++) {
		MPI_Bcast(block, 1024, MPI_INT, 0, WORLD);
		MPI_Allreduce(MPI_IN_PLACE, block, 2, MPI_DOUBLE, MPI_SUM, half);
	}
	MPI_Gather(rank ? block : MPI_IN_PLACE, rank ? 5 : 0, rank ? MPI_INT : MPI_DATATYPE_NULL, block, 5, MPI_INT, 0, WORLD);
	MPI_Barrier(WORLD);
	MPI_Request r;
	MPI_Ibarrier(WORLD, &r);
	MPI_Wait(&r, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	know_place();
#define CASE(name) if (!strcmp(argv[1], #name)) name();
	CASE(deadlock) CASE(skips_barrier) CASE(spins) CASE(aborts) CASE(crashes) CASE(crashes_beside_endless_work) CASE(forgets_finalize)
	CASE(hangs) CASE(shares_window) CASE(sums) CASE(waits) CASE(naps) CASE(works) CASE(mixes)
	CASE(times_on_thread) CASE(watches_window) CASE(counts_arrivals) CASE(chats) CASE(names_library) CASE(names_app) CASE(leaves_transfers)
	CASE(splits_node)
	return MPI_Finalize();
}
