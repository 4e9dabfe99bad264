#include "lib/trace/batch.h"

#include "lib/trace/trace.h"

void loan_drop(struct loan *loan)
{
	if (!--loan->holders)
		loan->release(loan);
}

struct batch *batch_new(void)
{
	struct batch *batch = mem_resize(nullptr, 1, sizeof(*batch));

	/* Most of the store is seldom used, and stays untouched. */
	memset(batch, 0, offsetof(struct batch, events));
	batch_clear(batch);
	return batch;
}

void batch_clear(struct batch *batch)
{
	static atomic_ulong last_serial;

	vec_for_each(loan, &batch->loans)
		loan_drop(*loan);
	batch->loans.len = 0;
	batch->len = 0;
	batch->used = 0;
	batch->serial = ++last_serial;
}

void batch_free(struct batch *batch)
{
	if (!batch)
		return;
	batch_clear(batch);
	vec_free(&batch->loans);
	free(batch);
}

void batch_add(struct batch *batch, const struct event *event)
{
	struct event *copy = &batch->events[batch->len++];
	size_t size = MIN(event->size, RECORD_SIZE_LIMIT);

	*copy = *event;
	copy->size = MAX(size, event->type->fixed_size);
	if (batch->len > 1 && !memcmp(copy[-1].task, event->task, sizeof(struct task)))
		copy->task = copy[-1].task;
	else
		copy->task = memcpy(batch_alloc(batch, sizeof(struct task)), event->task,
				    sizeof(struct task));

	uint8_t *data = memcpy(batch_alloc(batch, copy->size), event->data, size);

	if (unlikely(size < copy->size))
		memset(data + size, 0, copy->size - size);
	copy->data = data;
}

void batch_add_gap(struct batch *batch, const struct trace *trace, unsigned cpu, uint64_t ts,
		   const struct gap *gap)
{
	static const struct task nobody = { .comm = "<idle>" };
	uint8_t record[GAP_RECORD_SIZE];

	gap_to_record(gap, record);
	/* The gap is the first type of every trace. */
	batch_add(batch, &(struct event){ ts, trace->types.items[0], &nobody, record,
					  sizeof(record), cpu });
}
