//go:build pmix && cgo

package pmi

/*
#cgo LDFLAGS: -ldl
// Only the headers are wanted, and "#cgo pkg-config" would link the library. These are
// Debian's folders; make passes others in CGO_CPPFLAGS.
#cgo amd64 CPPFLAGS: -I/usr/lib/x86_64-linux-gnu/pmix2/include
#cgo arm64 CPPFLAGS: -I/usr/lib/aarch64-linux-gnu/pmix2/include
#include <dlfcn.h>
#include <pmix.h>
#include <stdlib.h>
#include <string.h>

#define CALLS(X) X(Init) X(Finalize) X(Put) X(Commit) X(Fence) X(Get) X(Error_string)
#define DECLARE(name) __typeof__(PMIx_##name) *name;
static struct { CALLS(DECLARE) } lib;
static pmix_proc_t self;

static const char *load(void) {
	// Global, because the library's own plug-ins look for its symbols.
	void *library = dlopen("libpmix.so.2", RTLD_NOW | RTLD_GLOBAL);
	if (!library)
		return dlerror();
#define RESOLVE(name) if (!(lib.name = dlsym(library, "PMIx_" #name))) return "libpmix.so.2 has no PMIx_" #name;
	CALLS(RESOLVE)
	return NULL;
}

static const char *status_text(pmix_status_t status) { return lib.Error_string(status); }

static pmix_status_t fetch(pmix_rank_t rank, const char *name, pmix_data_type_t type, pmix_value_t *out) {
	pmix_proc_t owner = self;
	pmix_key_t key = {0};
	pmix_value_t *value = NULL;
	owner.rank = rank;
	strncpy(key, name, PMIX_MAX_KEYLEN);
	pmix_status_t status = lib.Get(&owner, key, NULL, 0, &value);
	if (status != PMIX_SUCCESS)
		return status;
	*out = *value;
	free(value);
	return out->type == type ? PMIX_SUCCESS : PMIX_ERR_TYPE_MISMATCH;
}

static pmix_status_t join(uint32_t *rank, uint32_t *size) {
	pmix_value_t value = {0};
	pmix_status_t status = lib.Init(&self, NULL, 0);
	if (status == PMIX_SUCCESS)
		status = fetch(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32, &value);
	*rank = self.rank;
	*size = value.data.uint32;
	return status;
}

static pmix_status_t put(const char *name, char *text) {
	pmix_key_t key = {0};
	pmix_value_t value = {.type = PMIX_STRING, .data.string = text};
	strncpy(key, name, PMIX_MAX_KEYLEN);
	pmix_status_t status = lib.Put(PMIX_GLOBAL, key, &value);
	return status == PMIX_SUCCESS ? lib.Commit() : status;
}

static pmix_status_t get(uint32_t rank, const char *name, char **text) {
	pmix_value_t value = {0};
	pmix_status_t status = fetch(rank, name, PMIX_STRING, &value);
	if (status == PMIX_SUCCESS)
		*text = value.data.string;
	return status;
}

static pmix_status_t fence(void) {
	pmix_info_t collect = {.key = PMIX_COLLECT_DATA, .value = {.type = PMIX_BOOL, .data.flag = true}};
	return lib.Fence(NULL, 0, &collect, 1);
}

static pmix_status_t leave(void) { return lib.Finalize(NULL, 0); }
*/
import "C"

import (
	"fmt"
	"unsafe"
)

// PMIxCompiled reports whether this binary can load libpmix.
const PMIxCompiled = true

type pmix struct{ rank, size int }

func check(call string, status C.pmix_status_t) error {
	if status == C.PMIX_SUCCESS {
		return nil
	}
	return fmt.Errorf("%s: %s (%d)", call, C.GoString(C.status_text(status)), int(status))
}

func connectPMIx() (Client, error) {
	if reason := C.load(); reason != nil {
		return nil, fmt.Errorf("the launcher speaks PMIx, but libpmix cannot be loaded: %s", C.GoString(reason))
	}
	var rank, size C.uint32_t
	if err := check("PMIx_Init", C.join(&rank, &size)); err != nil {
		return nil, err
	}
	return pmix{int(rank), int(size)}, nil
}

func (p pmix) Rank() int { return p.rank }

func (p pmix) Size() int { return p.size }

func (pmix) Put(key, value string) error {
	name, text := C.CString(key), C.CString(value)
	defer C.free(unsafe.Pointer(name))
	defer C.free(unsafe.Pointer(text))
	return check("PMIx_Put", C.put(name, text))
}

func (pmix) Get(rank int, key string) (string, error) {
	name := C.CString(key)
	defer C.free(unsafe.Pointer(name))
	var text *C.char
	err := check("PMIx_Get", C.get(C.uint32_t(rank), name, &text))
	defer C.free(unsafe.Pointer(text))
	return C.GoString(text), err
}

func (pmix) Fence() error { return check("PMIx_Fence", C.fence()) }

func (pmix) Close() error { return check("PMIx_Finalize", C.leave()) }
