// The tagged endpoint, and when a rank that polls it must wait for simrun.
#include "rank.h"

// finished lists the transfers whose owners have yet to be told, oldest first.
static struct transfer *finished, **finished_end = &finished;

// idle_polls counts within the call in hand, since anything last happened.
static unsigned idle_polls;

// The last probe, and whether news answers it.
static struct pattern probe;
static bool probing, probed;

// had_traffic says that there was traffic since a window was last synchronised.
static bool had_traffic;
static bool polling_window;

void simrun_reset_idle(void) { idle_polls = 0; }

// note_traffic is for a post or an arrival, which also ends a run of fruitless tests.
static void note_traffic(void) {
	simrun_reset_idle();
	had_traffic = true;
	own.fruitless = own.fruitless_for = own.watched = 0;
}

static void note_post(void) {
	if (own.fruitless > setup.poll_limit)
		warn("a rank made more than %lld fruitless tests in a row, and the later ones were charged ever more; raise program.poll_limit",
		     (long long)setup.poll_limit);
	note_traffic();
}

static void finish(struct transfer *t) {
	t->next = NULL;
	*finished_end = t;
	finished_end = &t->next;
}

void take_completion(const struct completion *c, const void *payload) {
	struct transfer *t = (struct transfer *)(uintptr_t)c->id;
	t->message = c->envelope;
	if (c->inline_count)
		memmove(t->buffer, payload, c->inline_count);
	finish(t);
}

static bool run_callbacks(void) {
	if (!finished)
		return false;
	for (struct transfer *t; (t = finished);) {
		if (!(finished = t->next))
			finished_end = &finished;
		t->done(t);
	}
	note_traffic();
	return true;
}

void simrun_send(struct transfer *t, struct outgoing message, const void *buffer, size_t size) {
	bool at_once = !t || (!message.synchronous && size <= (size_t)setup.eager_limit);
	message.id = at_once ? 0 : (uintptr_t)t;
	message.address = (uintptr_t)buffer;
	message.size = size;
	message.inline_count = size <= INLINE_LIMIT ? size : 0;
	note_post();
	void *payload = append(OP_SEND, &message, sizeof message, message.inline_count);
	if (message.inline_count)
		memmove(payload, buffer, size);
	if (t && at_once)
		finish(t);
}

void simrun_receive(struct transfer *t, struct pattern pattern, void *buffer, size_t room, bool standing) {
	t->buffer = buffer;
	t->room = room;
	struct incoming request = {.id = (uintptr_t)t, .pattern = pattern, .address = (uintptr_t)buffer, .size = room, .standing = standing};
	note_post();
	append(OP_RECEIVE, &request, sizeof request, 0);
	probed = false;
}

bool simrun_cancel(struct transfer *t) {
	append(OP_CANCEL, &(struct request){(uintptr_t)t}, sizeof(struct request), 0);
	const struct cancelled *reply = yield((struct pause){.until = UNTIL_CHARGED});
	return reply->done;
}

static struct envelope probe_hit;
static bool probe_found;
// looked_at is when the rank last took in what had arrived.
static int64_t looked_at;

static void pause_until(int until) {
	yield((struct pause){.until = until, .probing = probing, .probe = probe});
	looked_at = news.now;
	probed = probing;
	probe_found = news.found;
	probe_hit = news.probed;
}

// A test costs what a poll of an empty queue does. Beyond the poll limit it costs ever more, so
// that a long wait is cheap, and a loop that nothing ends becomes a stall.
#define TEST_COST (50 * NANOSECOND)
#define LONGEST_SPIN (33 * SECOND)
#define LONGEST_TIMED_SPIN (86400 * SECOND)

static bool testing(void) { return polling_window || (current && current->kind == TEST); }

void begin_call(void) {
	idle_polls = 0;
	probing = false;
	if (testing()) {
		int64_t cost = ++own.fruitless > setup.poll_limit ? TEST_COST + own.fruitless_for / 1024 : TEST_COST;
		own.spun += cost;
		own.fruitless_for += cost;
	} else if (current->kind == MESSAGE || current->kind == COLLECTIVE) {
		if (current->kind == COLLECTIVE)
			charge(ARRIVING, 0);
		charge(CALLING, 0);
	}
}

// A rank may wait for a change in its own window by calls that the library serves without a poll.
// Other ranks' accesses are messages here, so we poll for it. A flush or an unlock may also be
// work that needs no other rank, and so does not count towards the poll limit.
int sync_window(void *real_sync, word *arguments) {
	int error = invoke(real_sync, arguments);
	if (joined && !had_traffic) {
		if (!testing()) {
			own.spun += TEST_COST;
			own.fruitless_for += TEST_COST;
		}
		polling_window = true;
		poll_library();
		polling_window = false;
	}
	had_traffic = false;
	return error;
}

// look_is_due bounds how stale a test's answer is. Time that an arrival can cut short may run
// far ahead, as the message is then taken in at its own time all the same.
static bool look_is_due(void) {
	return unsettled || news.more || news.now + own.ahead - looked_at >= 200 * NANOSECOND + own.fruitless_for / 1024 ||
	       own.spun >= 5 * MICROSECOND + own.fruitless_for / 16;
}

static bool spun_out(void) {
	return own.fruitless > setup.poll_limit && own.fruitless_for > (own.watched ? LONGEST_TIMED_SPIN : LONGEST_SPIN);
}

static void look(void) { pause_until(testing() && spun_out() ? UNTIL_COMPLETED : UNTIL_LOOKED); }

void simrun_progress(void) {
	// A library takes some steps of its own between polls, with no traffic. Six was the most seen.
	enum { FREE_POLLS = 32, FREE_POLLS_IN_TEST = 4096 };
	if (run_callbacks())
		return;
	if (++idle_polls > (testing() ? FREE_POLLS_IN_TEST : FREE_POLLS)) {
		idle_polls = 0;
		pause_until(UNTIL_COMPLETED);
	} else if (news.more || (testing() && look_is_due())) {
		look();
	}
	run_callbacks();
}

bool simrun_probe(struct pattern pattern, struct envelope *message) {
	probed = probed && !memcmp(&pattern, &probe, sizeof probe);
	probe = pattern;
	probing = true;
	if (!(probed && probe_found) && ((news.unexpected && !probed) || (testing() && look_is_due())))
		look();
	if (!probed || !probe_found)
		return false;
	*message = probe_hit;
	probing = false;
	note_traffic();
	return true;
}

// A claim receives its message at once, so that nothing else can.
struct claim {
	struct transfer receive;
	struct transfer *taker;
	bool arrived;
	char payload[];
};

static void hand_over(struct claim *claim) {
	struct transfer *t = claim->taker;
	t->message = claim->receive.message;
	if (t->room)
		memmove(t->buffer, claim->payload, t->room < claim->receive.room ? t->room : claim->receive.room);
	finish(t);
	free(claim);
}

static void claim_arrived(struct transfer *receive) {
	struct claim *claim = (struct claim *)receive;
	claim->arrived = true;
	if (claim->taker)
		hand_over(claim);
}

struct claim *simrun_claim(const struct envelope *message) {
	struct claim *claim = simrun_allocate(sizeof *claim + message->size);
	claim->receive.done = claim_arrived;
	struct pattern exact = {.from = message->from, .tag = message->tag, .mask = UINT64_MAX};
	simrun_receive(&claim->receive, exact, claim->payload, message->size, false);
	return claim;
}

void simrun_receive_claimed(struct transfer *t, struct claim *claim, void *buffer, size_t room) {
	t->buffer = buffer;
	t->room = room;
	claim->taker = t;
	if (claim->arrived)
		hand_over(claim);
}
