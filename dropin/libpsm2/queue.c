// The matched queue. Open MPI's 96 bits of tag are MPI's tag, the sender's rank in the
// communicator, and the communicator. The last two take 16 bits each, so the endpoint's 64 do.
#include <psm2.h>
#include <psm2_mq.h>
#include <stdlib.h>

#include "endpoint.h"

struct psm2_mq_req {
	struct transfer transfer;
	void *context;
	struct claim *claim;
	bool done, receiving;
	struct psm2_mq_req *next;
};

// The requests that are done and not yet tested, oldest first.
static struct psm2_mq_req *completed, **completed_end = &completed;

static uint64_t packed(const psm2_mq_tag_t *tag) { return (uint64_t)(uint16_t)tag->tag2 << 48 | (uint64_t)(uint16_t)tag->tag1 << 32 | tag->tag0; }

static int64_t rank_of(psm2_epaddr_t address) { return (int64_t)(uintptr_t)address - 1; }

static struct pattern pattern_of(psm2_epaddr_t source, const psm2_mq_tag_t *tag, const psm2_mq_tag_t *mask) {
	struct pattern p = {.from = rank_of(source), .tag = packed(tag), .mask = packed(mask), .sender = mask->tag1 ? (int64_t)tag->tag1 : ANY_RANK};
	if (p.from == ANY_RANK && tag->tag2 == 0 && mask->tag2) // MPI_COMM_WORLD
		p.from = p.sender;
	return p;
}

static void describe(psm2_mq_status2_t *status, const struct envelope *message, size_t room, void *context) {
	bool truncated = (size_t)message->size > room;
	*status = (psm2_mq_status2_t){
		.msg_peer = (psm2_epaddr_t)(uintptr_t)(message->from + 1),
		.msg_tag.tag = {(uint32_t)message->tag, (uint16_t)(message->tag >> 32), (uint16_t)(message->tag >> 48)},
		.msg_length = message->size, .nbytes = truncated ? room : (size_t)message->size,
		.error_code = truncated ? PSM2_MQ_TRUNCATION : PSM2_OK, .context = context,
	};
}

static void complete(struct transfer *t) {
	struct psm2_mq_req *request = (struct psm2_mq_req *)t;
	request->done = true;
	*completed_end = request;
	completed_end = &request->next;
}

static struct psm2_mq_req *new_request(void *context, bool receiving) {
	struct psm2_mq_req *request = simrun_allocate(sizeof *request);
	*request = (struct psm2_mq_req){.transfer.done = complete, .context = context, .receiving = receiving};
	return request;
}

psm2_error_t psm2_mq_init(psm2_ep_t endpoint, uint64_t ignored, const struct psm2_optkey *options, int count, psm2_mq_t *queue) {
	(void)ignored, (void)options, (void)count;
	*queue = (psm2_mq_t)endpoint;
	return PSM2_OK;
}

psm2_error_t psm2_mq_finalize(psm2_mq_t queue) {
	(void)queue;
	return PSM2_OK;
}

// The counts are simrun's to give, by --traffic and --counters.
void psm2_mq_get_stats(psm2_mq_t queue, psm2_mq_stats_t *stats) {
	(void)queue;
	*stats = (psm2_mq_stats_t){0};
}

static void send(struct transfer *t, psm2_epaddr_t to, uint32_t flags, const psm2_mq_tag_t *tag, const void *buffer, uint32_t size) {
	struct outgoing message = {.to = rank_of(to), .tag = packed(tag), .immediate = simrun_setup()->rank, .synchronous = !!(flags & PSM2_MQ_FLAG_SENDSYNC)};
	simrun_send(t, message, buffer, size);
}

psm2_error_t psm2_mq_isend2(psm2_mq_t queue, psm2_epaddr_t to, uint32_t flags, psm2_mq_tag_t *tag, const void *buffer, uint32_t size,
			    void *context, psm2_mq_req_t *request) {
	(void)queue;
	*request = new_request(context, false);
	send(&(*request)->transfer, to, flags, tag, buffer, size);
	return PSM2_OK;
}

static void mark_done(struct transfer *t) { ((struct psm2_mq_req *)t)->done = true; }

psm2_error_t psm2_mq_send2(psm2_mq_t queue, psm2_epaddr_t to, uint32_t flags, psm2_mq_tag_t *tag, const void *buffer, uint32_t size) {
	(void)queue;
	struct psm2_mq_req request = {.transfer.done = mark_done};
	send(&request.transfer, to, flags, tag, buffer, size);
	while (!request.done)
		simrun_progress();
	return PSM2_OK;
}

psm2_error_t psm2_mq_irecv2(psm2_mq_t queue, psm2_epaddr_t source, psm2_mq_tag_t *tag, psm2_mq_tag_t *mask, uint32_t flags, void *buffer,
			    uint32_t room, void *context, psm2_mq_req_t *request) {
	(void)queue, (void)flags;
	*request = new_request(context, true);
	simrun_receive(&(*request)->transfer, pattern_of(source, tag, mask), buffer, room, false);
	return PSM2_OK;
}

psm2_error_t psm2_mq_improbe2(psm2_mq_t queue, psm2_epaddr_t source, psm2_mq_tag_t *tag, psm2_mq_tag_t *mask, psm2_mq_req_t *request,
			      psm2_mq_status2_t *status) {
	(void)queue;
	struct envelope message;
	if (!simrun_probe(pattern_of(source, tag, mask), &message))
		return PSM2_MQ_NO_COMPLETIONS;
	if (status)
		describe(status, &message, message.size, NULL);
	if (request) {
		*request = new_request(NULL, true);
		(*request)->claim = simrun_claim(&message);
	}
	return PSM2_OK;
}

psm2_error_t psm2_mq_iprobe2(psm2_mq_t queue, psm2_epaddr_t source, psm2_mq_tag_t *tag, psm2_mq_tag_t *mask, psm2_mq_status2_t *status) {
	return psm2_mq_improbe2(queue, source, tag, mask, NULL, status);
}

psm2_error_t psm2_mq_imrecv(psm2_mq_t queue, uint32_t flags, void *buffer, uint32_t room, void *context, psm2_mq_req_t *request) {
	(void)queue, (void)flags;
	(*request)->context = context;
	simrun_receive_claimed(&(*request)->transfer, (*request)->claim, buffer, room);
	return PSM2_OK;
}

psm2_error_t psm2_mq_ipeek2(psm2_mq_t queue, psm2_mq_req_t *request, psm2_mq_status2_t *status) {
	(void)queue;
	if (!completed)
		simrun_progress();
	if (!(*request = completed))
		return PSM2_MQ_NO_COMPLETIONS;
	simrun_reset_idle();
	if (status)
		describe(status, &completed->transfer.message, completed->transfer.room, completed->context);
	return PSM2_OK;
}

psm2_error_t psm2_mq_test2(psm2_mq_req_t *handle, psm2_mq_status2_t *status) {
	struct psm2_mq_req *request = *handle, **link = &completed;
	if (!request)
		return PSM2_OK;
	if (!request->done)
		return PSM2_MQ_NO_COMPLETIONS;
	while (*link != request)
		link = &(*link)->next;
	if (!(*link = request->next))
		completed_end = link;
	if (status)
		describe(status, &request->transfer.message, request->transfer.room, request->context);
	free(request);
	*handle = PSM2_MQ_REQINVALID;
	return PSM2_OK;
}

psm2_error_t psm2_mq_test(psm2_mq_req_t *handle, psm2_mq_status_t *status) {
	psm2_mq_status2_t full = {0};
	psm2_error_t error = psm2_mq_test2(handle, &full);
	if (status)
		*status = (psm2_mq_status_t){(uint64_t)full.msg_tag.tag1 << 32 | full.msg_tag.tag0, full.msg_length, full.nbytes, full.error_code, full.context};
	return error;
}

psm2_error_t psm2_mq_cancel(psm2_mq_req_t *handle) {
	struct psm2_mq_req *request = *handle;
	if (!request || !request->receiving || request->done || request->claim || !simrun_cancel(&request->transfer))
		return PSM2_MQ_NO_COMPLETIONS;
	complete(&request->transfer);
	return PSM2_OK;
}
