/* What a kind of latency is written with: it finds starts and ends, and hands in samples. */
#pragma once

#include "latency/card.h"
#include "latency/latency.h"

#define CACHE_LIMIT 65536 /* entries in a map whose keys a trace can choose freely */

/* One kind's work on one trace. Nothing is paired between traces. */
struct pairing {
	struct latency *latency;
	const struct trace *trace;
	void *state;
	struct family family;
	struct map groups;
	/* What began before these may have had its end in a gap. */
	uint64_t sound_from;
	VEC(uint64_t) cpu_sound_from;
	uint64_t last_ts;
};

typedef void take_fn(struct pairing *pairing, const struct binding *binding,
		     const struct event *event);

/* What to do with the events of one type. All but the last three members are the kind's. */
struct binding {
	take_fn *take;
	const struct field *fields[8];
	uint32_t name;
	unsigned flags;

	struct pairing *pairing;
	const struct field *new_task;
	bool seen;
};

struct sample {
	uint64_t start, end;
	const struct task *task;
	unsigned cpu;
	int prio;	   /* if the kind has_priority */
	uint32_t names[2]; /* from pairing_name */
	bool failed;
	uint64_t bytes;
};

/*
 * Counts a sample, unless a gap touches it or it is of a task or CPU that was not asked for. If it
 * is among the worst so far, returns its card, for the kind to add what it knows.
 */
json_t *pairing_add(struct pairing *pairing, const struct sample *sample);
/* The same for one that was checked with pairing_is_sound when it ended. */
json_t *pairing_add_sound(struct pairing *pairing, const struct sample *sample);
/* The same for one that was still open at the end of the trace. It is in no count. */
json_t *pairing_add_unfinished(struct pairing *pairing, const struct sample *sample);
/* Counts one that cannot be trusted. */
void pairing_drop(struct pairing *pairing, int32_t pid);

static inline bool pairing_is_sound(const struct pairing *pairing, uint64_t start)
{
	return start >= pairing->sound_from;
}

/* A number for a name; 0 is "". Past a limit, all new names are "(others)". */
uint32_t pairing_name(struct pairing *pairing, struct bytes text);
json_t *pairing_name_json(const struct pairing *pairing, uint32_t name);
/* Ends the reading with this error. */
PRINTF_LIKE(2) void pairing_fail(struct pairing *pairing, const char *format, ...);

/*
 * Sets binding->fields from a list of names such as "pid $comm ?prio": $ marks a string and ? a
 * field that may be absent. Sets binding->take only if the type has the others.
 */
void binding_set(struct binding *binding, const struct event_type *type, const char *fields,
		 take_fn *take);

static inline uint64_t binding_number(const struct binding *binding, unsigned field,
				      const struct event *event)
{
	return field_number(binding->fields[field], event);
}

static inline bool type_is(const struct event_type *type, const char *full_name)
{
	return !strcmp(type->full_name, full_name);
}

/* Every CPU has an idle task with pid 0. */
static inline uint64_t task_key(const struct event *event)
{
	return event->task->pid ? (uint32_t)event->task->pid : (1ULL << 32) + event->cpu;
}
