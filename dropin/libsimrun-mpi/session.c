// A rank's life, from the start of its process to the end.
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#include "rank.h"

bool emulated, joined;
struct setup setup;

static bool attached;

const struct setup *simrun_setup(void) { return joined ? &setup : NULL; }

void simrun_attach(void) { attached = true; }

const uint16_t *nodes(void) {
	static char *numbers;
	if (!numbers)
		lookup(ANY_RANK, "simrun.nodes", &numbers);
	return (const uint16_t *)numbers;
}

static void leave_job(void) { emulated = joined = false; }

__attribute__((constructor)) static void begin_process(void) {
	emulated = getenv(ticket_variable);
	if (!emulated)
		return;
	pthread_atfork(NULL, NULL, leave_job);
	setvbuf(stdout, NULL, _IOLBF, 0); // as on mpirun's terminal
	// A script that starts the program keeps the real clock.
	if (dlsym(RTLD_NEXT, "PMPI_Init"))
		start_clock();
}

__attribute__((destructor)) static void end_process(void) {
	if (!joined || depth > 0 || !take_rank())
		return;
	stop_computing();
	yield((struct pause){.until = UNTIL_NEVER});
	leave_job();
}

static void join_job(void) {
	if (!join())
		_Exit(EXIT_FAILURE);
	joined = true;
	// A rank that is woken then waits its turn, so that simrun can wake many in one of its own.
	sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
	append(OP_START, "", 0, 0);
	setup = *(const struct setup *)yield((struct pause){.until = UNTIL_CHARGED});
	start_clock();
}

int init(void *real_init, word *arguments) {
	if (joined)
		return invoke(real_init, arguments); // for the library to refuse
	if (emulated)
		join_job();
	recognise_library();
	if (emulated)
		configure_library();
	int error = invoke(real_init, arguments), size = 0;
	if (error)
		return error;
	if (emulated) {
		MPI(Comm_size, library.world, (word)&size);
		if (size != setup.size)
			end_job(-1, "its MPI library has not joined simrun's job, and would run alone; simrun needs an Open MPI that loads libpmix, or an MPICH that speaks PMI-1");
		if (!attached)
			end_job(-1, "its MPI library uses neither PSM2 nor libfabric, so its traffic would take no time; use a build that has one of them");
		watch_reductions();
		yield((struct pause){.until = UNTIL_FENCED});
	}
	start_profile();
	return 0;
}

int init_thread(void *real_init, word *arguments) {
	enum { REQUIRED = 2, THREAD_SERIALIZED = 2 };
	bool lowered = emulated && (int)arguments[REQUIRED] > THREAD_SERIALIZED;
	if (lowered)
		arguments[REQUIRED] = THREAD_SERIALIZED;
	int error = init(real_init, arguments);
	if (lowered && setup.rank == 0)
		warn("the program asks for MPI_THREAD_MULTIPLE, and is given MPI_THREAD_SERIALIZED");
	return error;
}

// MPICH closes its endpoint without waiting for other ranks, and only then waits for buffered
// sends. So those end first, and receives whose requests were freed stay until all ranks are here.
static void end_mpich_traffic(void) {
	MPI(Buffer_detach, (word)&(void *){0}, (word)&(int){0});
	yield((struct pause){.until = UNTIL_FENCED});
	poll_library();
}

int finalize(void *real_finalize, word *arguments) {
	write_profile();
	if (joined && !library.open_mpi)
		end_mpich_traffic();
	int error = invoke(real_finalize, arguments);
	if (joined)
		yield((struct pause){.until = UNTIL_CHARGED}); // which tells simrun that it has returned
	return error;
}

int abort_job(void *real_abort, word *arguments) {
	if (joined)
		end_job((uint8_t)arguments[1], "called MPI_Abort with the code %d", (int)arguments[1]);
	return invoke(real_abort, arguments);
}

// MPICH takes each rank for a node, so we give the program its real neighbours.
int split_type(void *real_split, word *arguments) {
	enum { COMM, TYPE, KEY, INFO, PART, MPICH_TYPE_SHARED = 1 };
	if (!joined || library.open_mpi || (int)arguments[TYPE] != MPICH_TYPE_SHARED)
		return invoke(real_split, arguments);
	return MPI(Comm_split, arguments[COMM], nodes()[setup.rank], arguments[KEY], arguments[PART]);
}

int refuse_call(void *real_function, word *arguments) {
	if (!emulated)
		return invoke(real_function, arguments);
	if (!joined)
		join_job();
	bool window = strstr(current->name, "Win");
	end_job(-1, "simrun cannot run %s: %s", current->name,
		window ? "loads and stores between ranks would take no time; use MPI_Win_allocate" : "a job is the processes that call MPI_Init together");
}
