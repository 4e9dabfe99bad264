/* Events in time order, with the memory that they point to. */
#pragma once

#include <stdatomic.h>

#include "lib/trace/event.h"

#define BATCH_EVENTS 4096
#define BATCH_BYTES (256 << 10)

/* Records and tasks that lie outside the batches that point to them. */
struct loan {
	atomic_uint holders;
	uint64_t last_batch; /* the serial of the last to hold it */
	void (*release)(struct loan *loan);
};

/* The last holder to drop it releases it. */
void loan_drop(struct loan *loan);

/*
 * Events of one batch that share a data pointer have the same record, and those that share a task
 * pointer the same task. Nothing in a batch outlives batch_clear but the types.
 */
struct batch {
	size_t len;
	size_t used;
	uint64_t serial; /* differs after each batch_clear, and between batches */
	VEC(struct loan *) loans;
	struct event events[BATCH_EVENTS];
	alignas(8) uint8_t store[BATCH_BYTES + 2 * RECORD_SIZE_LIMIT];
};

#define batch_for_each(event, batch)                        \
	for (const struct event *(event) = (batch)->events; \
	     (event) < (batch)->events + (batch)->len; (event)++)

struct batch *batch_new(void);
void batch_clear(struct batch *batch);
void batch_free(struct batch *batch);

/* Until the batch is cleared. */
static inline void batch_hold(struct batch *batch, struct loan *loan)
{
	if (likely(loan->last_batch == batch->serial))
		return;
	loan->last_batch = batch->serial;
	loan->holders++;
	vec_push(&batch->loans, loan);
}

/* A batch that is not full has room for one more event of any size, with its task. */
static inline bool batch_full(const struct batch *batch)
{
	return batch->len == BATCH_EVENTS || batch->used >= BATCH_BYTES;
}

static inline void *batch_alloc(struct batch *batch, size_t size)
{
	void *room = batch->store + batch->used;

	batch->used += (size + 7) & ~(size_t)7;
	return room;
}

/* Copies an event with its record and task. A short record is padded to its type's size. */
void batch_add(struct batch *batch, const struct event *event);
void batch_add_gap(struct batch *batch, const struct trace *trace, unsigned cpu, uint64_t ts,
		   const struct gap *gap);
