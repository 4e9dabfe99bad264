#include "lib/trace/format_lines.h"

#include <ctype.h>
#include <stdio.h>

#define LINE_LIMIT 512

/* Appends words and stars, and returns their number. Any other character joins a word as '_'. */
static unsigned put_words(struct buf *out, const char *text, size_t len)
{
	unsigned count = 0;
	bool in_word = false;

	for (size_t i = 0; i < len; i++) {
		bool is_apart = text[i] == ' ' || text[i] == '*';

		count += text[i] == '*' || (!is_apart && !in_word);
		in_word = !is_apart;
		buf_putc(out, is_apart || isalnum((unsigned char)text[i]) ? text[i] : '_');
	}
	return count;
}

/* "TYPE NAME", "TYPE NAME[COUNT]" or "__data_loc TYPE[] NAME" */
static bool put_declaration(struct buf *out, const char *text)
{
	const char *open = strchrnul(text, '['), *close = strrchr(open, ']');

	/* The library takes some words that end so for strings. */
	if (*text == '*' || strstr(text, "_PR_FMT") || put_words(out, text, open - text) < 2)
		return false;
	if (!close)
		return !*open;

	/* Of a count such as 2 + 2 it would take the last number. */
	int digits = (int)strspn(open + 1, "0123456789");

	buf_printf(out, "[%.*s]", open + 1 + digits == close ? digits : 0, open + 1);
	return !strchr(close, '*') && put_words(out, close + 1, strlen(close + 1)) <= 1;
}

static bool put_field(struct buf *out, const char *line)
{
	char declaration[LINE_LIMIT], offset[8], size[8], sign[2] = "0";

	if (sscanf(line, " field: %511[^;]; offset:%7[0-9]; size:%7[0-9]; signed:%1[0-9]",
		   declaration, offset, size, sign) < 3)
		return false;
	buf_puts(out, "field:");
	if (!put_declaration(out, declaration))
		return false;
	buf_printf(out, "; offset:%s; size:%s; signed:%s;\n", offset, size, sign);
	return true;
}

bool format_lines_clean(const char *text, struct buf *out)
{
	const char *at = strstr(text, "\nformat:\n");
	unsigned fields = 0, lists = 0;
	char line[LINE_LIMIT];

	if (!at)
		return false;
	buf_puts(out, "name: any\nID: 1\nformat:\n");
	/* The common fields and the type's own each end with an empty line. */
	for (at += strlen("\nformat:\n"); lists < 2; at += *at == '\n') {
		size_t len = strncmp(at, "print fmt:", 10) ? strcspn(at, "\n") : 0;

		if (len >= sizeof(line))
			return false;
		*(char *)mempcpy(line, at, len) = 0;
		at += len;
		lists += !len;
		if (!len)
			buf_putc(out, '\n');
		else if (++fields > FIELD_COUNT_LIMIT || !put_field(out, line))
			return false;
	}
	buf_puts(out, "print fmt: \"\"\n");
	return true;
}
