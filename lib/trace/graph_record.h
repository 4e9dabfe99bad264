/* The records of the function_graph tracer, whose layout differs from kernel to kernel. */
#pragma once

#include "lib/trace/event.h"

/* Far above any kernel's own limit. */
#define GRAPH_DEPTH_LIMIT 512

/* What only an exit knows. */
struct graph_result {
	uint64_t ns;
	uint64_t value; /* the return register, which means nothing for a void function */
	bool has_value;
};

struct graph_layout {
	bool known;
	const struct field *function; /* NULL if the type's records cannot be understood */
	const struct field *depth, *call_time, *return_time, *value;
};

/* By the type's serial. All zeroes is empty; release it with vec_free. */
struct graph_layouts {
	struct graph_layout *items;
	size_t len;
	size_t cap;
};

void graph_layout_learn(struct graph_layout *layout, const struct event_type *type);

/* NULL unless the event is a graph entry or exit. Valid until the next call. */
static inline const struct graph_layout *graph_layout_of(struct graph_layouts *layouts,
							 const struct event *event)
{
	const struct event_type *type = event->type;

	if (type->role != ROLE_GRAPH_ENTRY && type->role != ROLE_GRAPH_EXIT)
		return nullptr;
	if (unlikely(type->serial >= layouts->len || !layouts->items[type->serial].known))
		graph_layout_learn(vec_at(layouts, type->serial), type);
	return layouts->items[type->serial].function ? &layouts->items[type->serial] : nullptr;
}

static inline uint64_t graph_address(const struct graph_layout *layout, const struct event *event)
{
	return field_unsigned(layout->function, event);
}

static inline unsigned graph_depth(const struct graph_layout *layout, const struct event *event)
{
	int32_t depth = (int32_t)field_number(layout->depth, event);

	return CLAMP(depth, 0, GRAPH_DEPTH_LIMIT - 1);
}

static inline struct graph_result graph_result(const struct graph_layout *layout,
					       const struct event *exit)
{
	/* These come from each CPU's own clock, so a task that moved can seem to return early. */
	int64_t ns = (int64_t)(field_unsigned(layout->return_time, exit) -
			       field_unsigned(layout->call_time, exit));
	struct graph_result result = { .ns = MAX(ns, 0), .has_value = layout->value };

	if (layout->value)
		result.value = field_unsigned(layout->value, exit);
	return result;
}

/* The negative errno that a return value stands for, as a long or as an int; or 0. */
static inline int graph_value_errno(uint64_t value)
{
	uint32_t high = value >> 32;
	int32_t low = (int32_t)value;

	return (!high || high == UINT32_MAX) && low < 0 && low >= -4095 ? low : 0;
}
