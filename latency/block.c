/* From a request's issue to the driver until its completion. */
#include <inttypes.h>
#include <stdio.h>

#include "latency/opens.h"
#include "lib/base/units.h"

#define MINOR_BITS 20
#define SECTOR_SIZE 512

enum {
	DEVICE,
	SECTOR,
	SECTORS,
	RWBS,
	ERROR,
	OLD_ERROR
};

static const char operation_letters[] = "RWDFN";
static const char *const operation_names[] = { "read", "write", "discard", "flush", "other" };

struct requests {
	/* A kworker often issues a request, so its owner is the task that allocated it. */
	struct opens allocated;
	struct opens issued;
	struct map device_names;
	uint32_t operations[COUNT_OF(operation_names)];
};

/* An F before the operation's own letter asks for a flush first. */
static unsigned operation_of(const struct binding *binding, const struct event *event)
{
	struct bytes rwbs = field_string(binding->fields[RWBS], event);
	size_t at = rwbs.len > 1 && rwbs.data[0] == 'F' && strchr(operation_letters, rwbs.data[1]);
	const char *letter = rwbs.len ? strchr(operation_letters, rwbs.data[at]) : nullptr;

	if (at && !binding_number(binding, SECTORS, event))
		letter = strchr(operation_letters, 'F');
	return letter ? (size_t)(letter - operation_letters) : COUNT_OF(operation_names) - 1;
}

/* A flush has no sector: it is issued with 0 and completed with -1. */
static uint64_t key_of(const struct binding *binding, const struct event *event, unsigned operation)
{
	uint64_t sector = binding_number(binding, SECTORS, event)
				  ? binding_number(binding, SECTOR, event)
				  : 0;

	return sector ^
	       (binding_number(binding, DEVICE, event) << 3 | operation) * 0x9e3779b97f4a7c15;
}

static uint32_t device_name(struct pairing *pairing, uint32_t device)
{
	struct requests *requests = pairing->state;
	uintptr_t name = (uintptr_t)map_get(&requests->device_names, device);
	char text[32];

	if (likely(name))
		return name;
	snprintf(text, sizeof(text), "%u:%u", device >> MINOR_BITS,
		 device & ((1U << MINOR_BITS) - 1));
	name = pairing_name(pairing, bytes_of(text));
	if (requests->device_names.len < CACHE_LIMIT)
		map_put(&requests->device_names, device, (void *)name);
	return name;
}

static void on_allocation(struct pairing *pairing, const struct binding *binding,
			  const struct event *event)
{
	struct requests *requests = pairing->state;
	uint64_t key = key_of(binding, event, operation_of(binding, event));
	struct open merged, *added;

	opens_take(&requests->allocated, key, &merged);
	opens_add(&requests->allocated, key, event, &added);
}

static void on_issue(struct pairing *pairing, const struct binding *binding,
		     const struct event *event)
{
	struct requests *requests = pairing->state;
	uint64_t key = key_of(binding, event, operation_of(binding, event));
	struct open owner, *request;

	pairing->latency->unended += opens_add(&requests->issued, key, event, &request);
	if (opens_take(&requests->allocated, key, &owner) && pairing_is_sound(pairing, owner.start))
		request->task = owner.task;
}

static void on_requeue(struct pairing *pairing, const struct binding *binding,
		       const struct event *event)
{
	struct requests *requests = pairing->state;
	uint64_t key = key_of(binding, event, operation_of(binding, event));
	struct open request, *owner;

	if (!opens_take(&requests->issued, key, &request))
		return;
	opens_add(&requests->allocated, key, event, &owner);
	owner->task = request.task;
}

static void describe(json_t *card, const struct binding *binding, const struct event *event,
		     int error)
{
	uint64_t bytes = binding_number(binding, SECTORS, event) * SECTOR_SIZE;
	uint64_t sector = binding_number(binding, SECTOR, event);
	struct buf text = {};

	buf_printf(&text, "%s on device %s", json_member_text(card, "op"),
		   json_member_text(card, "device"));
	if (bytes) {
		json_object_set_new(card, "sector", json_count(sector));
		buf_printf(&text, ", %s at sector %" PRIu64, human_size(bytes).text, sector);
	}
	if (error)
		buf_printf(&text, ", failed with %s", card_set_error(card, error));
	card_set_detail(card, "%s", buf_string(&text));
	buf_free(&text);
}

static void on_completion(struct pairing *pairing, const struct binding *binding,
			  const struct event *event)
{
	struct requests *requests = pairing->state;
	unsigned operation = operation_of(binding, event);
	unsigned error_field = binding->fields[ERROR] ? ERROR : OLD_ERROR;
	int error =
		binding->fields[error_field] ? (int)binding_number(binding, error_field, event) : 0;
	struct open request;

	/* One whose completion was lost would otherwise stay ahead of all later ones. */
	for (;;) {
		if (!opens_take(&requests->issued, key_of(binding, event, operation), &request))
			return;
		if (likely(pairing_is_sound(pairing, request.start)))
			break;
		pairing_drop(pairing, request.task.pid);
	}

	json_t *card = pairing_add(
		pairing,
		&(struct sample){
			.start = request.start,
			.end = event->ts,
			.task = &request.task,
			.cpu = request.cpu,
			.names = { device_name(pairing, binding_number(binding, DEVICE, event)),
				   requests->operations[operation] },
			.failed = error,
			.bytes = binding_number(binding, SECTORS, event) * SECTOR_SIZE });

	if (card)
		describe(card, binding, event, error);
}

static void bind(struct pairing *pairing, const struct event_type *type, struct binding *binding)
{
	static const char fields[] = "dev sector nr_sector $rwbs ?error ?errors";
	struct requests *requests = pairing->state;

	for (size_t i = 0; i < COUNT_OF(operation_names); i++)
		requests->operations[i] = pairing_name(pairing, bytes_of(operation_names[i]));
	if (type_is(type, "block:block_getrq"))
		binding_set(binding, type, fields, on_allocation);
	else if (type_is(type, "block:block_rq_issue"))
		binding_set(binding, type, fields, on_issue);
	else if (type_is(type, "block:block_rq_requeue"))
		binding_set(binding, type, fields, on_requeue);
	else if (type_is(type, "block:block_rq_complete"))
		binding_set(binding, type, fields, on_completion);
}

static void release(void *state)
{
	struct requests *requests = state;

	opens_free(&requests->allocated);
	opens_free(&requests->issued);
	map_free(&requests->device_names);
}

const struct latency_kind block_kind = {
	.name = "block",
	.title = "Time from the issue of a block request until it completes",
	.noun = "request",
	.needs = { "block:block_rq_issue", "block:block_rq_complete" },
	.events = "block:block_getrq,block:block_rq_issue,block:block_rq_requeue,"
		  "block:block_rq_complete",
	.record = "-e block",
	.name_keys = { "device", "op" },
	.whole_machine = true,
	.has_errors = true,
	.has_sizes = true,
	.state_size = sizeof(struct requests),
	.bind = bind,
	.release = release,
};
