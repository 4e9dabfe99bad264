/* The grammar of filters, as in the kernel's trace_events_filter.c. */
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "lib/base/cpus.h"
#include "lib/base/escape.h"
#include "lib/trace/filter_tree.h"

/* The kernel's own limits, with 4 KB pages. */
#define TEXT_LIMIT 4095
#define OPERAND_LIMIT 255
#define DEPTH_LIMIT 256
/* How much of the text an error shows on each side of the caret. */
#define CONTEXT 100

/* Until a term's successor is known, next holds the result that its group then has. */
#define GROUP_TRUE FILTER_ACCEPT
#define GROUP_FALSE FILTER_REJECT

struct reader {
	struct filter *filter;
	const char *at;
	unsigned depth;
	struct error *err;
};

int filter_fail(const struct filter *filter, size_t place, struct error *err, const char *format,
		...)
{
	const uint8_t *text = (const uint8_t *)filter->text;
	size_t start = place > CONTEXT ? place - CONTEXT : 0;
	struct buf shown = {};
	char reason[1024];
	va_list arguments;
	int column = 0;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	escape_terminal(&shown, (struct bytes){ text + start, place - start });
	for (size_t i = 0; i < shown.len; i++)
		column += (shown.data[i] & 0xc0) != 0x80;
	escape_terminal(&shown,
			(struct bytes){ text + place, strnlen(filter->text + place, CONTEXT) });
	error_format(err, "bad filter: %s\n  %s\n  %*s^", reason, buf_string(&shown), column, "");
	err->usage = true;
	buf_free(&shown);
	return -1;
}

static size_t place(const struct reader *reader)
{
	return reader->at - reader->filter->text;
}

static int refuse(const struct reader *reader, const char *reason)
{
	filter_fail(reader->filter, place(reader), reader->err, "%s", reason);
	return -1;
}

static void skip_space(struct reader *reader)
{
	while (isspace((uint8_t)*reader->at))
		reader->at++;
}

static bool accept_here(struct reader *reader, const char *token)
{
	if (strncmp(reader->at, token, strlen(token)) != 0)
		return false;
	reader->at += strlen(token);
	return true;
}

static bool accept_token(struct reader *reader, const char *token)
{
	skip_space(reader);
	return accept_here(reader, token);
}

static int read_field(struct reader *reader, struct term *term)
{
	size_t len = 0;

	while (isalnum((uint8_t)reader->at[len]) || reader->at[len] == '_')
		len++;
	if (!len)
		return refuse(reader, "expected the name of a field");
	term->field_at = place(reader);
	term->field = mem_strndup(reader->at, len);
	reader->at += len;
	if (!strncmp(reader->at, ".ustring", strlen(".ustring")))
		return refuse(reader, ".ustring reads a process's memory, which a trace does not "
				      "hold; give this filter to 'ktrace record -f'");
	term->is_function = accept_here(reader, ".function");
	return 0;
}

static int read_comparison(struct reader *reader, struct term *term)
{
	static const char *const tokens[] = {
		[IS_LIKE] = "~", [IS_NOT] = "!=",      [IS_EQUAL] = "==",  [IS_AT_MOST] = "<=",
		[IS_LESS] = "<", [IS_AT_LEAST] = ">=", [IS_GREATER] = ">", [HAS_BITS] = "&",
	};

	skip_space(reader);
	term->comparison_at = place(reader);
	for (size_t i = 0; i < COUNT_OF(tokens) && strncmp(reader->at, "&&", 2) != 0; i++) {
		if (accept_here(reader, tokens[i])) {
			term->comparison = i;
			return 0;
		}
	}
	return refuse(reader, "expected one of == != < <= > >= & ~");
}

static int check_cpu_list(struct reader *reader, const char *list)
{
	struct cpus cpus = {};

	if (!*list || cpus_parse_list(&cpus, list, reader->err))
		return refuse(reader, "expected a list of CPUs, such as CPUS{0,2-3}");
	return 0;
}

static int read_operand(struct reader *reader, struct term *term)
{
	skip_space(reader);
	term->operand_at = place(reader);

	const char *start = reader->at, *end;

	if (*start == '"' || *start == '\'') {
		term->form = OPERAND_QUOTED;
		end = strchr(start + 1, *start);
		start++;
	} else if (!strncmp(start, "CPUS{", strlen("CPUS{"))) {
		term->form = OPERAND_CPUS;
		start += strlen("CPUS{");
		end = strchr(start, '}');
	} else {
		end = start + strcspn(start, " \t\n\v\f\r()&|\"'=<>");
		if (end == start)
			return refuse(reader, "expected a value");
	}
	if (!end)
		return refuse(reader, term->form == OPERAND_CPUS ? "this '{' is not closed"
								 : "this quote is not closed");
	if (end - start > OPERAND_LIMIT && term->form != OPERAND_CPUS)
		return refuse(reader, "this value is longer than 255 bytes");
	term->operand = mem_strndup(start, end - start);
	if (term->form == OPERAND_CPUS && check_cpu_list(reader, term->operand))
		return -1;
	reader->at = end + (term->form != OPERAND_WORD);
	return 0;
}

static int read_term(struct reader *reader)
{
	struct filter *filter = reader->filter;

	vec_push(&filter->terms, (struct term){ .next = { GROUP_FALSE, GROUP_TRUE } });

	struct term *term = &filter->terms.items[filter->terms.len - 1];

	if (read_field(reader, term) || read_comparison(reader, term))
		return -1;
	return read_operand(reader, term);
}

/* Says where the terms from first on lead when their group is false and when it is true. */
static void lead(struct filter *filter, size_t first, int if_false, int if_true)
{
	for (size_t i = first; i < filter->terms.len; i++) {
		for (int *next = filter->terms.items[i].next, side = 0; side < 2; side++)
			if (next[side] < 0)
				next[side] = next[side] == GROUP_TRUE ? if_true : if_false;
	}
}

static int read_alternatives(struct reader *reader);

static int read_factor(struct reader *reader)
{
	size_t first = reader->filter->terms.len;
	bool inverted = false;

	while (accept_token(reader, "!"))
		inverted = !inverted;
	if (*reader->at == '(') {
		const char *opening = reader->at;

		if (++reader->depth > DEPTH_LIMIT)
			return refuse(reader, "brackets are nested too deeply");
		reader->at++;
		if (read_alternatives(reader))
			return -1;
		reader->depth--;
		if (!accept_token(reader, ")")) {
			if (*reader->at)
				return refuse(reader, "expected &&, || or )");
			reader->at = opening;
			return refuse(reader, "this '(' is not closed");
		}
	} else if (read_term(reader)) {
		return -1;
	}
	if (inverted)
		lead(reader->filter, first, GROUP_TRUE, GROUP_FALSE);
	return 0;
}

static int read_conjunction(struct reader *reader)
{
	for (;;) {
		size_t first = reader->filter->terms.len;

		if (read_factor(reader))
			return -1;
		if (!accept_token(reader, "&&"))
			return 0;
		lead(reader->filter, first, GROUP_FALSE, reader->filter->terms.len);
	}
}

static int read_alternatives(struct reader *reader)
{
	for (;;) {
		size_t first = reader->filter->terms.len;

		if (read_conjunction(reader))
			return -1;
		if (!accept_token(reader, "||"))
			return 0;
		lead(reader->filter, first, reader->filter->terms.len, GROUP_TRUE);
	}
}

static int read_filter(struct reader *reader)
{
	const char *text = reader->at;

	if (strlen(text) > TEXT_LIMIT)
		return refuse(reader, "it is longer than 4095 bytes");
	/* "0" is how the kernel is told to filter nothing. */
	if (accept_token(reader, "0") && !reader->at[strspn(reader->at, " \t\n")])
		return 0;
	reader->at = text;
	if (read_alternatives(reader))
		return -1;
	if (*reader->at)
		return refuse(reader,
			      *reader->at == ')' ? "this ')' closes nothing" : "expected && or ||");
	return 0;
}

struct filter *filter_parse(const char *text, struct error *err)
{
	struct filter *filter = mem_new(struct filter);

	filter->text = mem_strdup(text);
	if (!read_filter(&(struct reader){ filter, filter->text, .err = err }))
		return filter;
	filter_free(filter);
	return nullptr;
}

void filter_free(struct filter *filter)
{
	if (!filter)
		return;
	vec_for_each(term, &filter->terms) {
		free(term->field);
		free(term->operand);
	}
	vec_free(&filter->terms);
	free(filter->text);
	free(filter);
}
