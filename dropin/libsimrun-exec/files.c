// The calls that take a path, led into the rank's view.
#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "exec.h"

const char ticket_variable[] = "SIMRUN_VERBS";

// A program such as a shell may close or replace any descriptor, so none is kept for this.
void draw_view(void) {
	int error = errno;
	begin(OP_DRAW_VIEW, NULL, 0);
	call(NULL, 0);
	if (!uses_cm)
		close_channel();
	end(0);
	errno = error;
}

// Once the loader knows simrun's libibverbs by this name too, no run path can lead dlopen to another.
__attribute__((constructor)) static void claim_unversioned_name(void) {
	if (!dlopen("libibverbs.so", RTLD_LAZY | RTLD_NOLOAD))
		dlerror();
}

static bool is_cm(const char *path) { return getenv("SIMRUN_VIEW") && !strcmp(path, "/dev/infiniband/rdma_cm"); }

#define LIST(...) __VA_ARGS__
#define OPEN(name, parameters, arguments) \
	int name(LIST parameters, int flags, ...) { \
		va_list more; \
		va_start(more, flags); \
		mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(more, mode_t) : 0; \
		va_end(more); \
		const char *given = path; \
		path = VIEWED(path); \
		return path != given && is_cm(given) ? open_cm(flags) : NEXT(name)(LIST arguments, flags, mode); \
	}

OPEN(open, (const char *path), (path))
OPEN(open64, (const char *path), (path))
OPEN(openat, (int dir, const char *path), (dir, path))
OPEN(openat64, (int dir, const char *path), (dir, path))

// Fortified programs call these.
int __open_2(const char *path, int flags) { return open(path, flags, 0); }
int __open64_2(const char *path, int flags) { return open64(path, flags, 0); }
int __openat_2(int dir, const char *path, int flags) { return openat(dir, path, flags, 0); }
int __openat64_2(int dir, const char *path, int flags) { return openat64(dir, path, flags, 0); }

#define REDIRECT(type, name, parameters, arguments) \
	type name parameters { \
		path = VIEWED(path); \
		return NEXT(name) arguments; \
	}

// Programs built for glibc before 2.33 call the __xstat family, and a glibc may let dlsym find only one of the two.
#define STAT(name, parameters, arguments, dir, flags) \
	int name parameters { \
		path = VIEWED(path); \
		return NEXT(name) ? NEXT(name) arguments : syscall(SYS_newfstatat, dir, path, s, flags); \
	}

// Each of these has a twin for large files.
#define TWINS(suffix) \
	REDIRECT(FILE *, fopen##suffix, (const char *path, const char *mode), (path, mode)) \
	STAT(stat##suffix, (const char *path, struct stat##suffix *s), (path, s), AT_FDCWD, 0) \
	STAT(lstat##suffix, (const char *path, struct stat##suffix *s), (path, s), AT_FDCWD, AT_SYMLINK_NOFOLLOW) \
	STAT(fstatat##suffix, (int dir, const char *path, struct stat##suffix *s, int flags), (dir, path, s, flags), dir, flags) \
	STAT(__xstat##suffix, (int v, const char *path, struct stat##suffix *s), (v, path, s), AT_FDCWD, 0) \
	STAT(__lxstat##suffix, (int v, const char *path, struct stat##suffix *s), (v, path, s), AT_FDCWD, AT_SYMLINK_NOFOLLOW) \
	STAT(__fxstatat##suffix, (int v, int dir, const char *path, struct stat##suffix *s, int flags), (v, dir, path, s, flags), dir, flags) \
	REDIRECT(int, scandir##suffix, \
		 (const char *path, struct dirent##suffix ***list, int (*filter)(const struct dirent##suffix *), \
		  int (*order)(const struct dirent##suffix **, const struct dirent##suffix **)), \
		 (path, list, filter, order))

TWINS()
TWINS(64)
REDIRECT(DIR *, opendir, (const char *path), (path))
REDIRECT(int, statx, (int dir, const char *path, int flags, unsigned mask, struct statx *s), (dir, path, flags, mask, s))
REDIRECT(int, access, (const char *path, int mode), (path, mode))
REDIRECT(int, eaccess, (const char *path, int mode), (path, mode))
REDIRECT(int, euidaccess, (const char *path, int mode), (path, mode))
REDIRECT(int, faccessat, (int dir, const char *path, int mode, int flags), (dir, path, mode, flags))
REDIRECT(int, chdir, (const char *path), (path))
REDIRECT(ssize_t, readlink, (const char *path, char *text, size_t size), (path, text, size))
REDIRECT(ssize_t, readlinkat, (int dir, const char *path, char *text, size_t size), (dir, path, text, size))
REDIRECT(char *, __realpath_chk, (const char *path, char *resolved, size_t size), (path, resolved, size))
REDIRECT(ssize_t, getxattr, (const char *path, const char *name, void *value, size_t size), (path, name, value, size))
REDIRECT(ssize_t, lgetxattr, (const char *path, const char *name, void *value, size_t size), (path, name, value, size))

// Before glibc 2.36, dlsym finds the oldest realpath, which allocates nothing.
char *realpath(const char *path, char *resolved) {
	path = VIEWED(path);
	return resolved ? NEXT(realpath)(path, resolved) : canonicalize_file_name(path);
}
