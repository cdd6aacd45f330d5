// Listing, opening and closing devices.
#include <endian.h>
#include <stdio.h>
#include <unistd.h>

#include "objects.h"

struct device {
	struct ibv_device base;
	// Vendors' libraries look behind the public part to see whether a device is theirs.
	char not_theirs[256];
	uint64_t guid;
	int index;
};

// A node's devices never change and a context outlives its list, so they are kept for good.
static struct device *devices;
static size_t device_count;

static int learn_devices(void) {
	int error = call();
	if (error)
		return error;
	size_t count = get();
	if (!(devices = calloc(count + 1, sizeof *devices)))
		return ENOMEM;
	for (device_count = 0; device_count < count; device_count++) {
		struct device *d = &devices[device_count];
		char name[IBV_SYSFS_NAME_MAX] = "";
		get_bytes(name, sizeof name - 1);
		d->index = (int)device_count;
		d->guid = get();
		d->base.transport_type = get();
		d->base.node_type = d->base.transport_type == IBV_TRANSPORT_IWARP ? IBV_NODE_RNIC : IBV_NODE_CA;
		strcpy(d->base.name, name);
		snprintf(d->base.dev_name, sizeof d->base.dev_name, "uverbs%d", d->index);
		// These lead nowhere, so that a real adapter of the same name is not taken for this one.
		snprintf(d->base.dev_path, sizeof d->base.dev_path, "/sys/class/simrun_verbs/uverbs%d", d->index);
		snprintf(d->base.ibdev_path, sizeof d->base.ibdev_path, "/sys/class/simrun/%s", name);
	}
	return 0;
}

struct ibv_device **ibv_get_device_list(int *count) {
	begin(OP_DEVICES);
	if (count)
		*count = 0;
	if (end(devices ? 0 : learn_devices()))
		return NULL;
	struct ibv_device **list = calloc(device_count + 1, sizeof *list);
	for (size_t i = 0; list && i < device_count; i++)
		list[i] = &devices[i].base;
	if (list && count)
		*count = (int)device_count;
	return list;
}

void ibv_free_device_list(struct ibv_device **list) { free(list); }

const char *ibv_get_device_name(struct ibv_device *device) { return device->name; }

__be64 ibv_get_device_guid(struct ibv_device *device) { return htobe64(((struct device *)device)->guid); }

int ibv_get_device_index(struct ibv_device *device) { return ((struct device *)device)->index; }

struct ibv_context *ibv_open_device(struct ibv_device *device) {
	struct context *c = calloc(1, sizeof *c);
	if (!c)
		return NULL;
	struct ibv_context *context = &c->verbs.context;
	c->verbs.sz = sizeof c->verbs;
	context->abi_compat = __VERBS_ABI_IS_EXTENDED;
	context->device = device;
	context->cmd_fd = -1;
	pthread_mutex_init(&context->mutex, NULL);
	offer_queries(&c->verbs);
	offer_cqs(&c->verbs);
	offer_qps(&c->verbs);
	offer_posts(&c->verbs);
	offer_refusals(&c->verbs);

	begin(OP_OPEN);
	put_bytes(device->name, strnlen(device->name, sizeof device->name));
	int error = call_for_fd(&context->async_fd);
	c->handle = get();
	context->num_comp_vectors = get();
	return made(c, error) ? context : NULL;
}

int ibv_close_device(struct ibv_context *context) {
	if (destroy(context_of(context)->handle, NULL))
		return -1;
	close(context->async_fd);
	free(context_of(context));
	return 0;
}

int destroy(uint32_t handle, struct reported *events) {
	begin(OP_CLOSE);
	put(handle);
	int error = call();
	if (events) {
		events->async = get();
		events->completion = get();
	}
	return end(error);
}

// The emulator reaches memory by address, not by page, so a fork needs no care.
int ibv_fork_init(void) { return 0; }

enum ibv_fork_status ibv_is_fork_initialized(void) { return IBV_FORK_UNNEEDED; }
