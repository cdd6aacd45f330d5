// The emulated ports' IP addresses. Sockets get a loopback address in place of each, so that
// TCP and UDP work between ranks and none of the addresses reaches the real network.
#include <arpa/inet.h>
#include <linux/netlink.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "exec.h"

// The nth interface is 127.128.0.1 + n.
enum { FIRST_STAND_IN = 0x7f800001 };

static struct interface *table;
static size_t table_length;

static struct in6_addr mapped(struct in_addr ip) { return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), ip.s_addr}}; }

static void read_table(void) {
	const char *path = getenv("SIMRUN_ADDRESSES");
	FILE *file = path ? fopen(path, "re") : NULL;
	struct interface next;
	for (size_t room = 0; file && fscanf(file, "%45s %u %15s %64[^\n]", next.text, &next.prefix_length, next.name, next.node) == 4;) {
		struct in_addr ip;
		if (inet_pton(AF_INET, next.text, &ip) == 1)
			next.address = mapped(ip);
		else
			inet_pton(AF_INET6, next.text, &next.address);
		if (table_length == room)
			table = reallocarray(table, room = 2 * room + 16, sizeof *table);
		if (!table)
			abort(); // going on would let the addresses out
		table[table_length++] = next;
	}
	if (file)
		fclose(file);
}

const struct interface *interfaces(size_t *count) {
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, read_table);
	*count = table_length;
	return table;
}

const struct interface *interface_at(int family, const void *address) {
	if (!address || (family != AF_INET && family != AF_INET6))
		return NULL;
	struct in6_addr ip = family == AF_INET ? mapped(*(const struct in_addr *)address) : *(const struct in6_addr *)address;
	size_t count, place = ntohl(ip.s6_addr32[3]) - FIRST_STAND_IN;
	const struct interface *all = interfaces(&count);
	if (IN6_IS_ADDR_V4MAPPED(&ip) && place < count)
		return &all[place];
	for (size_t i = 0; i < count; i++)
		if (IN6_ARE_ADDR_EQUAL(&all[i].address, &ip))
			return &all[i];
	return NULL;
}

void *address_in(const struct sockaddr *address, socklen_t length) {
	if (!address || length < sizeof(struct sockaddr_in))
		return NULL;
	if (address->sa_family == AF_INET)
		return &((struct sockaddr_in *)address)->sin_addr;
	if (address->sa_family == AF_INET6 && length >= offsetof(struct sockaddr_in6, sin6_scope_id))
		return &((struct sockaddr_in6 *)address)->sin6_addr;
	return NULL;
}

// on_loopback returns the stand-in for an emulated address, and any other as it is.
static struct sockaddr *on_loopback(const struct sockaddr *address, socklen_t length, struct sockaddr_storage *room) {
	const void *ip = length <= sizeof *room ? address_in(address, length) : NULL;
	const struct interface *found = ip ? interface_at(address->sa_family, ip) : NULL;
	if (!found)
		return (struct sockaddr *)address;
	struct in_addr stand_in = {htonl(FIRST_STAND_IN + (found - table))};
	void *place = address_in(memcpy(room, address, length), length);
	if (address->sa_family == AF_INET)
		*(struct in_addr *)place = stand_in;
	else
		*(struct in6_addr *)place = mapped(stand_in);
	return (struct sockaddr *)room;
}

#define ON_LOOPBACK(address, length) on_loopback(address, length, &(struct sockaddr_storage){0})

int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t length) { return NEXT(bind)(fd, ON_LOOPBACK(address.__sockaddr__, length), length); }

int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length) {
	const struct sockaddr_un *local = address.__sockaddr_un__;
	// The view holds no sockets, and hides those of its paths.
	if (local && length == sizeof *local && local->sun_family == AF_UNIX && VIEWED(local->sun_path) != local->sun_path)
		return errno = ENOENT, -1;
	return NEXT(connect)(fd, ON_LOOPBACK(address.__sockaddr__, length), length);
}

ssize_t sendto(int fd, const void *bytes, size_t size, int flags, __CONST_SOCKADDR_ARG address, socklen_t length) {
	return NEXT(sendto)(fd, bytes, size, flags, ON_LOOPBACK(address.__sockaddr__, length), length);
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags) {
	struct msghdr own = *message;
	own.msg_name = ON_LOOPBACK(own.msg_name, own.msg_namelen);
	return NEXT(sendmsg)(fd, &own, flags);
}

int sendmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags) {
	unsigned sent = 0;
	for (; sent < count; sent++) {
		ssize_t length = sendmsg(fd, &messages[sent].msg_hdr, flags);
		if (length < 0)
			return sent ? (int)sent : -1;
		messages[sent].msg_len = length;
	}
	return (int)sent;
}

// The kernel would tell of this machine's own adapters there.
int socket(int family, int type, int protocol) {
	if (family == AF_NETLINK && protocol == NETLINK_RDMA)
		return errno = EPROTONOSUPPORT, -1;
	return NEXT(socket)(family, type, protocol);
}
