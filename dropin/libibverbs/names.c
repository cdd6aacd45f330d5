// Names and rates. Scripts match these texts, so they are those of libibverbs.
#include "objects.h"

#define COUNT(table) (sizeof table / sizeof *table)
#define NAME(table, index) ((size_t)(index) < COUNT(table) && table[index] ? table[index] : "unknown")

const char *ibv_wc_status_str(enum ibv_wc_status status) {
	static const char *const names[] = {
		"success", "local length error", "local QP operation error", "local EE context operation error",
		"local protection error", "Work Request Flushed Error", "memory management operation error",
		"bad response error", "local access error", "remote invalid request error", "remote access error",
		"remote operation error", "transport retry counter exceeded", "RNR retry counter exceeded",
		"local RDD violation error", "remote invalid RD request", "aborted error", "invalid EE context number",
		"invalid EE context state", "fatal error", "response timeout error", "general error", "TM error",
		"TM software rendezvous",
	};
	return NAME(names, status);
}

const char *ibv_event_type_str(enum ibv_event_type event) {
	static const char *const names[] = {
		"CQ error", "local work queue catastrophic error", "invalid request local work queue error",
		"local access violation work queue error", "communication established", "send queue drained",
		"path migrated", "path migration request error", "local catastrophic error", "port active", "port error",
		"LID change", "P_Key change", "SM change", "SRQ catastrophic error", "SRQ limit reached",
		"last WQE reached", "client reregistration", "GID table change", "WQ fatal",
	};
	return NAME(names, event);
}

const char *ibv_node_type_str(enum ibv_node_type type) {
	static const char *const names[] = {
		NULL, "InfiniBand channel adapter", "InfiniBand switch", "InfiniBand router", "iWARP NIC", "usNIC",
		"usNIC UDP", "unspecified",
	};
	return NAME(names, type);
}

const char *ibv_port_state_str(enum ibv_port_state state) {
	static const char *const names[] = {"no state change (NOP)", "down", "init", "armed", "active", "active defer"};
	return NAME(names, state);
}

// By enum ibv_rate: the multiple of 2.5 Gb/s, or -1, and the signalling rate in Mb/s.
static const struct {
	int multiple, megabits;
} rates[] = {
	{-1, -1}, {-1, -1}, {1, 2500}, {4, 10000}, {12, 30000}, {2, 5000}, {8, 20000}, {16, 40000}, {24, 60000},
	{32, 80000}, {48, 120000}, {-1, 14062}, {-1, 56250}, {-1, 112500}, {-1, 168750}, {-1, 25781}, {-1, 103125},
	{-1, 206250}, {-1, 309375}, {11, 28125}, {20, 53125}, {160, 425000}, {240, 637500}, {320, 850000}, {480, 1275000},
};

int ibv_rate_to_mult(enum ibv_rate rate) { return (size_t)rate < COUNT(rates) ? rates[rate].multiple : -1; }

int ibv_rate_to_mbps(enum ibv_rate rate) { return (size_t)rate < COUNT(rates) ? rates[rate].megabits : -1; }

enum ibv_rate mult_to_ibv_rate(int multiple) {
	for (size_t rate = 0; rate < COUNT(rates); rate++)
		if (rates[rate].multiple == multiple)
			return rate;
	return IBV_RATE_MAX;
}

enum ibv_rate mbps_to_ibv_rate(int megabits) {
	for (size_t rate = 0; rate < COUNT(rates); rate++)
		if (rates[rate].megabits == megabits)
			return rate;
	return IBV_RATE_MAX;
}
