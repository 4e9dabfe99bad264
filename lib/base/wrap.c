#include "lib/base/wrap.h"

#include "lib/base/escape.h"

/* The longest run of whole words that fits, or else the first word. */
static size_t line_length(const char *text, size_t room)
{
	size_t fits = 0;

	for (size_t at = 0; text[at];) {
		at += strspn(text + at, " ");

		const char *unquote = text[at] == '\'' ? strchr(text + at + 1, '\'') : nullptr;

		if (unquote && (size_t)(unquote - text) - at < room)
			at = unquote - text;
		at += strcspn(text + at, " ");
		if (fits && at > room)
			break;
		fits = at;
	}
	return fits;
}

void wrap_put(struct buf *out, struct bytes text, struct margins margins)
{
	struct buf safe = {};
	size_t indent = margins.first;

	escape_terminal(&safe, text);
	for (const char *rest = buf_string(&safe); *rest; indent = margins.rest) {
		size_t len = line_length(rest, margins.width - MIN(indent, margins.width));

		buf_fill(out, ' ', indent);
		buf_put(out, rest, len);
		buf_putc(out, '\n');
		rest += len + strspn(rest + len, " ");
	}
	buf_free(&safe);
}
