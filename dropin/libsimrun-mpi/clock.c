// The clocks and sleeps of the program's main thread, in virtual time. Its other threads, and
// the MPI library within its calls, keep the real ones.
#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#include "next.h"
#include "rank.h"

#define BILLION INT64_C(1000000000)

// READ_COST lets a loop on the clock end. A burst below SHORTEST_BURST is mostly the cost of
// having been woken, and is left out.
#define READ_COST (20 * NANOSECOND)
#define SHORTEST_BURST (5 * MICROSECOND)
// LONGEST_STRETCH keeps sums far from overflow, and is beyond the simulator's horizon.
#define LONGEST_STRETCH (30 * 86400 * SECOND)

struct rank_clock own;

static THREAD_LOCAL bool main_thread;
// scale is what CPU time is multiplied by, or 0 if it is not charged.
static double scale;
// The seconds that the two families of clocks show at time 0. The date is 2025-01-01.
static time_t date_origin = 1735689600, uptime_origin = 1;

// The real clocks when the computation in hand began. The CPU's may be older, as it is slow to read.
static int64_t burst_wall, burst_cpu, burst_news;

static int64_t real_ns(clockid_t id) {
	struct timespec now;
	NEXT(clock_gettime)(id, &now);
	return now.tv_sec * BILLION + now.tv_nsec;
}

void start_clock(void) {
	if (main_thread)
		return;
	main_thread = true;
	const char *billionths = getenv("SIMRUN_COMPUTE");
	scale = billionths ? (double)atoll(billionths) / BILLION : 0;
	burst_news = -1;
	if (joined) { // the program has loaded MPI late, and its clocks must not go back
		date_origin = real_ns(CLOCK_REALTIME) / BILLION + 1;
		uptime_origin = real_ns(CLOCK_BOOTTIME) / BILLION + 1;
	}
	resume_computing();
}

void settle_tests(void) {
	own.owed[SLEEPING] += own.spun;
	own.ahead += own.spun;
	own.spun = 0;
}

static void spend(int kind, int64_t time) {
	settle_tests();
	if (own.ahead < LONGEST_STRETCH) {
		own.owed[kind] += time;
		own.ahead += time;
	}
}

static int64_t scaled(int64_t cpu) { return (double)cpu * scale < LONGEST_STRETCH ? (int64_t)((double)cpu * scale) : LONGEST_STRETCH; }

void resume_computing(void) {
	if (!scale || !main_thread)
		return;
	if (burst_news != news.now)
		burst_cpu = real_ns(CLOCK_THREAD_CPUTIME_ID);
	burst_news = news.now;
	burst_wall = real_ns(CLOCK_MONOTONIC);
}

void stop_computing(void) {
	if (!scale || !main_thread)
		return;
	int64_t wall = real_ns(CLOCK_MONOTONIC) - burst_wall;
	if (wall * NANOSECOND < SHORTEST_BURST)
		return;
	int64_t cpu = real_ns(CLOCK_THREAD_CPUTIME_ID), burst = (cpu - burst_cpu < wall ? cpu - burst_cpu : wall) * NANOSECOND;
	burst_cpu = cpu;
	if (burst < SHORTEST_BURST)
		return;
	spend(COMPUTING, scaled(burst));
	// A loop that works for longer than it tests is no wait.
	int64_t tests = burst / (50 * NANOSECOND);
	own.fruitless = own.fruitless > tests ? own.fruitless - tests : 0;
}

static bool is_virtual(void) { return main_thread && emulated && depth == 0; }

// advance spends time, if the rank is free, and returns its clock.
static int64_t advance(int kind, int64_t time) {
	static _Atomic int64_t latest;
	if (!is_virtual() || !take_rank())
		return latest > news.now ? latest : news.now;
	depth++;
	stop_computing();
	// Only simrun knows what noise and faults make of computation.
	bool computed = own.owed[COMPUTING] > 100 * MICROSECOND;
	spend(kind, time);
	if (joined && (unsettled || computed || time > READ_COST))
		yield((struct pause){.until = UNTIL_CHARGED});
	if (news.now + own.ahead > latest)
		latest = news.now + own.ahead;
	resume_computing();
	depth--;
	release_rank();
	return latest;
}

static int64_t read_clock(void) {
	own.watched = true;
	return advance(SLEEPING, READ_COST);
}

// Another thread's clock runs on from the rank's by its own computation, which costs the rank nothing.
static int64_t read_thread_clock(void) {
	static THREAD_LOCAL int64_t now, last_cpu;
	int64_t cpu = scale ? real_ns(CLOCK_THREAD_CPUTIME_ID) : 0, rank_now = advance(SLEEPING, 0);
	now += READ_COST + scaled((cpu - last_cpu) * NANOSECOND);
	last_cpu = cpu;
	return now = now > rank_now ? now : rank_now;
}

double MPI_Wtime(void) {
	if (!emulated)
		return ((double (*)(void))real("PMPI_Wtime"))();
	return (double)(main_thread ? read_clock() : read_thread_clock()) / SECOND;
}

double MPI_Wtick(void) { return emulated ? 1e-9 : ((double (*)(void))real("PMPI_Wtick"))(); }

double PMPI_Wtime(void) __attribute__((alias("MPI_Wtime")));
double PMPI_Wtick(void) __attribute__((alias("MPI_Wtick")));

static time_t origin_of(clockid_t id) {
	switch (id) {
	case CLOCK_REALTIME:
	case CLOCK_REALTIME_COARSE:
	case CLOCK_TAI:
		return date_origin;
	case CLOCK_PROCESS_CPUTIME_ID:
	case CLOCK_THREAD_CPUTIME_ID:
		return 0; // a rank that waits spins, so its CPU time is all of its time
	default:
		return uptime_origin;
	}
}

int clock_gettime(clockid_t id, struct timespec *now) {
	if (!is_virtual() || id < 0)
		return NEXT(clock_gettime)(id, now);
	int64_t time = read_clock();
	*now = (struct timespec){origin_of(id) + time / SECOND, time % SECOND / NANOSECOND};
	return 0;
}

int timespec_get(struct timespec *now, int base) {
	return base == TIME_UTC ? clock_gettime(CLOCK_REALTIME, now), base : NEXT(timespec_get)(now, base);
}

static struct timeval microseconds(clockid_t id) {
	struct timespec now;
	clock_gettime(id, &now);
	return (struct timeval){now.tv_sec, now.tv_nsec / 1000};
}

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
	int result = NEXT(gettimeofday)(now, zone);
	if (is_virtual())
		*now = microseconds(CLOCK_REALTIME);
	return result;
}

time_t time(time_t *also) {
	time_t now = microseconds(CLOCK_REALTIME).tv_sec;
	return also ? *also = now : now;
}

clock_t clock(void) { return is_virtual() ? read_clock() / (SECOND / CLOCKS_PER_SEC) : NEXT(clock)(); }

clock_t times(struct tms *used) {
	if (!is_virtual())
		return NEXT(times)(used);
	clock_t ticks = read_clock() / (SECOND / sysconf(_SC_CLK_TCK));
	*used = (struct tms){.tms_utime = ticks};
	return ticks;
}

int getrusage(__rusage_who_t who, struct rusage *used) {
	int result = NEXT(getrusage)(who, used);
	if (is_virtual() && result == 0 && who != RUSAGE_CHILDREN) {
		used->ru_utime = microseconds(CLOCK_PROCESS_CPUTIME_ID);
		used->ru_stime = (struct timeval){0};
	}
	return result;
}

static int sleep_for(int64_t seconds, int64_t nanoseconds) {
	enum { TESTS_PER_SLEEP = 256 }; // a loop that sleeps between its tests is as endless, and slower
	own.fruitless += own.fruitless ? TESTS_PER_SLEEP : 0;
	int64_t time = seconds < LONGEST_STRETCH / SECOND ? seconds * SECOND + nanoseconds * NANOSECOND : LONGEST_STRETCH;
	advance(SLEEPING, time > READ_COST ? time : READ_COST);
	return 0;
}

int clock_nanosleep(clockid_t id, int flags, const struct timespec *time, struct timespec *left) {
	if (!is_virtual() || time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= BILLION)
		return NEXT(clock_nanosleep)(id, flags, time, left);
	struct timespec from = {0};
	if (flags & TIMER_ABSTIME)
		clock_gettime(id, &from);
	return sleep_for(time->tv_sec >= from.tv_sec ? time->tv_sec - from.tv_sec : -1, time->tv_nsec - from.tv_nsec);
}

int nanosleep(const struct timespec *time, struct timespec *left) {
	int error = clock_nanosleep(CLOCK_MONOTONIC, 0, time, left);
	return error ? errno = error, -1 : 0;
}

unsigned sleep(unsigned seconds) { return is_virtual() ? (unsigned)sleep_for(seconds, 0) : NEXT(sleep)(seconds); }

int usleep(useconds_t time) { return is_virtual() ? sleep_for(0, (int64_t)time * 1000) : NEXT(usleep)(time); }

// With nothing to watch, these two are sleeps.
int poll(struct pollfd *fds, nfds_t count, int milliseconds) {
	if (is_virtual() && count == 0 && milliseconds >= 0)
		return sleep_for(milliseconds / 1000, milliseconds % 1000 * INT64_C(1000000));
	return NEXT(poll)(fds, count, milliseconds);
}

int select(int count, fd_set *restrict reads, fd_set *restrict writes, fd_set *restrict errors, struct timeval *restrict limit) {
	if (!is_virtual() || count > 0 || !limit)
		return NEXT(select)(count, reads, writes, errors, limit);
	struct timeval time = *limit;
	*limit = (struct timeval){0};
	return sleep_for(time.tv_sec, time.tv_usec * 1000);
}
