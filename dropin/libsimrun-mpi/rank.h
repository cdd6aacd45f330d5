// The library that simrun mpirun preloads into a rank, and what its files share. Outside
// simrun it does nothing but keep the profile that SIMRUN_PROFILE asks for.
#pragma once

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "endpoint.h"

#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define COUNT(array) (sizeof(array) / sizeof *(array))

// Virtual time is in picoseconds.
#define NANOSECOND INT64_C(1000)
#define MICROSECOND (1000 * NANOSECOND)
#define SECOND (1000000 * MICROSECOND)

// Every argument of an MPI function is an integer or a pointer, so a word passes any of them
// on, whatever the library's types. An int is the word's low half.
typedef uintptr_t word;
enum { MOST_ARGUMENTS = 13 };
#define PARAMETERS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m
#define ARGUMENTS {a, b, c, d, e, f, g, h, i, j, k, l, m}

// functions.c: the MPI functions that we stand before.

enum kind {
	LOCAL, // costs nothing in itself
	MESSAGE, // costs a call, and has the program's tags
	WAITING, // for messages
	TEST, // never blocks
	COLLECTIVE,
	WINDOW, // creates one
};

struct function {
	const char *name;
	enum kind kind;
	bool reduces;
	// instead, if set, makes the call.
	int (*instead)(void *real, word *arguments);
	void *real[2]; // by its name and with a P before it
};

// depth counts the MPI calls that the thread is in. The outermost, in any thread, is current.
extern THREAD_LOCAL int depth;
extern const struct function *current;

// One thread at a time has the rank: the one in an MPI call, or else the main one at a clock.
bool take_rank(void);
void release_rank(void);

int invoke(void *function, const word arguments[MOST_ARGUMENTS]);

// library.c: the program's MPI library.

struct library {
	bool open_mpi;
	int major; // of its version
	word world, byte;
};
extern struct library library;

// symbol finds what the program would get by a name, and real what it would get without us.
void *symbol(const char *name);
void *real(const char *name);
// MPI(Comm_size, comm, (word)&size) calls the library's own function.
#define MPI(name, ...) ({ \
	static void *function; \
	invoke(function ? function : (function = real("PMPI_" #name)), (word[MOST_ARGUMENTS]){__VA_ARGS__}); \
})
// handle_in returns the handle that the library has stored in a word that was zero.
static inline word handle_in(const word *place) { return library.open_mpi ? *place : (word)*(const int *)place; }
static inline bool same_handle(word a, word b) { return library.open_mpi ? a == b : (int)a == (int)b; }

void recognise_library(void);
void configure_library(void);
// poll_library has it look at its endpoint once, and act on what has come.
void poll_library(void);

// session.c: MPI_Init to MPI_Finalize.

// emulated is true in a process that simrun mpirun has started, and joined from its MPI_Init on.
extern bool emulated, joined;
extern struct setup setup;
// nodes gives each rank's node.
const uint16_t *nodes(void);

int init(void *real, word *), init_thread(void *real, word *), finalize(void *real, word *), abort_job(void *real, word *);
int split_type(void *real, word *), refuse_call(void *real, word *);

// batch.c: the calls to simrun, which take effect when the rank next yields.

// news is simrun's last answer, and unsettled says that calls whose cost only it knows have followed.
extern struct news news;
extern bool unsettled;

// append adds a call, and returns the room for so many bytes after it.
void *append(uint64_t op, const void *request, size_t size, size_t more);
void charge(int kind, int64_t amount);
// yield returns the replies to the batch, which are valid until the next is begun.
const void *yield(struct pause);
void publish(const char *name, struct value, const void *bytes);
// lookup returns a value, with its bytes in memory from malloc and ended by a zero.
struct value lookup(int64_t rank, const char *name, char **bytes);
__attribute__((format(printf, 1, 2))) void warn(const char *format, ...);
// end_job ends the rank with a status, or with -1 if simrun cannot run the program.
__attribute__((format(printf, 2, 3))) _Noreturn void end_job(int status, const char *format, ...);

// endpoint.c

void take_completion(const struct completion *, const void *payload);
void begin_call(void);
int sync_window(void *real, word *);

// clock.c: virtual time.

// The rank's clock is news.now + ahead + spun. Of ahead, owed has yet to be appended; spun is
// the fruitless tests at its end, which a message that arrives meanwhile cuts short.
extern struct rank_clock {
	int64_t ahead, spun;
	int64_t owed[SLEEPING + 1];
	// fruitless counts the tests since anything happened, and fruitless_for is their time.
	int64_t fruitless, fruitless_for;
	bool watched; // the program has read the clock meanwhile
} own;

void start_clock(void);
// The program's computation lies between resume_computing and stop_computing.
void resume_computing(void), stop_computing(void);
// settle_tests makes the tests so far part of ahead.
void settle_tests(void);

// reduce.c: charging the library's reductions.

void watch_reductions(void);
word watched_op(word op);
int create_op(void *real, word *);

// profile.c

void start_profile(void), write_profile(void);
void profile(const struct function *, const word *arguments);
int free_comm(void *real, word *);
