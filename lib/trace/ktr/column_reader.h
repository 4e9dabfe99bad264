/* Decodes a column into records that have been laid out, many at a time. */
#pragma once

#include "lib/trace/ktr/coding.h"

/* A record whose columns are still to be filled in. */
struct member {
	uint64_t anchors[ANCHOR_SHAPE]; /* ANCHOR_NONE and ANCHOR_LEFT start as 0 */
	uint32_t at;			/* among the records */
	uint32_t same_shape_at;		/* the last record with its shape; 0 if there is none */
};

struct column_reader {
	struct column_code code;
	const uint8_t *token;
	struct bit_reader bits;
	uint64_t distance;
	/* By token, so that the first are always 0. The last takes what is not to be cached. */
	uint64_t cache[256 + 1];
};

/* For BLOCK_ROWS members at most. Call it for each of a type's columns, in order. */
void column_read(struct column_reader *column, struct member *members, size_t count,
		 uint8_t *records, bool swap);
