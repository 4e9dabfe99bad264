/* A heap of lanes, by the time of what each has next. On a busy machine it turns at every event. */
#pragma once

#include <stdint.h>

#include "lib/base/mem.h"

struct queued_lane {
	uint64_t ts;
	uint32_t rank; /* among lanes with the same time */
	struct read_lane *lane;
};

/* The earliest is first. All zeroes is empty; release it with vec_free. */
struct lane_queue {
	struct queued_lane *items;
	size_t len;
	size_t cap;
};

/* With no branch, as nothing can predict it. */
static inline bool queued_is_earlier(const struct queued_lane *a, const struct queued_lane *b)
{
	return (a->ts < b->ts) | ((a->ts == b->ts) & (a->rank < b->rank));
}

static inline void lane_queue_add(struct lane_queue *queue, struct queued_lane item)
{
	size_t at = queue->len;

	vec_push(queue, item);
	for (; at && queued_is_earlier(&item, &queue->items[(at - 1) / 2]); at = (at - 1) / 2)
		queue->items[at] = queue->items[(at - 1) / 2];
	queue->items[at] = item;
}

/* The earlier of a place's children, or 0. */
static inline size_t lane_queue_child(const struct lane_queue *queue, size_t at)
{
	size_t child = 2 * at + 1;

	if (child + 1 >= queue->len)
		return child < queue->len ? child : 0;
	return child + queued_is_earlier(&queue->items[child + 1], &queue->items[child]);
}

/* Gives the first lane a new time, and moves it to its place. */
static inline void lane_queue_delay(struct lane_queue *shared, uint64_t ts)
{
	const struct lane_queue queue = *shared;
	struct queued_lane item = { ts, queue.items->rank, queue.items->lane };
	size_t at = 0;

	for (size_t child; (child = lane_queue_child(&queue, at)) &&
			   queued_is_earlier(&queue.items[child], &item);
	     at = child)
		queue.items[at] = queue.items[child];
	queue.items[at] = item;
}

static inline void lane_queue_drop_first(struct lane_queue *queue)
{
	queue->items[0] = queue->items[--queue->len];
	lane_queue_delay(queue, queue->items[0].ts);
}
