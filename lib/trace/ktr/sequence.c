/*
 * Two short loops rather than one: the first has the branches that the processor cannot predict,
 * and the second has the arithmetic. Each keeps its state in locals, which no store can alias.
 */
#include "lib/trace/ktr/sequence.h"

void sequence_reset(struct sequence *sequence, uint64_t first_ts)
{
	sequence->last = (struct sequence_row){ .ts = first_ts };
	sequence->last_type_id = 0;
	sequence->shapes_seen = sequence->tasks_seen = 0;
	memset(&sequence->steps, 0, sizeof(sequence->steps));
}

[[gnu::noinline]] static uint64_t long_token(struct wire *tokens, const uint8_t *at)
{
	tokens->at = MIN(at, tokens->end);
	return wire_varint(tokens);
}

/* at stands in for tokens->at. */
static inline uint64_t next_token(struct wire *tokens, const uint8_t **at)
{
	uint64_t token = *(*at)++;

	if (unlikely(token >= 0x80)) {
		token = long_token(tokens, *at - 1);
		*at = tokens->at;
	}
	return token;
}

/* The shape that a token other than 0 names; it may be past those seen. */
static inline uint64_t less_likely_shape(struct sequence *sequence, uint32_t *followers,
					 uint64_t token)
{
	uint64_t number = token < FOLLOWERS ? followers[token] : token - SHAPE_NUMBERED;

	if (token == SHAPE_NEW) {
		number = sequence->shapes_seen;
		sequence->shapes_seen += number < sequence->links.len;
	}
	if (followers[0] != number)
		followers_promote(followers, MIN(token, FOLLOWERS - 1), number);
	return number;
}

static inline uint64_t unexpected_task(struct sequence *sequence, const struct shape_link *link,
				       uint64_t token)
{
	return token == TASK_OF_SHAPE ? link->last_task
	       : token == TASK_NEW    ? sequence->tasks_seen++
				      : token - TASK_NUMBERED;
}

/* Leaves each row's type in the place of its time. */
[[gnu::noinline]] static bool read_shapes_and_tasks(struct sequence *sequence,
						    struct sequence_row *row,
						    const struct sequence_row *end)
{
	const uint8_t *shape_at = sequence->shape_tokens.at, *task_at = sequence->task_tokens.at;
	struct shape_link *links = sequence->links.items, *last = &links[sequence->last.shape];
	uint64_t task = sequence->last.task;

	for (; row < end; row++) {
		uint64_t shape = last->followers[0], token;

		if ((token = next_token(&sequence->shape_tokens, &shape_at)))
			shape = less_likely_shape(sequence, last->followers, token);
		if (unlikely(shape >= sequence->shapes_seen))
			return false;
		task = last->next_task == NO_TASK ? task : last->next_task;
		last = &links[shape];
		if ((token = next_token(&sequence->task_tokens, &task_at)) != TASK_EXPECTED) {
			task = unexpected_task(sequence, last, token);
			if (unlikely(task >= sequence->task_count))
				return false;
		}
		last->last_task = task;
		*row = (struct sequence_row){ last->type_id, shape, task };
	}
	sequence->shape_tokens.at = shape_at;
	sequence->task_tokens.at = task_at;
	return shape_at <= sequence->shape_tokens.end && task_at <= sequence->task_tokens.end;
}

[[gnu::noinline]] static bool read_times(struct sequence *sequence, struct sequence_row *row,
					 const struct sequence_row *end)
{
	struct bit_reader bits = sequence->step_bits;
	const uint8_t *token = sequence->step_token;
	uint64_t ts = sequence->last.ts;
	uint32_t last_shape = sequence->last.shape, last_type_id = sequence->last_type_id;

	for (; row < end; row++) {
		uint32_t type_id = row->ts;
		struct step_guess guess =
			step_guess(&sequence->steps, last_shape, row->shape, last_type_id, type_id);
		uint8_t step = *token++ + guess.token;

		step_learn(guess, step);
		row->ts = ts += step_get(&bits, step) * sequence->time_unit;
		last_shape = row->shape;
		last_type_id = type_id;
	}
	sequence->step_bits.at = bits.at;
	sequence->step_token = token;
	sequence->last_type_id = last_type_id;
	sequence->last = end[-1];
	return bits.at <= sequence->step_bits.end;
}

bool sequence_read(struct sequence *sequence, struct sequence_row *rows, size_t count)
{
	return read_shapes_and_tasks(sequence, rows, rows + count) &&
	       read_times(sequence, rows, rows + count);
}
