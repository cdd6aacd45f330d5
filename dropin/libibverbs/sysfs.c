// The file helpers that tools and vendors' libraries expect. The preloaded library leads them to the rank's view.
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "objects.h"

const char *ibv_get_sysfs_path(void) { return "/sys"; }

int ibv_read_sysfs_file(const char *dir, const char *file, char *text, size_t size) {
	char path[PATH_MAX];
	int fd = snprintf(path, sizeof path, "%s/%s", dir, file) < PATH_MAX ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return -1;
	ssize_t length = read(fd, text, size);
	close(fd);
	if (length > 0 && text[length - 1] == '\n')
		length--;
	if (length < 0 || (size_t)length == size)
		return -1;
	text[length] = '\0';
	return (int)length;
}
