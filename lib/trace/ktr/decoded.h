/* An events chunk, or a piece of one, as whole records, which batches point into. */
#pragma once

#include "lib/trace/batch.h"
#include "lib/trace/names.h"

#define RECORD_ALIGNMENT 4

struct decoded_row {
	uint64_t ts;
	uint64_t record : 22; /* its offset, in units of RECORD_ALIGNMENT */
	uint64_t name : 22;
	uint64_t form : 20;
};

struct record_form {
	const struct event_type *type;
	uint32_t size;
};

/* It has only the wanted types. */
struct decoded_chunk {
	struct loan loan;
	uint32_t cpu;
	VEC(struct decoded_row) rows;
	VEC(struct record_form) forms;
	VEC(struct task_name) names;
	struct buf records;
	struct decoder *rest; /* of the chunk, or NULL */
};

/* The caller is its first holder. */
struct decoded_chunk *decoded_new(void);
size_t decoded_memory(const struct decoded_chunk *chunk);

/* Adds events from row on, with times up to limit, until the batch is full. Returns the next. */
static inline const struct decoded_row *decoded_emit(const struct decoded_chunk *chunk,
						     const struct decoded_row *row, uint64_t limit,
						     struct batch *batch)
{
	size_t left = chunk->rows.items + chunk->rows.len - row;
	const struct decoded_row *end = row + MIN(left, BATCH_EVENTS - batch->len);
	const struct record_form *forms = chunk->forms.items;
	const struct task_name *names = chunk->names.items;
	const uint8_t *records = (const uint8_t *)chunk->records.data;
	struct event *event = batch->events + batch->len;
	uint32_t cpu = chunk->cpu;

	for (; row < end && row->ts <= limit; row++) {
		struct decoded_row at = *row;
		const uint8_t *record = records + (size_t)at.record * RECORD_ALIGNMENT;

		/* Another core may have written it. */
		__builtin_prefetch(record);
		*event++ = (struct event){ at.ts,  forms[at.form].type, &names[at.name].task,
					   record, forms[at.form].size, cpu };
	}
	/* The processor follows too few lanes by itself. */
	__builtin_prefetch(row + 4);
	batch->len = event - batch->events;
	return row;
}
