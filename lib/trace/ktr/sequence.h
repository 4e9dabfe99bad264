/* The shape, task and time of each record of an events chunk, decoded a block at a time. */
#pragma once

#include "lib/trace/ktr/coding.h"

struct sequence_row {
	uint64_t ts;
	uint32_t shape;
	uint32_t task;
};

#define NO_TASK UINT32_MAX

/* What the codes need to know of a shape. */
struct shape_link {
	uint32_t followers[FOLLOWERS];
	uint32_t last_task;
	uint32_t next_task; /* the number of its next_pid, or NO_TASK */
	uint64_t type_id;
};

struct sequence {
	/* Set these between sequence_reset and the first read. */
	uint64_t time_unit;
	struct wire shape_tokens, task_tokens; /* BLOCK_OVERRUN bytes after each can be read */
	const uint8_t *step_token;	       /* one for each record */
	struct bit_reader step_bits;
	uint32_t task_count;	      /* at least one */
	VEC(struct shape_link) links; /* at least one */

	struct sequence_row last;
	uint32_t last_type_id;
	uint32_t shapes_seen, tasks_seen;
	struct step_model steps;
};

void sequence_reset(struct sequence *sequence, uint64_t first_ts);

static inline void sequence_add_shape(struct sequence *sequence, uint16_t type_id,
				      uint32_t next_task)
{
	vec_push(&sequence->links, (struct shape_link){ .followers = { sequence->links.len + 1 },
							.next_task = next_task,
							.type_id = type_id });
}

/* From 1 to BLOCK_ROWS rows. False if the codes make no sense; it cannot go on after that. */
bool sequence_read(struct sequence *sequence, struct sequence_row *rows, size_t count);
