/*
 * The codes inside an events chunk, each direction beside the other.
 *
 * A record is a shape (its bytes without the pid and the fields that vary), a task, a time and a
 * value from each of its type's columns. A number is a one-byte token, which zstd compresses, and
 * the bits below its leading ones, which are noise and are stored as they are.
 */
#pragma once

#include "lib/base/wire.h"

#define COLUMN_LIMIT 32 /* per type */
#define LEVELS 256	/* of nesting that ANCHOR_OPENED tells apart */

/* Each shape remembers the last few that followed it, the latest first. */
#define FOLLOWERS 4

enum shape_token {
	/* Below this, a place among the followers of the previous record's shape. */
	SHAPE_NEW = FOLLOWERS,
	SHAPE_NUMBERED,
};

/* Puts a shape first, in the place of the one at place, which is the last if it was not there. */
static inline void followers_promote(uint32_t *followers, unsigned place, uint32_t shape)
{
	uint32_t first = followers[0], second = followers[1], third = followers[2];

	followers[place] = third;
	followers[MIN(place, 2)] = second;
	followers[MIN(place, 1)] = first;
	followers[0] = shape;
}

enum task_token {
	TASK_EXPECTED, /* the previous record's next_pid, or else its task */
	TASK_OF_SHAPE, /* the one that last had this shape */
	TASK_NEW,
	TASK_NUMBERED,
};

/* A column predicts that a value is as far from its anchor as the last one was. */
enum anchor : uint8_t {
	ANCHOR_NONE,
	ANCHOR_TIME,
	ANCHOR_OPENED, /* the time of the last record with the same depth */
	ANCHOR_PID,
	ANCHOR_LEFT,  /* the record's previous column */
	ANCHOR_SHAPE, /* predicts the value that this shape last had */
	ANCHOR_COUNT,
};

/* Tokens 0 to 64 give the length of the error in bits; the rest name a slot of the cache. */
#define FIRST_CACHE_TOKEN 65
#define CACHE_SLOTS (256 - FIRST_CACHE_TOKEN)
/* Errors this short cost no more than a cache token, and stay out of the cache. */
#define SHORT_ERROR_BITS 3

struct column_code {
	uint16_t offset;
	uint8_t size;
	enum anchor anchor;
	bool caches_errors; /* rather than values */
	uint8_t shift;	    /* low bits that are 0 in every error */
};

static inline unsigned cache_slot(uint64_t key)
{
	return ((key * 0x9e3779b97f4a7c15) >> 32) * CACHE_SLOTS >> 32;
}

static inline unsigned bit_length(uint64_t value)
{
	return value ? 64 - __builtin_clzll(value) : 0;
}

/* The caller reserves the room: 8 bytes for each number, and 8 more. */
struct bit_writer {
	uint8_t *at;
	uint64_t pending;
	unsigned count;
};

static inline void bits_put_short(struct bit_writer *bits, uint64_t value, unsigned count)
{
	bits->pending |= (value & ((1ULL << count) - 1)) << bits->count;
	bits->count += count;
	store_le(bits->at, 8, bits->pending);
	bits->at += bits->count / 8;
	bits->pending >>= bits->count & ~7U;
	bits->count %= 8;
}

/* The low count bits of value, lowest first. */
static inline void bits_put(struct bit_writer *bits, uint64_t value, unsigned count)
{
	if (unlikely(count > 48)) {
		bits_put_short(bits, value, 32);
		value >>= 32;
		count -= 32;
	}
	bits_put_short(bits, value, count);
}

static inline const char *bits_end(const struct bit_writer *bits)
{
	return (const char *)bits->at + (bits->count > 0);
}

/*
 * It does not look for the end. Its user does, after each BLOCK_ROWS numbers at most, and sees to
 * it that BLOCK_OVERRUN bytes after the end can be read.
 */
struct bit_reader {
	const uint8_t *data;
	size_t at;
	size_t end;
};

#define BLOCK_ROWS 256
#define BLOCK_OVERRUN (8 * BLOCK_ROWS + 8)

/* At least the next 57 bits. */
static inline uint64_t bits_peek(const struct bit_reader *bits)
{
	return load_le(bits->data + bits->at / 8, 8) >> bits->at % 8;
}

static inline uint64_t bits_get_short(struct bit_reader *bits, unsigned count)
{
	uint64_t word = bits_peek(bits);

	bits->at += count;
	return word & ((1ULL << count) - 1);
}

static inline uint64_t bits_get(struct bit_reader *bits, unsigned count)
{
	if (likely(count <= 56))
		return bits_get_short(bits, count);

	uint64_t low = bits_get_short(bits, 32);

	return low | bits_get_short(bits, count - 32) << 32;
}

/* What a column's token stands for. */
struct error_code {
	uint64_t top_bit;
	uint64_t spare_mask;
	int32_t unless_cached; /* all ones or 0 */
	uint16_t least_slot;   /* past the cache, if the token adds nothing to it */
	uint8_t spare_bits;
};

extern const struct error_code error_codes[256];

/* 0 for a token of the cache. */
static inline uint64_t error_get(struct bit_reader *bits, const struct error_code *code)
{
	if (unlikely(code->spare_bits > 56))
		return code->top_bit | bits_get(bits, code->spare_bits);

	uint64_t spare = bits_peek(bits) & code->spare_mask;

	bits->at += code->spare_bits;
	return code->top_bit | spare;
}

/* Times step in eighths of a power of two, up to 2^33; a longer or backward step has 64 bits. */
#define LONG_STEP_TOKEN 248

static inline uint8_t step_put(struct bit_writer *bits, uint64_t step)
{
	unsigned spare = bit_length(step | 8) - 4;

	if (unlikely(step >> 33)) {
		bits_put(bits, step, 64);
		return LONG_STEP_TOKEN;
	}
	bits_put_short(bits, step, spare);
	return spare * 8 + (step >> spare);
}

/* What a token below LONG_STEP_TOKEN stands for. */
struct step_code {
	uint64_t least;
	uint32_t spare_mask;
	uint32_t spare_bits;
};

extern const struct step_code step_codes[256];

static inline uint64_t step_get(struct bit_reader *bits, unsigned token)
{
	if (unlikely(token >= LONG_STEP_TOKEN))
		return bits_get(bits, 64);

	const struct step_code *code = &step_codes[token];
	uint64_t spare = bits_peek(bits) & code->spare_mask;

	bits->at += code->spare_bits;
	return code->least | spare;
}

/*
 * The usual step token, times 16, between two shapes; and between two types, to start a new pair
 * of shapes from. 0 is unknown. A token is stored as its difference from the usual one.
 */
struct step_model {
	uint16_t by_shapes[1 << 14];
	uint16_t by_types[1 << 10];
};

#define STEP_RANGE (256 * 16)

/* How far an entry moves, by STEP_RANGE plus the distance to what was seen. */
extern const int8_t step_moves[2 * STEP_RANGE];

struct step_guess {
	uint16_t *by_shapes;
	uint16_t *by_types;
	size_t of_shapes, of_types;
	uint8_t token;
};

static inline uint32_t pair_hash(uint32_t before, uint32_t now, unsigned bits)
{
	return (before * 0x85ebca6bU + now) * 0x9e3779b1U >> (32 - bits);
}

static inline struct step_guess step_guess(struct step_model *model, uint32_t last_shape,
					   uint32_t shape, uint32_t last_type, uint32_t type)
{
	struct step_guess guess = { .by_shapes =
					    &model->by_shapes[pair_hash(last_shape, shape, 14)],
				    .by_types = &model->by_types[pair_hash(last_type, type, 10)] };

	guess.of_shapes = *guess.by_shapes;
	guess.of_types = *guess.by_types;
	guess.token = ((guess.of_shapes ? guess.of_shapes : guess.of_types) + 8) / 16;
	return guess;
}

static inline size_t step_towards(size_t usual, size_t seen)
{
	return usual + step_moves[STEP_RANGE + seen - usual];
}

static inline void step_learn(struct step_guess guess, uint8_t token)
{
	size_t seen = (size_t)token * 16;

	if (unlikely(!guess.of_types))
		guess.of_types = seen;
	*guess.by_shapes = likely(guess.of_shapes) ? step_towards(guess.of_shapes, seen)
						   : (guess.of_types + seen) / 2;
	*guess.by_types = step_towards(guess.of_types, seen);
}
