/* Numbers as text without printf. Each needs DIGITS_ROOM bytes at out and returns the end. */
#pragma once

#include "lib/base/buf.h"

#define DIGITS_ROOM 32

static inline void digits_store(char *out, uint64_t text)
{
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
	text = __builtin_bswap64(text);
#endif
	memcpy(out, &text, 8);
}

/* The eight decimal digits of a value below 10^8, one per byte, the first in the lowest. */
static inline uint64_t digits_split_decimal(uint32_t value)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
	uint64_t twos = (fours - hundreds * 100) << 16 | hundreds;
	uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;

	return (twos - tens * 10) << 8 | tens;
}

/* The last count (1 to 8) digits of a value below 10^8, with leading zeroes. */
static inline char *digits_fixed(char *out, uint32_t value, int count)
{
	digits_store(out, (digits_split_decimal(value) | 0x3030303030303030) >> (8 - count) * 8);
	return out + count;
}

struct digit_triple {
	char text[3];
	uint8_t zeroes; /* that lead, and are left out of a number */
};

/* The last is only there to be read past. */
extern const struct digit_triple digit_triples[1000 + 1];

/* Of a value below 1000, with leading zeroes. */
static inline char *digits_three(char *out, uint32_t value)
{
	memcpy(out, &digit_triples[value], 4);
	return out + 3;
}

static inline char *digits_below_1000(char *out, uint32_t value)
{
	size_t zeroes = digit_triples[value].zeroes;

	memcpy(out, (const char *)digit_triples + value * sizeof(*digit_triples) + zeroes, 4);
	return out + 3 - zeroes;
}

char *digits_long(char *out, uint64_t value);

static inline char *digits_unsigned(char *out, uint64_t value)
{
	if (value < 1000)
		return digits_below_1000(out, value);
	if (value >= 1'000'000)
		return digits_long(out, value);
	return digits_three(digits_below_1000(out, (uint32_t)value / 1000), (uint32_t)value % 1000);
}

static inline char *digits_signed(char *out, int64_t value)
{
	*out = '-';
	return digits_unsigned(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* The last count (1 to 8) hexadecimal digits of a value. */
static inline char *digits_hex_fixed(char *out, uint32_t value, int count)
{
	uint64_t x = value;

	x = (x | x << 16) & 0x0000ffff0000ffff;
	x = (x | x << 8) & 0x00ff00ff00ff00ff;
	x = __builtin_bswap64((x | x << 4) & 0x0f0f0f0f0f0f0f0f);
	x += 0x3030303030303030 + ((x + 0x0606060606060606) >> 4 & 0x0101010101010101) * 39;
	digits_store(out, x >> (8 - count) * 8);
	return out + count;
}

/* Lower case, with leading zeroes up to least (at most 16) digits. */
static inline char *digits_hex(char *out, uint64_t value, int least)
{
	int count = MAX((67 - __builtin_clzll(value | 1)) / 4, least);

	if (count <= 8)
		return digits_hex_fixed(out, value, count);
	return digits_hex_fixed(digits_hex_fixed(out, value >> 32, count - 8), value, 8);
}

static inline void buf_put_unsigned(struct buf *buf, uint64_t value)
{
	buf_commit(buf, digits_unsigned(buf_reserve(buf, DIGITS_ROOM), value));
}

static inline void buf_put_signed(struct buf *buf, int64_t value)
{
	buf_commit(buf, digits_signed(buf_reserve(buf, DIGITS_ROOM), value));
}

/* As "%.1f" to "%.8f" for a number below 10^10, but a tie may round the other way. */
static inline void buf_put_decimals(struct buf *buf, double value, int decimals)
{
	uint32_t scale = 1;
	char *out = buf_reserve(buf, 2 * DIGITS_ROOM);

	for (int i = 0; i < decimals; i++)
		scale *= 10;

	double size = value < 0 ? -value : value;
	uint64_t scaled = size < 1e10 ? (uint64_t)(size * scale + 0.5) : 0;

	*out = '-';
	out = digits_unsigned(out + (value < 0), scaled / scale);
	*out++ = '.';
	buf_commit(buf, digits_fixed(out, scaled % scale, decimals));
}

static inline void buf_put_hex(struct buf *buf, uint64_t value)
{
	buf_commit(buf, digits_hex(buf_reserve(buf, DIGITS_ROOM), value, 1));
}

/* Two digits for each byte, with the separator between them. */
static inline void buf_put_hex_bytes(struct buf *buf, struct bytes data, const char *separator)
{
	for (size_t i = 0; i < data.len; i++) {
		if (i)
			buf_puts(buf, separator);
		buf_commit(buf, digits_hex(buf_reserve(buf, DIGITS_ROOM), data.data[i], 2));
	}
}
