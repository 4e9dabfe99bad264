/* Turns a lane's records into an events chunk. One encoder serves one thread. */
#pragma once

#include "lib/trace/ktr/lane.h"
#include "lib/trace/names.h"

struct encoder;

/* What an encoder asks of its writer, and tells it. */
struct encoder_calls {
	const struct event_type *(*type)(void *context, uint16_t id);
	/* Calls encoder_name_tasks, with names that are known up to last_ts. */
	void (*name_tasks)(void *context, struct encoder *encoder, const int32_t *pids,
			   size_t count, uint64_t last_ts);
	void *context;
};

struct encoded_chunk {
	struct bytes summary;
	struct bytes body;
	uint64_t kept;
	uint64_t lost;
	/* What the records refer to, with repeats. */
	VEC(const struct event_type *) types;
	VEC(uint64_t) symbols;
	VEC(uint64_t) strings;
};

/* swap: the records are not in this machine's byte order. */
struct encoder *encoder_new(bool swap);
/* For a recorder: takes half the time, for a file that is 3% larger. */
struct encoder *encoder_new_quick(void);
void encoder_free(struct encoder *encoder);

/* Empties a lane that has records. The result is valid until the next call. */
const struct encoded_chunk *encoder_run(struct encoder *encoder, struct lane *lane,
					const struct encoder_calls *calls);
/* After that: a chunk of only the rare types of the same records, or NULL if it needs none. */
const struct encoded_chunk *encoder_run_rare(struct encoder *encoder,
					     const struct encoder_calls *calls);
void encoder_name_tasks(struct encoder *encoder, const struct names *names);
