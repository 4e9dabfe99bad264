/* For rows of JSON and CSV: which host and which of its buffers an event is from, and when. */
#pragma once

#include "lib/base/digits.h"
#include "plugins/output.h"

struct origins {
	bool with_host; /* and the wall time */
	bool with_instance;
	struct map texts; /* trace to struct buf */
};

/* Writes the part of a row that names a trace. Either name may be "". */
typedef void put_origin_fn(struct buf *out, const struct origins *origins, const char *host,
			   const char *instance);

void origins_init(struct origins *origins, const struct source *source,
		  const struct output_options *options, put_origin_fn *put);
void origins_free(struct origins *origins);

static inline void origins_put(const struct origins *origins, struct buf *out,
			       const struct event *event)
{
	const struct buf *text = map_get(&origins->texts, (uintptr_t)event->type->trace);

	if (text)
		buf_put_padded(out, text->data, text->len);
}

/* All but the last eight digits of a wall time change seldom. All zeroes is none yet. */
struct wall_digits {
	int64_t leading;
	size_t len;
	char text[DIGITS_ROOM];
};

/* Appends the event's wall time, or else unknown. */
static inline void origins_put_wall(struct buf *out, struct wall_digits *known,
				    const struct event *event, const char *unknown)
{
	const int64_t e8 = 100000000;
	int64_t wall;

	if (!trace_wall_time(event->type->trace, event->ts, &wall)) {
		buf_puts(out, unknown);
		return;
	}
	if (unlikely(wall < e8)) {
		buf_put_signed(out, wall);
		return;
	}
	if (unlikely(known->leading != wall / e8)) {
		known->leading = wall / e8;
		known->len = digits_signed(known->text, known->leading) - known->text;
	}

	char *to = memcpy(buf_reserve(out, DIGITS_ROOM), known->text, DIGITS_ROOM);

	buf_commit(out, digits_fixed(to + known->len, wall % e8, 8));
}
