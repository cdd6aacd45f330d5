#pragma once

#include <dlfcn.h>
#include <stdatomic.h>

// NEXT is the function of that name which the library's own hides.
#define NEXT(name) ({ \
	static void *_Atomic next; \
	if (!next) \
		next = dlsym(RTLD_NEXT, #name); \
	(__typeof__(name) *)next; \
})
