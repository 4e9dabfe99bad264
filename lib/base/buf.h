/* A growing byte buffer; all zeroes is empty. */
#pragma once

#include <stdint.h>

#include "lib/base/mem.h"

struct buf {
	char *data;
	size_t len;
	size_t cap;
};

struct bytes {
	const uint8_t *data;
	size_t len;
};

void buf_grow(struct buf *buf, size_t more);

/* Where the next bytes go, with room for more of them. buf_commit takes the new end. */
static inline char *buf_reserve(struct buf *buf, size_t more)
{
	if (unlikely(buf->cap - buf->len <= more))
		buf_grow(buf, more);
	if (!buf->data)
		unreachable();
	return buf->data + buf->len;
}

/* Empties it, with room for size bytes. */
static inline void buf_renew(struct buf *buf, size_t size)
{
	buf->len = 0;
	buf->data = mem_renew(buf->data, &buf->cap, size + 1, 1);
}

static inline void buf_commit(struct buf *buf, const char *end)
{
	buf->len = end - buf->data;
}

static inline void buf_put(struct buf *buf, const void *data, size_t len)
{
	if (len)
		memcpy(buf_reserve(buf, len), data, len);
	buf->len += len;
}

static inline void buf_putc(struct buf *buf, char c)
{
	*buf_reserve(buf, 1) = c;
	buf->len++;
}

static inline void buf_puts(struct buf *buf, const char *text)
{
	buf_put(buf, text, strlen(text));
}

static inline void buf_fill(struct buf *buf, char c, size_t count)
{
	memset(buf_reserve(buf, count), c, count);
	buf->len += count;
}

#define COPY_STEP 32

/* A short copy without a call. It reads and writes up to COPY_STEP bytes too many. */
static inline char *copy_in_steps(void *to, const void *from, size_t len)
{
	size_t at = 0;

	do {
		char step[COPY_STEP];

		memcpy(step, (const char *)from + at, COPY_STEP);
		memcpy((char *)to + at, step, COPY_STEP);
	} while ((at += COPY_STEP) < len);
	return (char *)to + len;
}

/* As buf_put, from where COPY_STEP more bytes can be read. */
static inline void buf_put_padded(struct buf *buf, const void *data, size_t len)
{
	buf_commit(buf, copy_in_steps(buf_reserve(buf, len + COPY_STEP), data, len));
}

static inline struct bytes buf_bytes(const struct buf *buf)
{
	return (struct bytes){ (const uint8_t *)buf->data, buf->len };
}

static inline struct bytes bytes_of(const char *text)
{
	return (struct bytes){ (const uint8_t *)text, strlen(text) };
}

static inline struct bytes bytes_without_newline(struct bytes text)
{
	text.len -= text.len && text.data[text.len - 1] == '\n';
	return text;
}

PRINTF_LIKE(2) void buf_printf(struct buf *buf, const char *format, ...);
/* The contents with a NUL after them, valid until the next change. */
NEVER_NULL char *buf_string(struct buf *buf);
void buf_free(struct buf *buf);
