#include "lib/base/buf.h"

#include <stdarg.h>
#include <stdio.h>

void buf_grow(struct buf *buf, size_t more)
{
	buf->cap = MAX(buf->cap * 2, buf->len + more + 64);
	buf->data = mem_resize(buf->data, buf->cap, 1);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	size_t room = 128;

	for (;;) {
		va_list args;

		va_start(args, format);
		int len = vsnprintf(buf_reserve(buf, room), room, format, args);
		va_end(args);
		if (len < 0)
			return;
		if ((size_t)len < room) {
			buf->len += len;
			return;
		}
		room = (size_t)len + 1;
	}
}

char *buf_string(struct buf *buf)
{
	*buf_reserve(buf, 1) = 0;
	return buf->data;
}

void buf_free(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){};
}
