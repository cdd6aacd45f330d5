// A rank's tagged endpoint, which libsimrun-mpi offers to the libraries that front it.
// They call it from within one MPI call at a time.
#pragma once

#include "calls.h"

// A transfer is a send or a receive. Its owner sets done, which only simrun_progress calls.
struct transfer {
	void (*done)(struct transfer *);
	// The rest is set by the endpoint. A message larger than room has been truncated.
	void *buffer;
	size_t room;
	struct envelope message;
	struct transfer *next;
};

// simrun_setup returns null outside a job.
const struct setup *simrun_setup(void);

// simrun_attach says that the MPI library has opened an endpoint.
void simrun_attach(void);

// simrun_send takes To, Tag, Immediate and Synchronous from the message. It borrows the buffer
// until the transfer is done. With no transfer, the size must be at most INLINE_LIMIT.
void simrun_send(struct transfer *, struct outgoing message, const void *buffer, size_t size);
void simrun_receive(struct transfer *, struct pattern, void *buffer, size_t room, bool standing);
// simrun_cancel withdraws a receive that has not matched, which is then never done.
bool simrun_cancel(struct transfer *);

// simrun_probe describes the message that a receive would take.
bool simrun_probe(struct pattern, struct envelope *);
// simrun_claim sets aside the message that was just probed, for simrun_receive_claimed.
struct claim *simrun_claim(const struct envelope *);
void simrun_receive_claimed(struct transfer *, struct claim *, void *buffer, size_t room);

// simrun_progress is for a poll that has found nothing, and simrun_reset_idle for one that has.
// After a few of the first in a row, a blocking MPI call sleeps in it until something happens.
void simrun_progress(void);
void simrun_reset_idle(void);

// simrun_allocate returns zeroed memory, or ends the job.
void *simrun_allocate(size_t size);
