// The descriptors of /dev/infiniband/rdma_cm. Each is a socket that the emulator keeps readable
// while an event waits, so poll, epoll and O_NONBLOCK work on it.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "exec.h"

enum { MOST_FDS = 1 << 16 };

static struct {
	_Atomic uint32_t handle;
	// These tell the channel from a forked child's copy, and from a file that dup2 has put in its place.
	pid_t owner;
	ino_t inode;
} channels[MOST_FDS];

_Atomic bool uses_cm;

static ino_t inode_of(int fd) {
	struct stat status;
	return fstatat(fd, "", &status, AT_EMPTY_PATH) ? 0 : status.st_ino;
}

uint32_t channel_of(int fd) {
	bool ours = fd >= 0 && fd < MOST_FDS && channels[fd].handle && channels[fd].owner == getpid() && channels[fd].inode == inode_of(fd);
	return ours ? channels[fd].handle : 0;
}

int open_cm(int flags) {
	struct object channel;
	int fd;
	uses_cm = true;
	begin(OP_OPEN_CM, NULL, 0);
	if (end(call_for_fd(&channel, sizeof channel, &fd)))
		return -1;
	if (fd >= MOST_FDS) {
		call_close_cm(channel, &(struct closed){0});
		close(fd);
		return errno = EMFILE, -1;
	}
	fcntl(fd, F_SETFL, flags & O_NONBLOCK);
	channels[fd].owner = getpid();
	channels[fd].inode = inode_of(fd);
	channels[fd].handle = channel.handle;
	return fd;
}

ssize_t write(int fd, const void *bytes, size_t size) {
	uint32_t channel = channel_of(fd);
	if (!channel)
		return NEXT(write)(fd, bytes, size);
	int error = cm_command(fd, channel, bytes, size);
	return error ? (errno = error, -1) : (ssize_t)size;
}

int close(int fd) {
	uint32_t channel = channel_of(fd);
	if (channel) {
		channels[fd].handle = 0;
		call_close_cm((struct object){channel}, &(struct closed){0});
	}
	return NEXT(close)(fd);
}

// librdmacm checks that it has opened a character device.
#define AS_DEVICE(name, parameters, arguments) \
	int name parameters { \
		int result = NEXT(name) ? NEXT(name) arguments : syscall(SYS_fstat, fd, status); \
		if (result == 0 && channel_of(fd)) \
			status->st_mode = S_IFCHR | 0666; \
		return result; \
	}

AS_DEVICE(fstat, (int fd, struct stat *status), (fd, status))
AS_DEVICE(fstat64, (int fd, struct stat64 *status), (fd, status))
AS_DEVICE(__fxstat, (int version, int fd, struct stat *status), (version, fd, status))
AS_DEVICE(__fxstat64, (int version, int fd, struct stat64 *status), (version, fd, status))

// A signal handler may be the first to call these, and must not enter the loader.
__attribute__((constructor)) static void find_early(void) {
	int error = errno;
	(void)!write(-1, "", 0);
	close(-1);
	errno = error;
}
