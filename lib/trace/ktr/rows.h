/* Codes what every record of a chunk has: its shape, its task and its time. */
#pragma once

#include "lib/base/intern.h"
#include "lib/trace/ktr/groups.h"

#define GUESS_BITS 13

struct row_shape {
	uint32_t followers[FOLLOWERS];
	struct group *group;
	int64_t pid; /* that last had it */
	int32_t next_pid;
	uint32_t last_member; /* of its group */
	uint16_t type_id;
	bool has_next_pid;
};

/* It is checked, and saves a look-up. */
struct shape_guess {
	uint32_t number;
	uint32_t bytes_at; /* in the store of shape_bytes */
};

/* All zeroes is empty. */
struct chunk_rows {
	struct intern shape_bytes;
	VEC(struct row_shape) shapes;
	VEC(uint32_t) shape_numbers; /* of each row */
	struct shape_guess guesses[1 << GUESS_BITS];
	struct map task_numbers; /* pid to number + 1 */
	VEC(int32_t) task_pids;
	struct step_model steps;
	uint64_t time_unit;
	struct buf scratch, shape_tokens, task_tokens, step_tokens;

	/* For each member of a group with columns: its row, and what column_input asks for. */
	VEC(uint32_t) members, same_shape;
	VEC(uint64_t) opened;
};

/* Appends the low bits of the time steps to bits. */
void chunk_rows_encode(struct chunk_rows *rows, const struct chunk_groups *groups,
		       const struct lane *lane, bool swap, uint64_t first_ts, struct buf *bits);
void chunk_rows_free(struct chunk_rows *rows);
