// The channel to simrun: a socket on which each request gets one reply. calls.h has the calls.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Each library names the variable that holds its ticket.
extern const char ticket_variable[];

// page is memory shared with simrun. It is null until the process has joined.
extern void *_Atomic page;

// join connects the process unless it is connected, and reports whether it then is.
bool join(void);
// close_channel, between begin and end, disconnects the process. Its objects go, and its next call joins anew.
void close_channel(void);

// One thread at a time is between begin and end. It puts what follows the request, calls,
// and gets what follows the reply. begin joins, and returns the request's place in the packet.
void *begin(uint64_t op, const void *request, size_t size);
// put appends bytes, or only makes room if there are none, and returns their place.
void *put(const void *bytes, size_t size);
// room returns how many more bytes the request can take.
size_t room(void);
// call returns the reply's errno, and call_for_fd also the descriptor that came with it.
int call(void *reply, size_t size);
int call_for_fd(void *reply, size_t size, int *fd);
// get gives zeros past the reply's end.
void get(void *into, size_t size);
// end returns error, and sets errno to it unless it is 0.
int end(int error);

static inline size_t padded(size_t size) { return (size + 7) & ~(size_t)7; }
