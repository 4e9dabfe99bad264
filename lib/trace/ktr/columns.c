#include "lib/trace/ktr/columns.h"

#define TRIAL_LENGTH 256

bool column_varies(const uint64_t *sample, size_t count)
{
	uint8_t seen[1024] = {};
	size_t distinct = 0;

	for (size_t i = 0; i < count; i++) {
		uint8_t *slot = &seen[(sample[i] * 0x9e3779b97f4a7c15) >> 54];

		distinct += !*slot;
		*slot = 1;
	}
	return distinct > 4 && distinct * 6 > count;
}

/* Fills in the errors of the prediction from first to end, and returns their common shift. */
static unsigned find_errors(const struct column_code *code, const struct column_input *input,
			    size_t first, size_t end)
{
	const uint64_t *values = input->values;
	const uint64_t *anchors =
		code->anchor < ANCHOR_SHAPE ? input->anchors[code->anchor] : nullptr;
	uint64_t distance = first ? values[first - 1] - (anchors ? anchors[first - 1] : 0) : 0;
	uint64_t all = 0;

	for (size_t i = first; i < end; i++) {
		uint64_t anchor = anchors ? anchors[i] : 0, guess = anchor + distance;

		if (code->anchor == ANCHOR_SHAPE && i)
			guess = values[input->same_shape[i]];
		distance = values[i] - anchor;
		all |= input->errors[i] = sign_extend(values[i] - guess, code->size);
	}
	return all ? __builtin_ctzll(all) : 0;
}

static inline uint8_t token_for(const struct column_code *code, uint64_t *cache, uint64_t value,
				uint64_t error, uint64_t *number)
{
	uint64_t key = code->caches_errors ? error : value;
	unsigned slot = cache_slot(key);

	*number = zigzag((int64_t)error >> code->shift);

	unsigned length = bit_length(*number);

	if (length <= SHORT_ERROR_BITS)
		return length;
	if (cache[slot] == key)
		return FIRST_CACHE_TOKEN + slot;
	cache[slot] = key;
	return length;
}

/* Roughly the bits that a stretch from the middle of the column takes. */
static size_t trial_cost(struct column_code *code, const struct column_input *input)
{
	size_t length = MIN(input->count / 4 + 1, TRIAL_LENGTH),
	       first = (input->count - length) / 2;
	uint64_t cache[CACHE_SLOTS] = {}, number;
	size_t cost = 0;
	uint8_t last = 0;

	code->shift = find_errors(code, input, first, first + length);
	for (size_t i = first; i < first + length; i++) {
		uint8_t token = token_for(code, cache, input->values[i], input->errors[i], &number);

		if (token >= FIRST_CACHE_TOKEN)
			cost += token == last ? 1 : 5;
		else
			cost += token + (token ? 2 : 0);
		last = token;
	}
	return cost;
}

static void choose_code(struct column_code *code, const struct column_input *input)
{
	static const struct {
		enum anchor anchor;
		bool caches_errors;
	} choices[] = {
		{ ANCHOR_NONE, false }, { ANCHOR_NONE, true },	 { ANCHOR_SHAPE, false },
		{ ANCHOR_SHAPE, true }, { ANCHOR_PID, false },	 { ANCHOR_LEFT, true },
		{ ANCHOR_TIME, true },	{ ANCHOR_OPENED, true },
	};
	struct column_code trial = *code;
	size_t least = SIZE_MAX;

	for (size_t i = 0; i < COUNT_OF(choices) && least; i++) {
		trial.anchor = choices[i].anchor;
		trial.caches_errors = choices[i].caches_errors;
		if (trial.anchor != ANCHOR_NONE && trial.anchor != ANCHOR_SHAPE &&
		    !input->anchors[trial.anchor])
			continue;

		size_t cost = trial_cost(&trial, input);

		if (cost < least) {
			least = cost;
			*code = trial;
		}
	}
}

void column_encode(struct column_code *chosen, const struct column_input *input, struct buf *tokens,
		   struct buf *bits)
{
	uint64_t cache[CACHE_SLOTS] = {}, number;
	uint8_t *out = (uint8_t *)buf_reserve(tokens, input->count);
	struct bit_writer writer = { .at = (uint8_t *)buf_reserve(bits, 8 * input->count + 16) };

	choose_code(chosen, input);
	chosen->shift = find_errors(chosen, input, 0, input->count);

	const struct column_code code = *chosen;

	for (size_t i = 0; i < input->count; i++) {
		uint8_t token =
			token_for(&code, cache, input->values[i], input->errors[i], &number);

		out[i] = token;
		if (token > 1 && token < FIRST_CACHE_TOKEN)
			bits_put(&writer, number, token - 1);
	}
	tokens->len += input->count;
	buf_commit(bits, bits_end(&writer));
}
