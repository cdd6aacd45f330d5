// The rank's calls gather in its mailbox, and cost one hand-over to simrun for all of them.
#include <errno.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "rank.h"

const char ticket_variable[] = "SIMRUN_MPI";

struct news news;
bool unsettled;

static size_t filled;
// reply_size is what the batch's calls will be answered with, before the news.
static size_t reply_size;
static bool asks_for_value;

static void *store(uint64_t op, const void *request, size_t size, size_t more) {
	struct mailbox *box = page;
	uint8_t *place = box->data + filled;
	*(uint64_t *)place = op;
	memmove(place + sizeof op, request, size);
	filled += sizeof op + size + padded(more);
	return place + sizeof op + size;
}

static void store_owed(void) {
	for (int kind = 0; kind < (int)COUNT(own.owed); kind++) {
		if (own.owed[kind])
			store(OP_CHARGE, &(struct work){kind, own.owed[kind]}, sizeof(struct work), 0);
		own.owed[kind] = 0;
	}
}

void *append(uint64_t op, const void *request, size_t size, size_t more) {
	enum { RESERVE = 1024 }; // for what is owed, and the yield
	if (filled + size + more + RESERVE > PACKET_SIZE)
		yield((struct pause){.until = UNTIL_CHARGED});
	if (op != OP_MARK) { // which must change no time
		settle_tests();
		unsettled = true;
	}
	store_owed();
	if (op == OP_START || op == OP_CANCEL)
		reply_size = op == OP_START ? sizeof(struct setup) : sizeof(struct cancelled);
	asks_for_value = op == OP_LOOKUP;
	return store(op, request, size, more);
}

void charge(int kind, int64_t amount) { append(OP_CHARGE, &(struct work){kind, amount}, sizeof(struct work), 0); }

static void submit(struct mailbox *box) {
	box->length = filled;
	filled = 0;
	box->full = 1;
	box->bell++;
	if (box->listening)
		syscall(SYS_futex, &box->bell, FUTEX_WAKE, 1);
}

static void await_answer(struct mailbox *box) {
	box->waiting = 1;
	while (box->full)
		syscall(SYS_futex, &box->full, FUTEX_WAIT, 1, NULL);
	box->waiting = 0;
}

static void read_news(const uint8_t *at) {
	if (asks_for_value)
		reply_size = sizeof(struct value) + padded(((const struct value *)at)->bytes_count);
	at += reply_size;
	reply_size = asks_for_value = 0;
	news = *(const struct news *)at;
	at += sizeof news;
	for (uint64_t i = 0; i < news.completions_count; i++) {
		const struct completion *c = (const struct completion *)at;
		take_completion(c, c + 1);
		at += sizeof *c + padded(c->inline_count);
	}
}

const void *yield(struct pause pause) {
	struct mailbox *box = page;
	int saved = errno;
	if (pause.until != UNTIL_LOOKED)
		settle_tests();
	store_owed();
	pause.spun = own.spun;
	if (current) {
		strcpy(pause.call, current->name);
		pause.collective = current->kind != MESSAGE && current->kind != WAITING && current->kind != TEST;
	}
	store(OP_YIELD, &pause, sizeof pause, 0);
	submit(box);
	if (pause.until == UNTIL_NEVER)
		return NULL;
	await_answer(box);
	own.ahead = own.spun = 0;
	unsettled = false;
	read_news(box->data);
	errno = saved;
	return box->data;
}

static struct key key_of(int64_t rank, const char *name) {
	struct key key = {.rank = rank};
	strncpy(key.name, name, sizeof key.name - 1);
	return key;
}

void publish(const char *name, struct value value, const void *bytes) {
	if (value.bytes_count > PACKET_SIZE / 4)
		end_job(-1, "its MPI library gives the launcher %zu bytes as %s, which is too many", (size_t)value.bytes_count, name);
	struct entry entry = {key_of(setup.rank, name), value};
	memmove(append(OP_PUBLISH, &entry, sizeof entry, value.bytes_count), bytes, value.bytes_count);
}

struct value lookup(int64_t rank, const char *name, char **bytes) {
	struct key key = key_of(rank, name);
	append(OP_LOOKUP, &key, sizeof key, 0);
	const struct value *value = yield((struct pause){.until = UNTIL_CHARGED});
	*bytes = memmove(simrun_allocate(value->bytes_count + 1), value + 1, value->bytes_count);
	return *value;
}

static void remark(uint64_t op, int status, const char *format, va_list arguments) {
	char text[1024];
	vsnprintf(text, sizeof text, format, arguments);
	struct remark remark = {.status = status, .text_count = strlen(text)};
	if (joined)
		memmove(append(op, &remark, sizeof remark, remark.text_count), text, remark.text_count);
	else
		fprintf(stderr, "simrun: %s\n", text);
}

void warn(const char *format, ...) {
	va_list arguments;
	va_start(arguments, format);
	remark(OP_WARN, 0, format, arguments);
	va_end(arguments);
}

void end_job(int status, const char *format, ...) {
	va_list arguments;
	va_start(arguments, format);
	fflush(NULL);
	void (*flush_fortran)(const int *) = symbol("_gfortran_flush_i4");
	if (flush_fortran)
		flush_fortran(NULL);
	remark(OP_ABORT, status, format, arguments);
	va_end(arguments);
	if (joined)
		yield((struct pause){.until = UNTIL_NEVER});
	_exit(EXIT_FAILURE);
}

void *simrun_allocate(size_t size) {
	void *memory = calloc(1, size);
	if (!memory)
		end_job(EXIT_FAILURE, "has run out of memory");
	return memory;
}
