// What the PMIx client of libsimrun-mpi needs, for a rank that uses verbs on the wall clock.
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "../libsimrun-mpi/rank.h"

const char ticket_variable[] = "SIMRUN_VERBS";

bool joined;
struct setup setup;
const struct function *current;

__attribute__((constructor)) static void begin_process(void) {
	const char *rank = getenv("SIMRUN_RANK");
	joined = rank && getenv(ticket_variable);
	if (!joined)
		return;
	setup.rank = atoi(rank);
	setvbuf(stdout, NULL, _IOLBF, 0); // as on mpirun's terminal
}

void end_job(int status, const char *format, ...) {
	va_list arguments;
	va_start(arguments, format);
	fflush(NULL);
	fprintf(stderr, "simrun: rank %d ", (int)setup.rank);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	_exit(status > 0 ? status : EXIT_FAILURE);
}

void *simrun_allocate(size_t size) {
	void *memory = calloc(1, size);
	if (!memory)
		end_job(-1, "is out of memory");
	return memory;
}

static void check(int error) {
	if (error)
		end_job(-1, "cannot use its launcher: %s", strerror(error));
}

void publish(const char *name, struct value value, const void *bytes) {
	struct entry *entry = begin_publish((struct entry){.value = value});
	snprintf(entry->key.name, sizeof entry->key.name, "%s", name);
	bool fits = padded(value.bytes_count) <= room();
	if (fits)
		put(bytes, value.bytes_count);
	check(end(fits ? call(NULL, 0) : EMSGSIZE));
}

struct value lookup(int64_t rank, const char *name, char **bytes) {
	struct value value;
	struct key *key = begin_lookup((struct key){.rank = rank});
	snprintf(key->name, sizeof key->name, "%s", name);
	int error = call(&value, sizeof value);
	*bytes = simrun_allocate(value.bytes_count + 1);
	get(*bytes, value.bytes_count);
	check(end(error));
	return value;
}

// The only pause is a fence. A peer may need this rank's answers to get there, so the library keeps working.
const void *yield(struct pause pause) {
	enum { NAP_MICROSECONDS = 500 };
	static struct fence next;
	(void)pause;
	void *mpi = dlopen("libmpi.so.40", RTLD_LAZY | RTLD_NOLOAD);
	int (*progress)(void) = mpi ? dlsym(mpi, "opal_progress") : NULL;
	next.number++;
	for (;;) {
		struct fence passed;
		check(call_fence(next, &passed));
		if (passed.number >= next.number)
			return NULL;
		if (!progress || !progress())
			usleep(NAP_MICROSECONDS);
	}
}
