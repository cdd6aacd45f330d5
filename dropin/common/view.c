#include "view.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

const char *in_view(const char *path, char room[PATH_MAX]) {
	// The view has no ibacm, a service that would look for emulated addresses on a real fabric.
	static const char *const roots[] = {
		"/dev/hfi1_", "/dev/infiniband", "/sys/class/infiniband", "/sys/class/misc/rdma_cm", "/run/ibacm", "/var/run/ibacm",
		"/proc/sys/kernel/random/boot_id", // by which libraries tell whether two ranks share memory
	};
	for (size_t i = 0; path && i < sizeof roots / sizeof *roots; i++) {
		const char *view = strncmp(path, roots[i], strlen(roots[i])) ? NULL : getenv("SIMRUN_VIEW");
		if (!view || snprintf(room, PATH_MAX, "%s%s", view, path) >= PATH_MAX)
			continue;
		if (draw_view)
			draw_view();
		return room;
	}
	return path;
}

int glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found) {
	return NEXT(glob)(VIEWED(pattern), flags, on_error, found);
}

int uname(struct utsname *system) {
	int result = NEXT(uname)(system);
	const char *node = getenv("SIMRUN_NODE");
	if (node && result == 0)
		snprintf(system->nodename, sizeof system->nodename, "%s", node);
	return result;
}

int gethostname(char *name, size_t room) {
	struct utsname system;
	if (uname(&system))
		return -1;
	if ((size_t)snprintf(name, room, "%s", system.nodename) < room)
		return 0;
	errno = ENAMETOOLONG;
	return -1;
}
