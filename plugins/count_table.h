/* Counts, sums and histograms by key, and the ways to write them. */
#pragma once

#include "lib/base/intern.h"
#include "lib/capture/count_spec.h"
#include "plugins/result.h"

/* Negative, zero, one, and then a range up to each power of two. */
#define COUNT_RANGES 67

struct count_row {
	uint64_t count;
	uint64_t sum;
	uint64_t *ranges; /* COUNT_RANGES of them, with --hist */
};

/* Set spec; the rest starts as zeroes. */
struct count_table {
	const struct count_spec *spec;
	bool sum_is_signed;
	struct intern keys; /* the event's name, then a part for each of spec->by */
	VEC(struct count_row) rows;
	uint64_t overflow; /* events that came after the last key that there was room for */
};

/* A key is a run of these. */
enum key_part {
	PART_SIGNED,
	PART_UNSIGNED,
	PART_ADDRESS,
	PART_TEXT,
	PART_STACK, /* text with a NUL after each frame, innermost first */
};

static inline void key_put_number(struct buf *key, enum key_part part, uint64_t number)
{
	buf_putc(key, (char)part);
	wire_put_le(key, 8, number);
}

static inline void key_put_text(struct buf *key, enum key_part part, struct bytes text)
{
	buf_putc(key, (char)part);
	wire_put_bytes(key, text);
}

/* The ranges are the kernel's: 3-4, 5-8 and so on. */
static inline unsigned count_range_of(uint64_t value, bool is_signed)
{
	if (is_signed && (int64_t)value < 0)
		return 0;
	return value < 2 ? (unsigned)value + 1 : 66U - __builtin_clzll(value - 1);
}

void count_table_add(struct count_table *table, struct bytes key, uint64_t count, uint64_t sum,
		     unsigned range);
/* Leaves it empty. */
void count_table_clear(struct count_table *table);

/* What a result says besides its rows. */
struct count_facts {
	bool in_kernel;
	bool is_interval;
	bool continues; /* an earlier interval has been written */
	uint64_t from, to;
	uint64_t dropped;
	struct loss loss;
};

void count_table_put(struct buf *out, const struct count_table *table,
		     const struct count_facts *facts, size_t limit, enum result_format format);
