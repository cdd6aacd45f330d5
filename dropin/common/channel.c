#include "calls.h"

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

void *_Atomic page;

static pthread_mutex_t channel_mutex = PTHREAD_MUTEX_INITIALIZER;
static int cancel_state;
static int emulator = -1, lifeline = -1;
static _Alignas(uint64_t) char packet[PACKET_SIZE];
static size_t filled, taken, page_size;

enum { MOST_FDS = 2 };

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(MOST_FDS * sizeof(int))];
};

static int transmit(int fd) {
	union control control = {0};
	struct msghdr message = {.msg_iov = &(struct iovec){packet, filled}, .msg_iovlen = 1};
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
	filled = (size_t)length;
	uint64_t error;
	get(&error, sizeof error);
	if (error || count == 0)
		return (int)error;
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

void close_channel(void) {
	if (emulator >= 0)
		close(emulator);
	if (lifeline >= 0)
		close(lifeline);
	if (page)
		munmap(page, page_size);
	emulator = lifeline = -1;
	page = NULL;
}

static int connect_to(const char *name) {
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

// arm_lifeline has the kernel kill this process when the emulator lets go of the pipe.
static int arm_lifeline(int pipe) {
	lifeline = pipe;
	return fcntl(pipe, F_SETOWN, getpid()) || fcntl(pipe, F_SETSIG, SIGKILL) || fcntl(pipe, F_SETFL, O_ASYNC) ? errno : 0;
}

static void *start(uint64_t op, const void *request, size_t size) {
	filled = 0;
	put(&op, sizeof op);
	return put(request, size);
}

static int say_hello(const struct ticket *ticket) {
	start(OP_HELLO, ticket, sizeof *ticket);
	// A process may always open its own memory, and so admit an emulator that may not trace it.
	int memory = open("/proc/self/mem", O_RDWR | O_CLOEXEC), fds[2];
	int error = exchange(memory, fds, 2);
	if (memory >= 0)
		close(memory);
	if (error)
		return error;
	page_size = (size_t)lseek(fds[0], 0, SEEK_END);
	void *mapped = mmap(NULL, page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fds[0], 0);
	close(fds[0]);
	if (mapped != MAP_FAILED)
		page = mapped;
	error = arm_lifeline(fds[1]);
	return page ? error : ENOMEM;
}

// read_ticket takes apart "NAME:RANK:SECRET", where the secret is in hexadecimal.
static bool read_ticket(char name[64], struct ticket *ticket) {
	const char *text = getenv(ticket_variable);
	int secret_at = 0;
	if (!text || sscanf(text, "%63[^:]:%" SCNd64 ":%n", name, &ticket->rank, &secret_at) != 2 ||
	    strlen(text + secret_at) != 2 * sizeof ticket->secret)
		return false;
	for (size_t i = 0; i < sizeof ticket->secret; i++)
		if (sscanf(text + secret_at + 2 * i, "%2" SCNx8, &ticket->secret[i]) != 1)
			return false;
	return true;
}

bool join(void) {
	static bool complained;
	if (emulator >= 0)
		return true;
	char name[64];
	struct ticket ticket;
	int error = read_ticket(name, &ticket) ? connect_to(name) : ENOKEY;
	if (!error)
		error = say_hello(&ticket);
	if (!error)
		return true;
	close_channel();
	if (!complained)
		fprintf(stderr, "simrun's library cannot reach the emulator by %s: %s\n", ticket_variable, strerror(error));
	complained = true;
	return false;
}

static void lock(void) { pthread_mutex_lock(&channel_mutex); }
static void unlock(void) { pthread_mutex_unlock(&channel_mutex); }

// A forked child is a process of its own. The emulator refuses the handles that it inherits.
static void start_afresh(void) {
	close_channel();
	unlock();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock, unlock, start_afresh); }

void *begin(uint64_t op, const void *request, size_t size) {
	int state;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	lock();
	cancel_state = state;
	join();
	return start(op, request, size);
}

int end(int error) {
	int state = cancel_state;
	unlock();
	pthread_setcancelstate(state, &state);
	if (error)
		errno = error;
	return error;
}

size_t room(void) { return sizeof packet - filled; }

void *put(const void *bytes, size_t size) {
	void *place = packet + filled;
	filled += padded(size);
	return bytes ? memcpy(place, bytes, size) : place;
}

int call_for_fd(void *reply, size_t size, int *fd) {
	int error = exchange(-1, fd, fd != NULL);
	if (reply)
		get(reply, size);
	return error;
}

int call(void *reply, size_t size) { return call_for_fd(reply, size, NULL); }

void get(void *into, size_t size) {
	if (taken + size <= filled)
		memcpy(into, packet + taken, size);
	else
		memset(into, 0, size);
	taken += padded(size);
}
