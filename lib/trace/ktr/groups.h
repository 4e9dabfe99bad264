/* Sorts a chunk's records by type, and decides which fields of each type become columns. */
#pragma once

#include "lib/trace/ktr/encoder.h"
#include "lib/trace/ktr/layout.h"

#define SAMPLE_SIZE 192

/* The records of one type in the chunk at hand. */
struct group {
	struct layout *layout;
	uint32_t count;
	uint32_t least_size; /* this and the next are the layout's, to hand */
	bool varies_in_size;
	/* Rows spread evenly over the chunk. */
	uint32_t next_sample, sample_step, sample_count;
	uint32_t sample[SAMPLE_SIZE];

	uint8_t *shape_mask; /* the layout's field mask, less the columns, and then zeroes */
	uint64_t second_word_mask, last_word_mask;
	size_t last_word_at; /* of the fixed part */
	struct column_code columns[COLUMN_LIMIT];
	unsigned column_count;
	/* With columns: its place among the members of all such groups, and how many are filled. */
	uint32_t first, done;
};

/* All zeroes is empty. */
struct chunk_groups {
	VEC(struct group *) by_id;
	VEC(struct group *) present;
	size_t member_count;
};

/* Also gives the chunk's summary, without its types. */
struct events_summary chunk_groups_survey(struct chunk_groups *groups, struct lane *lane, bool swap,
					  const struct encoder_calls *calls);
void chunk_groups_free(struct chunk_groups *groups);
