// The client side of PMIx, by which Open MPI starts. simrun answers it, so there is no server.
// The program's own libpmix supplies the functions that need none. The types are those of the
// PMIx standard's binary interface, which its versions 3 to 5 share.
#include <stdio.h>

#include "rank.h"

enum { SUCCESS = 0, ERR_NOT_FOUND = -46, ERR_NOT_SUPPORTED = -47 };
enum { TYPE_STRING = 3, TYPE_BYTE_OBJECT = 27, LAST_NUMBER_TYPE = 17 };

struct proc {
	char nspace[256];
	uint32_t rank;
};

struct pmix_value {
	uint16_t type;
	union {
		uint64_t number;
		struct {
			char *bytes; // or a string
			size_t size;
		};
		char largest[24];
	};
};

typedef void (*op_callback)(int status, void *data);

// Outside a job of simrun's, a function is its libpmix's.
#define OR_ELSE(name, ...) \
	if (!joined) \
		return ((__typeof__(name) *)dlsym(dlopen("libpmix.so.2", RTLD_LAZY), #name))(__VA_ARGS__)

static int users;

int PMIx_Init(struct proc *self, void *info, size_t count) {
	OR_ELSE(PMIx_Init, self, info, count);
	if (self)
		*self = (struct proc){"simrun", setup.rank};
	users++;
	return SUCCESS;
}

int PMIx_Initialized(void) {
	OR_ELSE(PMIx_Initialized);
	return users > 0;
}

int PMIx_Finalize(void *info, size_t count) {
	OR_ELSE(PMIx_Finalize, info, count);
	users--;
	return SUCCESS;
}

int PMIx_Abort(int status, const char *message, struct proc *procs, size_t count) {
	OR_ELSE(PMIx_Abort, status, message, procs, count);
	end_job((uint8_t)status, "was aborted by Open MPI in %s, with the code %d", current ? current->name : "MPI", status);
}

static bool to_wire(const struct pmix_value *from, struct value *to) {
	*to = (struct value){.type = from->type, .number = from->number};
	if (from->type == TYPE_STRING || from->type == TYPE_BYTE_OBJECT)
		to->bytes_count = !from->bytes ? 0 : from->type == TYPE_STRING ? strlen(from->bytes) : from->size;
	return from->type <= LAST_NUMBER_TYPE || from->type == TYPE_BYTE_OBJECT;
}

int PMIx_Put(uint8_t scope, const char *key, struct pmix_value *given) {
	OR_ELSE(PMIx_Put, scope, key, given);
	struct value value;
	if (!to_wire(given, &value))
		return ERR_NOT_SUPPORTED;
	publish(key, value, value.bytes_count ? given->bytes : "");
	return SUCCESS;
}

// own_key names what this rank keeps for itself about another.
static const char *own_key(const struct proc *about, const char *key, char room[TEXT_SIZE]) {
	snprintf(room, TEXT_SIZE, "%u/%s", about ? about->rank : (uint32_t)setup.rank, key);
	return room;
}

int PMIx_Store_internal(const struct proc *about, const char *key, struct pmix_value *given) {
	OR_ELSE(PMIx_Store_internal, about, key, given);
	return PMIx_Put(0, own_key(about, key, (char[TEXT_SIZE]){0}), given);
}

int PMIx_Commit(void) {
	OR_ELSE(PMIx_Commit);
	return SUCCESS;
}

int PMIx_Get(const struct proc *about, const char *key, const void *info, size_t count, struct pmix_value **found) {
	OR_ELSE(PMIx_Get, about, key, info, count, found);
	if (!key)
		return ERR_NOT_FOUND;
	char *bytes;
	struct value value = lookup(about ? (int32_t)about->rank : setup.rank, key, &bytes);
	bool has_bytes = value.type == TYPE_STRING || value.type == TYPE_BYTE_OBJECT;
	if (!has_bytes)
		free(bytes);
	if (!value.type)
		return ERR_NOT_FOUND;
	*found = simrun_allocate(sizeof **found);
	**found = (struct pmix_value){.type = value.type, .number = value.number};
	if (has_bytes) {
		(*found)->bytes = bytes;
		(*found)->size = value.bytes_count;
	}
	return SUCCESS;
}

int PMIx_Fence(const struct proc *procs, size_t count, const void *info, size_t info_count) {
	OR_ELSE(PMIx_Fence, procs, count, info, info_count);
	yield((struct pause){.until = UNTIL_FENCED});
	return SUCCESS;
}

static int done(op_callback callback, void *data) {
	if (callback)
		callback(SUCCESS, data);
	return SUCCESS;
}

int PMIx_Fence_nb(const struct proc *procs, size_t count, const void *info, size_t info_count, op_callback callback, void *data) {
	OR_ELSE(PMIx_Fence_nb, procs, count, info, info_count, callback, data);
	PMIx_Fence(procs, count, info, info_count);
	return done(callback, data);
}

// No event ever comes: when a rank fails, simrun ends the job.
int PMIx_Register_event_handler(int *codes, size_t count, void *info, size_t info_count, void *handler,
				void (*callback)(int status, size_t reference, void *data), void *data) {
	OR_ELSE(PMIx_Register_event_handler, codes, count, info, info_count, handler, callback, data);
	static size_t handlers;
	if (callback)
		callback(SUCCESS, handlers++, data);
	return SUCCESS;
}

int PMIx_Deregister_event_handler(size_t reference, op_callback callback, void *data) {
	OR_ELSE(PMIx_Deregister_event_handler, reference, callback, data);
	return done(callback, data);
}

int PMIx_Notify_event(int status, const struct proc *source, uint8_t range, void *info, size_t count, op_callback callback, void *data) {
	OR_ELSE(PMIx_Notify_event, status, source, range, info, count, callback, data);
	return done(callback, data);
}

// Open MPI asks for its files to be removed, which simrun does with their folder.
int PMIx_Job_control_nb(const struct proc *targets, size_t count, const void *directives, size_t directive_count,
			void (*callback)(int status, void *info, size_t count, void *data, void *release, void *release_data), void *data) {
	OR_ELSE(PMIx_Job_control_nb, targets, count, directives, directive_count, callback, data);
	if (callback)
		callback(SUCCESS, NULL, 0, data, NULL, NULL);
	return SUCCESS;
}

// Open MPI 5 packs ranks' names for an intercommunicator, which a libpmix with no server refuses
// to do. Both ends are ours, so the bytes are as in memory.
struct data_buffer {
	char *base, *pack_at, *unpack_at;
	size_t allocated, used;
};

static size_t size_of(uint16_t type) {
	enum { TYPE_SIZE = 4, TYPE_INT32 = 9, TYPE_UINT32 = 14, TYPE_PROC = 22 };
	return type == TYPE_PROC ? sizeof(struct proc) : type == TYPE_SIZE ? sizeof(size_t) : type == TYPE_INT32 || type == TYPE_UINT32 ? 4 : 0;
}

int PMIx_Data_pack(const struct proc *target, struct data_buffer *buffer, void *from, int32_t count, uint16_t type) {
	OR_ELSE(PMIx_Data_pack, target, buffer, from, count, type);
	size_t size = count * size_of(type);
	if (type == TYPE_STRING && count == 1) {
		from = *(char **)from ? *(char **)from : "";
		size = strlen(from) + 1;
	}
	char *base = size ? realloc(buffer->base, buffer->used + size) : NULL;
	if (!base)
		return ERR_NOT_SUPPORTED;
	memmove(base + buffer->used, from, size);
	size += buffer->used;
	*buffer = (struct data_buffer){base, base + size, base, size, size};
	return SUCCESS;
}

int PMIx_Data_unpack(const struct proc *source, struct data_buffer *buffer, void *to, int32_t *count, uint16_t type) {
	OR_ELSE(PMIx_Data_unpack, source, buffer, to, count, type);
	size_t left = buffer->base + buffer->used - buffer->unpack_at;
	size_t size = type == TYPE_STRING && *count == 1 ? strnlen(buffer->unpack_at, left) + 1 : *count * size_of(type);
	if (size == 0 || size > left)
		return ERR_NOT_SUPPORTED;
	if (type == TYPE_STRING)
		to = *(char **)to = simrun_allocate(size);
	memmove(to, buffer->unpack_at, size);
	buffer->unpack_at += size;
	return SUCCESS;
}
