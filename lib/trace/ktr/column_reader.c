/* No token can be predicted, so nothing here branches on one. */
#include "lib/trace/ktr/column_reader.h"

[[gnu::always_inline]] static inline void
read_values(struct column_reader *column, struct member *member, const struct member *end,
	    uint8_t *field, unsigned size, bool swap, bool of_shape, bool caches_errors)
{
	const size_t anchor_kind = of_shape ? ANCHOR_NONE : column->code.anchor;
	const unsigned shift = column->code.shift;
	const uint8_t *tokens = column->token;
	struct bit_reader bits = column->bits;
	uint64_t distance = column->distance;

	for (; member < end; member++) {
		size_t token = *tokens++;
		uint64_t anchor = member->anchors[anchor_kind], guess = anchor + distance;

		if (of_shape) {
			uint64_t last = load_number(field + member->same_shape_at, size, swap);

			guess = member->same_shape_at ? last : guess;
		}

		const struct error_code *code = &error_codes[token];
		uint64_t error = (uint64_t)unzigzag(error_get(&bits, code)) << shift;
		uint64_t value = (caches_errors ? guess : guess & code->unless_cached) + error +
				 column->cache[token];

		value &= size_mask(size);

		uint64_t key = caches_errors ? error : value;
		size_t slot = FIRST_CACHE_TOKEN + cache_slot(key);

		column->cache[MAX(slot, code->least_slot)] = key;
		distance = value - anchor;
		member->anchors[ANCHOR_LEFT] = value;
		store_number(field + member->at, size, swap, value);
	}
	column->token = tokens;
	column->bits.at = MIN(bits.at, bits.end);
	column->distance = distance;
}

[[gnu::always_inline]] static inline void read_sized(struct column_reader *column,
						     struct member *member,
						     const struct member *end, uint8_t *field,
						     unsigned size, bool swap)
{
	bool of_shape = column->code.anchor == ANCHOR_SHAPE;

	if (of_shape && column->code.caches_errors)
		read_values(column, member, end, field, size, swap, true, true);
	else if (of_shape)
		read_values(column, member, end, field, size, swap, true, false);
	else if (column->code.caches_errors)
		read_values(column, member, end, field, size, swap, false, true);
	else
		read_values(column, member, end, field, size, swap, false, false);
}

void column_read(struct column_reader *column, struct member *members, size_t count,
		 uint8_t *records, bool swap)
{
	uint8_t *field = records + column->code.offset;

	if (!swap && column->code.size == 8)
		read_sized(column, members, members + count, field, 8, false);
	else if (!swap && column->code.size == 4)
		read_sized(column, members, members + count, field, 4, false);
	else
		read_sized(column, members, members + count, field, column->code.size, swap);
}
