// The names of the nodes and of their network devices, which no name server is asked about.
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <strings.h>

#include "exec.h"

// numeric returns the first address of the node of that name, and any other name as it is.
static const char *numeric(const char *name) {
	size_t count;
	const struct interface *all = interfaces(&count);
	for (size_t i = 0; name && i < count; i++)
		if (!strcasecmp(name, all[i].node))
			return all[i].text;
	const char *own = getenv("SIMRUN_NODE"); // it may have no port
	return name && own && !strcasecmp(name, own) ? "127.0.0.1" : name;
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
	const char *address = hints && hints->ai_flags & AI_NUMERICHOST ? name : numeric(name);
	int error = NEXT(getaddrinfo)(address, service, hints, found);
	if (!error && address != name && (*found)->ai_canonname) {
		free((*found)->ai_canonname);
		(*found)->ai_canonname = strdup(name);
	}
	return error;
}

int getnameinfo(const struct sockaddr *address, socklen_t length, char *host, socklen_t host_room, char *service, socklen_t service_room, int flags) {
	const void *ip = host && host_room && !(flags & NI_NUMERICHOST) ? address_in(address, length) : NULL;
	const struct interface *found = ip ? interface_at(address->sa_family, ip) : NULL;
	if (!found)
		return NEXT(getnameinfo)(address, length, host, host_room, service, service_room, flags);
	if ((socklen_t)snprintf(host, host_room, "%s", found->node) >= host_room)
		return EAI_OVERFLOW;
	return service ? NEXT(getnameinfo)(address, length, NULL, 0, service, service_room, flags & ~NI_NAMEREQD) : 0;
}

struct hostent *gethostbyname(const char *name) { return NEXT(gethostbyname)(numeric(name)); }

struct hostent *gethostbyname2(const char *name, int family) { return NEXT(gethostbyname2)(numeric(name), family); }

int gethostbyname_r(const char *name, struct hostent *entry, char *room, size_t size, struct hostent **found, int *error) {
	return NEXT(gethostbyname_r)(numeric(name), entry, room, size, found, error);
}

int gethostbyname2_r(const char *name, int family, struct hostent *entry, char *room, size_t size, struct hostent **found, int *error) {
	return NEXT(gethostbyname2_r)(numeric(name), family, entry, room, size, found, error);
}

static struct hostent *named(struct hostent *entry, const struct interface *interface) {
	if (entry)
		entry->h_name = (char *)interface->node;
	return entry;
}

struct hostent *gethostbyaddr(const void *address, socklen_t length, int family) {
	const struct interface *own = interface_at(family, address);
	return own ? named(gethostbyname2(own->text, family), own) : NEXT(gethostbyaddr)(address, length, family);
}

int gethostbyaddr_r(const void *address, socklen_t length, int family, struct hostent *entry, char *room, size_t size,
		    struct hostent **found, int *error) {
	const struct interface *own = interface_at(family, address);
	if (!own)
		return NEXT(gethostbyaddr_r)(address, length, family, entry, room, size, found, error);
	int result = gethostbyname2_r(own->text, family, entry, room, size, found, error);
	named(*found, own);
	return result;
}

// The node's own interfaces follow the machine's. They are kept for good: freeifaddrs frees only the list's first block.
static struct ifaddrs *own_list;

static void set_address(struct sockaddr_in6 *to, int family, const struct in6_addr *ip) {
	to->sin6_family = family;
	if (family == AF_INET)
		memcpy(address_in((struct sockaddr *)to, sizeof *to), &ip->s6_addr32[3], sizeof(struct in_addr));
	else
		to->sin6_addr = *ip;
}

static void list_own(void) {
	size_t count;
	const struct interface *all = interfaces(&count);
	const char *node = getenv("SIMRUN_NODE");
	for (size_t i = count; node && i-- > 0;) {
		struct {
			struct ifaddrs link;
			struct sockaddr_in6 address, mask;
		} *entry = strcmp(all[i].node, node) ? NULL : calloc(1, sizeof *entry);
		if (!entry)
			continue;
		int family = IN6_IS_ADDR_V4MAPPED(&all[i].address) ? AF_INET : AF_INET6;
		struct in6_addr mask = {0};
		for (unsigned bit = 0; bit < all[i].prefix_length + (family == AF_INET ? 96 : 0); bit++)
			mask.s6_addr[bit / 8] |= 0x80 >> bit % 8;
		set_address(&entry->address, family, &all[i].address);
		set_address(&entry->mask, family, &mask);
		entry->link = (struct ifaddrs){
			.ifa_next = own_list, .ifa_name = (char *)all[i].name, .ifa_flags = IFF_UP | IFF_RUNNING | IFF_MULTICAST,
			.ifa_addr = (struct sockaddr *)&entry->address, .ifa_netmask = (struct sockaddr *)&entry->mask,
		};
		own_list = &entry->link;
	}
}

static struct ifaddrs *own_interfaces(void) {
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, list_own);
	return own_list;
}

int getifaddrs(struct ifaddrs **list) {
	if (NEXT(getifaddrs)(list))
		return -1;
	struct ifaddrs *last = *list;
	while (last && last->ifa_next)
		last = last->ifa_next;
	if (last)
		last->ifa_next = own_interfaces();
	return 0;
}

// What they carry passes through the loopback device, so the kernel is asked about that, as by ip addr.
unsigned if_nametoindex(const char *name) {
	for (const struct ifaddrs *own = own_interfaces(); own; own = own->ifa_next)
		if (!strcmp(name, own->ifa_name))
			return NEXT(if_nametoindex)("lo");
	return NEXT(if_nametoindex)(name);
}
