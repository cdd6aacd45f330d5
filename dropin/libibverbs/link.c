#include "link.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define QUOTE(x) #x
#define QUOTED(x) QUOTE(x)

// simrun looks for this text, to tell its library from any other.
__attribute__((used)) static const char mark[] = "simrun drop-in, protocol " QUOTED(PROTOCOL) ".";

struct board *_Atomic board;

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static int cancel_state;
static int emulator = -1, lifeline = -1;
static uint64_t packet[PACKET_WORDS];
static size_t filled, taken;

enum { MOST_FDS = 2 };

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(MOST_FDS * sizeof(int))];
};

static int transmit(int fd) {
	union control control = {0};
	struct msghdr message = {.msg_iov = &(struct iovec){packet, filled * 8}, .msg_iovlen = 1};
	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof fd);
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(sizeof fd);
	}
	while (sendmsg(emulator, &message, MSG_NOSIGNAL) < 0)
		if (errno != EINTR)
			return EIO;
	return 0;
}

// receive takes the reply and, if that is a success, count descriptors.
static int receive(int *fds, size_t count) {
	union control control;
	struct msghdr message = {
		.msg_iov = &(struct iovec){packet, sizeof packet}, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = sizeof control,
	};
	ssize_t length;
	while ((length = recvmsg(emulator, &message, MSG_CMSG_CLOEXEC)) < 0 && errno == EINTR) {}
	if (length < 8)
		return EIO;
	filled = (size_t)length / 8;
	int error = (int)get();
	if (error || count == 0)
		return error;
	if (message.msg_controllen == 0 || control.header.cmsg_len != CMSG_LEN(count * sizeof *fds))
		return EMFILE;
	memcpy(fds, CMSG_DATA(&control.header), count * sizeof *fds);
	return 0;
}

static int exchange(int given, int *wanted, size_t count) {
	int error = emulator < 0 ? ENOSYS : transmit(given);
	filled = taken = 0;
	return error ? error : receive(wanted, count);
}

static void leave(void) {
	if (emulator >= 0)
		close(emulator);
	if (lifeline >= 0)
		close(lifeline);
	if (board)
		munmap(board, sizeof *board);
	emulator = lifeline = -1;
	board = NULL;
}

static int dial(const char *name) {
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	strcpy(address.sun_path + 1, name);
	struct ucred peer;
	socklen_t size = sizeof peer;
	emulator = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (emulator < 0 ||
	    connect(emulator, (struct sockaddr *)&address, offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name)) ||
	    getsockopt(emulator, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return errno;
	return peer.uid == geteuid() ? 0 : EACCES;
}

// hold has the kernel kill this process when the emulator lets go of the pipe.
static int hold(int pipe) {
	lifeline = pipe;
	return fcntl(pipe, F_SETOWN, getpid()) || fcntl(pipe, F_SETSIG, SIGKILL) || fcntl(pipe, F_SETFL, O_ASYNC) ? errno : 0;
}

static int greet(uint64_t rank, const uint64_t secret[2]) {
	filled = 0;
	put(OP_HELLO);
	put(PROTOCOL);
	put(secret[0]);
	put(secret[1]);
	put(rank);
	// A process may always open its own memory, and so admit an emulator that may not trace it.
	int memory = open("/proc/self/mem", O_RDWR | O_CLOEXEC), fds[2];
	int error = exchange(memory, fds, 2);
	if (memory >= 0)
		close(memory);
	if (error)
		return error;
	void *page = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fds[0], 0);
	close(fds[0]);
	if (page != MAP_FAILED)
		board = page;
	error = hold(fds[1]);
	return board ? error : ENOMEM;
}

static void join(void) {
	static bool complained;
	const char *ticket = getenv("SIMRUN_VERBS"), *why = "SIMRUN_VERBS is not set as simrun exec sets it";
	char name[64];
	uint64_t rank, secret[2];
	if (ticket && sscanf(ticket, "%63[^:]:%" SCNx64 ":%" SCNx64 ":%" SCNu64, name, &secret[0], &secret[1], &rank) == 4) {
		int error = dial(name);
		if (!error && !(error = greet(rank, secret)))
			return;
		why = strerror(error);
	}
	leave();
	if (!complained)
		fprintf(stderr, "simrun's libibverbs cannot reach the emulator: %s\n", why);
	complained = true;
}

static void lock(void) { pthread_mutex_lock(&turn); }
static void unlock(void) { pthread_mutex_unlock(&turn); }

// A forked child is a process of its own. The emulator refuses the handles that it inherits.
static void start_afresh(void) {
	leave();
	unlock();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, start_afresh); }

void begin(enum op op) {
	int state;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	lock();
	cancel_state = state;
	if (emulator < 0)
		join();
	filled = 0;
	put(op);
}

int end(int error) {
	int state = cancel_state;
	unlock();
	pthread_setcancelstate(state, &state);
	if (error)
		errno = error;
	return error;
}

size_t room(void) { return PACKET_WORDS - filled; }

void put(uint64_t word) { packet[filled++] = word; }

void *put_room(size_t length) {
	put(length);
	void *start = &packet[filled];
	filled += (length + 7) / 8;
	return start;
}

void put_bytes(const void *bytes, size_t length) { memcpy(put_room(length), bytes, length); }

int call(void) { return exchange(-1, NULL, 0); }

int call_for_fd(int *fd) { return exchange(-1, fd, 1); }

uint64_t get(void) { return taken < filled ? packet[taken++] : 0; }

void get_bytes(void *into, size_t most) {
	size_t length = get();
	memcpy(into, &packet[taken], length < most ? length : most);
	taken += (length + 7) / 8;
}

int unsupported(const char *what) {
	begin(OP_UNSUPPORTED);
	put_bytes(what, strlen(what));
	call();
	return end(EOPNOTSUPP);
}
