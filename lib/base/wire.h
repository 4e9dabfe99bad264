/* Numbers and strings in binary files: fixed width, and as LEB128 varints. */
#pragma once

#include "lib/base/buf.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* A number of 1, 2, 4 or 8 bytes at any alignment; swap if it is not in this machine's order. */
static inline uint64_t load_number(const void *at, unsigned size, bool swap)
{
	uint16_t two;
	uint32_t four;
	uint64_t eight;

	switch (size) {
	case 8:
		memcpy(&eight, at, 8);
		return swap ? __builtin_bswap64(eight) : eight;
	case 4:
		memcpy(&four, at, 4);
		return swap ? __builtin_bswap32(four) : four;
	case 2:
		memcpy(&two, at, 2);
		return swap ? __builtin_bswap16(two) : two;
	default:
		return *(const uint8_t *)at;
	}
}

static inline void store_number(void *at, unsigned size, bool swap, uint64_t value)
{
	uint16_t two = swap ? __builtin_bswap16(value) : value;
	uint32_t four = swap ? __builtin_bswap32(value) : value;
	uint64_t eight = swap ? __builtin_bswap64(value) : value;

	if (size == 8)
		memcpy(at, &eight, 8);
	else if (size == 4)
		memcpy(at, &four, 4);
	else if (size == 2)
		memcpy(at, &two, 2);
	else
		*(uint8_t *)at = value;
}

static inline uint64_t load_le(const void *at, unsigned size)
{
	return load_number(at, size, HOST_IS_BIG_ENDIAN);
}

static inline void store_le(void *at, unsigned size, uint64_t value)
{
	store_number(at, size, HOST_IS_BIG_ENDIAN, value);
}

static inline uint64_t size_mask(unsigned size)
{
	return UINT64_MAX >> (64 - 8 * size);
}

static inline int64_t sign_extend(uint64_t value, unsigned size)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): sizes are from 1 to 8 */
	return (int64_t)(value << (64 - 8 * size)) >> (64 - 8 * size);
}

static inline uint64_t zigzag(int64_t value)
{
	return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t unzigzag(uint64_t value)
{
	return (int64_t)(value >> 1 ^ -(value & 1));
}

static inline void wire_put_le(struct buf *buf, unsigned size, uint64_t value)
{
	store_le(buf_reserve(buf, 8), size, value);
	buf->len += size;
}

/* Returns its end. */
static inline char *wire_store_varint(char *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (char)(value | 0x80);
	*out++ = (char)value;
	return out;
}

static inline void wire_put_varint(struct buf *buf, uint64_t value)
{
	buf_commit(buf, wire_store_varint(buf_reserve(buf, 10), value));
}

/* A varint length, then the bytes. */
static inline void wire_put_bytes(struct buf *buf, struct bytes bytes)
{
	wire_put_varint(buf, bytes.len);
	buf_put(buf, bytes.data, bytes.len);
}

/* Reads past the end give zeroes and set bad, so that a parser checks once, when it is done. */
struct wire {
	const uint8_t *at;
	const uint8_t *end;
	bool bad;
};

static inline struct wire wire_over(struct bytes bytes)
{
	return (struct wire){ bytes.data, bytes.len ? bytes.data + bytes.len : bytes.data, false };
}

static inline size_t wire_left(const struct wire *wire)
{
	return wire->end - wire->at;
}

static inline uint8_t wire_byte(struct wire *wire)
{
	if (likely(wire->at < wire->end))
		return *wire->at++;
	wire->bad = true;
	return 0;
}

static inline uint64_t wire_varint(struct wire *wire)
{
	uint64_t value = 0;

	if (likely(wire->at < wire->end && *wire->at < 0x80))
		return *wire->at++;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = wire_byte(wire);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (likely(byte < 0x80))
			return value;
	}
	wire->bad = true;
	return 0;
}

/* A varint that may not exceed most. */
static inline uint64_t wire_bounded(struct wire *wire, uint64_t most)
{
	uint64_t value = wire_varint(wire);

	wire->bad |= value > most;
	return value > most ? 0 : value;
}

static inline struct bytes wire_take(struct wire *wire, uint64_t len)
{
	struct bytes taken = { wire->at, len };

	if (len > wire_left(wire)) {
		wire->bad = true;
		taken.len = 0;
	}
	if (taken.len)
		wire->at += taken.len;
	return taken;
}

/* The text before the next newline, which is skipped, or else all that is left. */
static inline struct bytes wire_line(struct wire *wire)
{
	const uint8_t *end = memchr(wire->at, '\n', wire_left(wire));
	struct bytes line = wire_take(wire, end ? (size_t)(end - wire->at) : wire_left(wire));

	wire_take(wire, end != nullptr);
	return line;
}

static inline struct bytes wire_bytes(struct wire *wire)
{
	return wire_take(wire, wire_varint(wire));
}
