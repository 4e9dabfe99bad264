/* How the encoder takes the records of one type apart. */
#pragma once

#include "lib/trace/event.h"
#include "lib/trace/ktr/coding.h"

struct layout {
	const struct event_type *type;
	/* 0xff for each byte that belongs to a field. Padding holds stale data and is dropped. */
	uint8_t *field_mask;
	size_t least_size; /* of a record: its fixed fields */
	size_t fixed_size; /* that, rounded up to whole words */
	bool varies_in_size;
	bool has_tail; /* what follows the fixed part is data, as far as the record goes */
	VEC(const struct field *) dynamic;
	VEC(struct column_code) numbers;     /* the fields that may become columns */
	VEC(const struct field *) addresses; /* of symbols and strings */
	uint64_t text_start;		     /* not 0: those fields are offsets from this */
	uint16_t next_pid_at;		     /* 0 if there is no such field */
	uint16_t depth_at; /* the low byte of a field named depth; 0 if there is none */
};

struct layout *layout_new(const struct event_type *type);
void layout_free(struct layout *layout);
/* Where the data of a record ends. The kernel pads the rest with whatever was there. */
size_t layout_data_end(const struct layout *layout, const uint8_t *record, size_t size);
