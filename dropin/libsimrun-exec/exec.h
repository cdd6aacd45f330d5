// What the files of the library share. It is preloaded into every process of an exec job.
#pragma once

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "view.h"

// open_cm opens /dev/infiniband/rdma_cm, and channel_of returns the handle behind such a descriptor, or 0.
int open_cm(int flags);
uint32_t channel_of(int fd);
// uses_cm says that the process has objects in the emulator, and so must stay joined.
extern _Atomic bool uses_cm;
// cm_command carries out what librdmacm has written to a channel, and returns an errno.
int cm_command(int fd, uint32_t channel, const void *bytes, size_t size);

// An interface is an address of an emulated port. IPv4 is mapped into IPv6.
struct interface {
	struct in6_addr address;
	unsigned prefix_length;
	char text[INET6_ADDRSTRLEN], name[16], node[65];
};

// interfaces returns those of the whole cluster, and their count.
const struct interface *interfaces(size_t *count);
// interface_at returns the one that has an address, or for which that loopback address stands in, or null.
const struct interface *interface_at(int family, const void *address);
// address_in returns the IP address within a socket address, or null.
void *address_in(const struct sockaddr *address, socklen_t length);
