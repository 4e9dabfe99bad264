#include "lib/trace/batch.h"

#include <stdatomic.h>

#include "lib/trace/trace.h"

struct batch *batch_new(void)
{
	struct batch *batch = mem_new(struct batch);

	batch_clear(batch);
	return batch;
}

void batch_clear(struct batch *batch)
{
	static atomic_ulong last_serial;

	batch->len = 0;
	batch->used = 0;
	batch->serial = ++last_serial;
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
