// The link to the emulator in simrun. This library decides nothing about verbs: it
// turns each call into a request, and the reply into the call's result.
//
// A request and its reply are each one packet of 64-bit words in the host's order. A
// request starts with its op, and a reply with an errno. ../wire.go is the other side.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PROTOCOL 1

enum op {
	OP_HELLO,
	OP_UNSUPPORTED,
	OP_DEVICES,
	OP_OPEN,
	OP_CLOSE,
	OP_QUERY_DEVICE,
	OP_QUERY_PORT,
	OP_QUERY_GID,
	OP_NEXT_EVENT,
	OP_ALLOC_PD,
	OP_REG_MR,
	OP_CREATE_AH,
	OP_CREATE_CHANNEL,
	OP_NEXT_CQ_EVENT,
	OP_CREATE_CQ,
	OP_POLL,
	OP_NOTIFY,
	OP_CREATE_SRQ,
	OP_SET_LIMIT,
	OP_QUERY_SRQ,
	OP_CREATE_QP,
	OP_MODIFY_QP,
	OP_QUERY_QP,
	OP_POST_SEND,
	OP_POST_RECV,
};

enum { PACKET_WORDS = 8192, BOARD_QUEUES = 1022, MOST_POLLED = 256 };

// The board is a page shared with the emulator, so that an empty poll needs no request.
struct board {
	_Atomic uint32_t news; // changes with each completion, event or write to this process
	_Atomic uint32_t asleep; // set by a thread that waits on news
	_Atomic uint32_t completions[BOARD_QUEUES]; // counts, by a queue's handle modulo the size
};

// board is null until the process has joined.
extern struct board *_Atomic board;

// One thread at a time is between begin and end. It puts the request's words, calls,
// and gets the reply's words, which are zeros if there are none.
void begin(enum op op);
void put(uint64_t word);
void put_bytes(const void *bytes, size_t length);
// put_room appends a length and returns the room for that many bytes.
void *put_room(size_t length);
// room returns how many more words the request can take.
size_t room(void);
// call returns the reply's errno, and call_for_fd also the descriptor that came with it.
int call(void);
int call_for_fd(int *fd);
uint64_t get(void);
void get_bytes(void *into, size_t most);
// end returns error, and sets errno to it unless it is 0.
int end(int error);

// unsupported has the emulator warn of a call or feature, and returns EOPNOTSUPP as end does.
int unsupported(const char *what);
