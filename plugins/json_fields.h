/* An event's fields as JSON, for the outputs that stream it. */
#pragma once

#include "lib/trace/event.h"

/* One thread's. All zeroes writes plain JSON. */
struct json_writer {
	bool in_csv;		     /* what it writes is inside a quoted CSV cell */
	VEC(struct json_type) types; /* by serial */
	struct known_frame *frames;
};

/* A number, a string or an array of numbers. The address of a known kernel string is that string.
 */
void json_put_field(struct json_writer *writer, struct buf *out, const struct field *field,
		    const struct event *event);
/* An object of the event's own fields. A field that holds a symbol is followed by NAME_sym. */
void json_put_fields(struct json_writer *writer, struct buf *out, const struct event *event);
/* The members that describe a gap, without braces. */
void json_put_gap(const struct json_writer *writer, struct buf *out, const struct event *event);
void json_writer_free(struct json_writer *writer);
