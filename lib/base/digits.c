#include "lib/base/digits.h"

#define TRIPLE(n) \
	{ { '0' + (n) / 100, '0' + (n) / 10 % 10, '0' + (n) % 10 }, ((n) < 100) + ((n) < 10) }
#define TEN(item, n)                                                                        \
	item(n##0), item(n##1), item(n##2), item(n##3), item(n##4), item(n##5), item(n##6), \
		item(n##7), item(n##8), item(n##9)
#define ONE(n) TRIPLE((n) - 1000)
#define HUNDRED(n)                                                                      \
	TEN(ONE, n##0), TEN(ONE, n##1), TEN(ONE, n##2), TEN(ONE, n##3), TEN(ONE, n##4), \
		TEN(ONE, n##5), TEN(ONE, n##6), TEN(ONE, n##7), TEN(ONE, n##8), TEN(ONE, n##9)

/* Counted from 1000, as a number that begins with 0 would be octal. */
const struct digit_triple digit_triples[1000 + 1] = { HUNDRED(10), HUNDRED(11), HUNDRED(12),
						      HUNDRED(13), HUNDRED(14), HUNDRED(15),
						      HUNDRED(16), HUNDRED(17), HUNDRED(18),
						      HUNDRED(19) };

static inline char *digits_short(char *out, uint32_t value)
{
	uint64_t digits = digits_split_decimal(value);
	int zeroes = __builtin_ctzll(digits | 1ULL << 56) / 8;

	digits_store(out, (digits | 0x3030303030303030) >> zeroes * 8);
	return out + 8 - zeroes;
}

char *digits_long(char *out, uint64_t value)
{
	const uint64_t e8 = 100'000'000;

	if (value < e8)
		return digits_short(out, value);
	if (value < e8 * e8)
		out = digits_short(out, value / e8);
	else
		out = digits_fixed(digits_short(out, value / (e8 * e8)), value / e8 % e8, 8);
	return digits_fixed(out, value % e8, 8);
}
