// Shows where a rank's name and address lead, or which libibverbs dlopen finds.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <assert.h>
#include <dlfcn.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void count_devices(void) {
	void **(*list)(int *) = dlvsym(dlopen("libibverbs.so", RTLD_NOW), "ibv_get_device_list", "IBVERBS_1.1");
	int count = 0;
	list(&count);
	printf("%d devices\n", count);
}

static struct sockaddr_in own_address(void) {
	char node[64], again[64];
	struct addrinfo *found;
	struct ifaddrs *list;
	assert(!gethostname(node, sizeof node) && !getaddrinfo(node, NULL, NULL, &found) && !getifaddrs(&list));
	assert(!getnameinfo(found->ai_addr, found->ai_addrlen, again, sizeof again, NULL, 0, NI_NAMEREQD));
	struct sockaddr_in own = *(struct sockaddr_in *)found->ai_addr;
	for (struct ifaddrs *i = list; i; i = i->ifa_next)
		if (i->ifa_addr && !memcmp(i->ifa_addr, &own, sizeof own))
			printf("%s is %s on %s, which is %s\n", node, inet_ntoa(own.sin_addr), i->ifa_name, again);
	freeifaddrs(list);
	return own;
}

static void report(int receiver, struct sockaddr_in at) {
	char call[16] = "";
	assert(recv(receiver, call, sizeof call - 1, 0) > 0);
	printf("%s reached %s\n", call, inet_ntoa(at.sin_addr));
}

static void send_to_self(void) {
	struct sockaddr_in own = own_address(), real;
	struct sockaddr *to = (struct sockaddr *)&own;
	int receiver = socket(AF_INET, SOCK_DGRAM, 0), sender = socket(AF_INET, SOCK_DGRAM, 0);
	assert(!bind(receiver, to, sizeof own) && !getsockname(receiver, (struct sockaddr *)&real, &(socklen_t){sizeof real}));
	own.sin_port = real.sin_port;
	assert(sendto(sender, "sendto", 6, 0, to, sizeof own) > 0);
	report(receiver, real);
	assert(sendmsg(sender, &(struct msghdr){to, sizeof own, &(struct iovec){"sendmsg", 7}, 1}, 0) > 0);
	report(receiver, real);
	assert(!connect(sender, to, sizeof own) && write(sender, "connect", 7) > 0);
	report(receiver, real);
}

int main(int argc, char **argv) {
	alarm(20);
	argc > 1 && !strcmp(argv[1], "dlopen") ? count_devices() : send_to_self();
}
