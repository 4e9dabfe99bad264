/* Runs an output that is a line per event: batches become text on several threads, in order. */
#pragma once

#include "lib/trace/frames.h"
#include "lib/trace/function_names.h"
#include "plugins/json_fields.h"
#include "plugins/leaves.h"
#include "plugins/output.h"

#define MEMO_SLOTS 1024

/* Where the text for some record or task already stands in the output. */
struct memo {
	const void *key;
	uint32_t start;
	uint32_t len;
};

/* One thread's work on one batch. */
struct lines {
	const struct output_options *options;
	const struct source *source;
	uint64_t previous_ts; /* of the event before the one at hand; 0 for the first */
	struct buf out;
	struct printer *printer;
	struct buf scratch;
	struct json_writer json;
	VEC(struct buf) type_text; /* by serial, for the format's own use; kept between batches */
	const void *context;	   /* the format's */
	const struct leafy_batch *leafy; /* the batch's leaves, if the format finds them */
	const struct graph_result *leaf; /* while a leaf is being put, what its exit says */
	struct graph_layouts graph_layouts;
	struct function_names functions;
	struct memo memos[MEMO_SLOTS];
};

typedef void put_batch_fn(struct lines *lines, const struct batch *batch);

struct lines_format {
	struct bytes heading;
	put_batch_fn *put_batch;
	const void *context;
	bool finds_leaves;
};

int lines_write(struct source *source, const struct output_options *options,
		const struct lines_format *format, struct error *err);

/* An event's time in the style asked for. Call it once for each event, in order. */
static inline int64_t lines_time(struct lines *lines, const struct event *event)
{
	uint64_t previous = lines->previous_ts ? lines->previous_ts : event->ts;
	int64_t wall = 0;

	lines->previous_ts = event->ts;
	switch (lines->options->time) {
	case TIME_WALL:
		trace_wall_time(event->type->trace, event->ts, &wall);
		return wall;
	case TIME_RELATIVE:
		return (int64_t)(event->ts - lines->source->start);
	case TIME_DELTA:
		return (int64_t)(event->ts - previous);
	default:
		return (int64_t)event->ts;
	}
}

/* The name of the key or column that a style adds beside ts, or NULL. */
static inline const char *lines_time_key(enum time_style style)
{
	static const char *const keys[] = { nullptr, "wall_ns", "relative_ns", "delta_ns" };

	return keys[style];
}

/* Appends the text that put gives for key, which is event->data or event->task. */
[[gnu::always_inline]] static inline void
lines_put_once(struct lines *lines, const void *key, const struct event *event,
	       void (*put)(struct lines *lines, const struct event *event))
{
	struct memo *memo = &lines->memos[(uintptr_t)key * 0x9e3779b1U / 8192 % MEMO_SLOTS];
	size_t start = lines->out.len;

	if (memo->key == key) {
		char *to = buf_reserve(&lines->out, memo->len + COPY_STEP);

		buf_commit(&lines->out,
			   copy_in_steps(to, lines->out.data + memo->start, memo->len));
		return;
	}
	put(lines, event);
	if (lines->out.len <= UINT32_MAX && (key != event->data || !frame_names_vary(event->type)))
		*memo = (struct memo){ key, start, lines->out.len - start };
}
