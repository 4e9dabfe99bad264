/* What decoder.c reads from a chunk's directory, and decoder_rows.c makes records of. */
#pragma once

#include "lib/trace/ktr/column_reader.h"
#include "lib/trace/ktr/decoder.h"
#include "lib/trace/ktr/sequence.h"

#define NO_NAME UINT32_MAX

/* The records of one type. */
struct group {
	const struct event_type *type;
	struct member *members, *next_member, *members_end;
	uint32_t count;
	uint32_t left;	     /* of those, not yet given to its columns */
	uint32_t least_size; /* of a record that holds the fields that the codes use */
	uint32_t form;	     /* of its latest shape, + 1 */
	uint32_t shape_count, shape_bytes, smallest_shape;
	uint32_t first_column;
	uint16_t column_count;
	uint16_t depth_at;
	uint16_t next_pid_at;
	bool wanted;
};

struct shape {
	uint32_t at;   /* of its last record; 0 if there is none */
	uint32_t name; /* if that record serves again, the task's name in it; else NO_NAME */
	uint32_t bytes_at;
	uint32_t form;
	uint16_t size; /* 0 if it is not wanted */
	uint16_t level;
	uint16_t group;
	bool was_used; /* in an earlier piece; its bytes are then those of its last record */
};

struct chunk_task {
	uint32_t name;
	uint32_t last_name;
};

struct decoder {
	bool swap;
	bool types_are_sound;
	uint32_t cpu;
	uint64_t first_ts;
	uint64_t count, wanted_count; /* of records */
	uint64_t left, wanted_left;
	size_t record_bytes; /* in its pieces so far */
	struct decoded_chunk *out;

	struct buf body, content;
	VEC(struct group) groups;
	VEC(struct column_reader) columns;
	VEC(struct member) members;
	VEC(struct shape) shapes;
	VEC(struct chunk_task) tasks;
	VEC(struct task_name) names;
	VEC(struct record_form) forms;
	struct map groups_by_id;
	struct map task_numbers;     /* pid to number + 1 */
	uint64_t opened[LEVELS + 1]; /* the last is for records without a depth */
	struct sequence sequence;
};

static inline size_t aligned(size_t size)
{
	return (size + RECORD_ALIGNMENT - 1) & -(size_t)RECORD_ALIGNMENT;
}
