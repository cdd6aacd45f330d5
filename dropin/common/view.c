// What a rank sees of its node: its name, and its devices' files, which simrun keeps in the folder SIMRUN_VIEW.
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

// in_view returns the path by which the view's file of that name is reached.
static const char *in_view(const char *path, char room[PATH_MAX]) {
	static const char *const roots[] = {"/dev/hfi1_", "/sys/class/infiniband"};
	const char *view = getenv("SIMRUN_VIEW");
	for (size_t i = 0; view && i < sizeof roots / sizeof *roots; i++)
		if (!strncmp(path, roots[i], strlen(roots[i])) && snprintf(room, PATH_MAX, "%s%s", view, path) < PATH_MAX)
			return room;
	return path;
}

int glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found) {
	char room[PATH_MAX];
	return NEXT(glob)(in_view(pattern, room), flags, on_error, found);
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
