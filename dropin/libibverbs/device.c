// Listing, opening and closing devices.
#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "objects.h"

const char ticket_variable[] = "SIMRUN_VERBS";

struct adapter {
	struct ibv_device base;
	// Vendors' libraries look behind the public part to see whether a device is theirs.
	char not_theirs[256];
	uint64_t guid;
	int index;
};

// A context outlives its list, so the devices are kept for good. One that a fault removes stays listed, and no longer opens.
static struct adapter *devices;
static size_t device_count;

static int learn_devices(void) {
	struct device_list list;
	int error = call(&list, sizeof list);
	if (error)
		return error;
	size_t count = list.devices_count;
	if (!(devices = calloc(count + 1, sizeof *devices)))
		return ENOMEM;
	for (device_count = 0; device_count < count; device_count++) {
		struct adapter *d = &devices[device_count];
		struct device device;
		get(&device, sizeof device);
		char name[IBV_SYSFS_NAME_MAX] = "";
		memcpy(name, device.name, sizeof name - 1);
		d->index = (int)device_count;
		d->guid = device.guid;
		d->base.transport_type = device.transport;
		d->base.node_type = d->base.transport_type == IBV_TRANSPORT_IWARP ? IBV_NODE_RNIC : IBV_NODE_CA;
		strcpy(d->base.name, name);
		snprintf(d->base.dev_name, sizeof d->base.dev_name, "uverbs%d", d->index);
		snprintf(d->base.dev_path, sizeof d->base.dev_path, "/sys/class/infiniband_verbs/uverbs%d", d->index);
		snprintf(d->base.ibdev_path, sizeof d->base.ibdev_path, "/sys/class/infiniband/%s", name);
	}
	return 0;
}

struct ibv_device **ibv_get_device_list(int *count) {
	begin(OP_DEVICES, NULL, 0);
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

__be64 ibv_get_device_guid(struct ibv_device *device) { return htobe64(((struct adapter *)device)->guid); }

int ibv_get_device_index(struct ibv_device *device) { return ((struct adapter *)device)->index; }

struct ibv_context *ibv_open_device(struct ibv_device *device) {
	struct context *c = calloc(1, sizeof *c);
	if (!c)
		return NULL;
	struct ibv_context *context = &c->verbs.context;
	c->verbs.sz = sizeof c->verbs;
	context->abi_compat = __VERBS_ABI_IS_EXTENDED;
	context->device = device;
	pthread_mutex_init(&context->mutex, NULL);
	init_query_ops(&c->verbs);
	init_cq_ops(&c->verbs);
	init_qp_ops(&c->verbs);
	init_memory_ops(&c->verbs);
	init_srq_ops(&c->verbs);
	init_xrc_ops(&c->verbs);
	init_post_ops(&c->verbs);
	init_unsupported_ops(&c->verbs);

	struct opened opened;
	memcpy(begin_open((struct device_name){0})->name, device->name, sizeof device->name);
	int error = end(call_for_fd(&opened, sizeof opened, &context->async_fd));
	c->handle = opened.handle;
	context->num_comp_vectors = opened.comp_vectors;
	// No command goes through it, but programs duplicate it to share the context.
	context->cmd_fd = error ? -1 : open("/dev/null", O_RDWR | O_CLOEXEC);
	return made(c, error) ? context : NULL;
}

int ibv_close_device(struct ibv_context *context) {
	if (destroy(context, context_of(context)->handle, NULL))
		return -1;
	close(context->cmd_fd);
	close(context->async_fd);
	free(context_of(context));
	return 0;
}

int destroy(struct ibv_context *context, uint32_t handle, struct closed *events) {
	return call_close((struct owned){context_of(context)->handle, handle}, events ? events : &(struct closed){0});
}

int unsupported(const char *what) {
	struct feature feature = {0};
	snprintf(feature.name, sizeof feature.name, "%s", what);
	call_unsupported(feature);
	return errno = EOPNOTSUPP;
}

// The emulator reaches memory by address, not by page, so a fork needs no care.
int ibv_fork_init(void) { return 0; }

enum ibv_fork_status ibv_is_fork_initialized(void) { return IBV_FORK_UNNEEDED; }
