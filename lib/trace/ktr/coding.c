/* Tables for the codes, which would otherwise spend a third of their time on this arithmetic. */
#include "lib/trace/ktr/coding.h"

#define EACH_4(item, n) item(n), item((n) + 1), item((n) + 2), item((n) + 3)
#define EACH_16(item, n) \
	EACH_4(item, n), EACH_4(item, (n) + 4), EACH_4(item, (n) + 8), EACH_4(item, (n) + 12)
#define EACH_64(item, n) \
	EACH_16(item, n), EACH_16(item, (n) + 16), EACH_16(item, (n) + 32), EACH_16(item, (n) + 48)
#define EACH_256(item) EACH_64(item, 0), EACH_64(item, 64), EACH_64(item, 128), EACH_64(item, 192)

#define IS_LENGTH(token) ((token) && (token) < FIRST_CACHE_TOKEN)
#define ERROR_BITS(token) (IS_LENGTH(token) * ((token) - 1))
#define ERROR_CODE(token)                                                                   \
	{ (uint64_t)IS_LENGTH(token) << ERROR_BITS(token), (1ULL << ERROR_BITS(token)) - 1, \
	  -((token) < FIRST_CACHE_TOKEN),                                                   \
	  IS_LENGTH(token) && (token) > SHORT_ERROR_BITS ? 0 : 256, ERROR_BITS(token) }

const struct error_code error_codes[256] = { EACH_256(ERROR_CODE) };

#define SPARE_BITS(token) (((token) | ((token) < 8) * 8) / 8 - 1)
#define STEP_CODE(token)                                                    \
	{ (uint64_t)((token) - 8 * SPARE_BITS(token)) << SPARE_BITS(token), \
	  (1U << SPARE_BITS(token)) - 1, SPARE_BITS(token) }

const struct step_code step_codes[256] = { EACH_256(STEP_CODE) };

#define OCTAVE 128
#define STEP_MOVE(n) (((n) - OCTAVE) / 4)

/* A quarter of the way, but an outlier counts as if it were one octave off. */
const int8_t step_moves[2 * STEP_RANGE] = {
	[0 ... STEP_RANGE - OCTAVE - 1] = -OCTAVE / 4,
	EACH_256(STEP_MOVE),
	[STEP_RANGE + OCTAVE... 2 * STEP_RANGE - 1] = OCTAVE / 4,
};
