#include "plugins/graph_line.h"

#include "lib/base/digits.h"

#define BLANK_COLUMN "              |  "
#define DURATION_WIDTH 12
#define PUT(out, text) ((char *)mempcpy((out), (text), sizeof(text) - 1))

static char slowness_mark(uint64_t ns)
{
	static const char marks[] = " +!#*@$";
	/* Only the first two steps are common, and they cannot be predicted. */
	size_t rank = (ns > 10000) + (ns > 100000);

	for (uint64_t above = 1000000; ns > above && marks[rank + 1]; above *= 10)
		rank++;
	return marks[rank];
}

/* Microseconds with three decimals, cut to seven digits in all. */
static char *put_duration(char *out, uint64_t ns)
{
	*out++ = slowness_mark(ns);
	*out++ = ' ';

	char *end = digits_unsigned(out, ns / 1000);
	int decimals = 7 - (int)(end - out);

	if (decimals > 0) {
		*end++ = '.';
		digits_three(end, ns % 1000);
		end += MIN(decimals, 3);
	}
	PUT(end, " us     ");
	return PUT(MAX(end + 4, out + DURATION_WIDTH), "|  ");
}

static char *put_value(char *out, uint64_t value)
{
	int error = graph_value_errno(value);

	out = PUT(out, " = ");
	return error ? digits_signed(out, error) : digits_hex(PUT(out, "0x"), value, 1);
}

void graph_line_put(struct buf *buf, enum graph_shape shape, struct bytes name, unsigned depth,
		    const struct graph_result *result)
{
	size_t indent = 2 * (size_t)depth;
	char *out = buf_reserve(buf, 4 * DIGITS_ROOM + indent + name.len);
	bool has_value = result && result->has_value;

	out = result ? put_duration(out, result->ns) : PUT(out, BLANK_COLUMN);
	memset(out, ' ', 64);
	if (unlikely(indent > 64))
		memset(out, ' ', indent);
	out += indent;
	if (shape == GRAPH_CLOSE)
		out = PUT(out, "} /* ");
	out = copy_in_steps(out, name.data, name.len);
	if (shape == GRAPH_OPEN)
		out = PUT(out, "() {");
	else if (shape == GRAPH_LEAF)
		out = has_value ? PUT(out, "(); /*") : PUT(out, "();");
	if (has_value)
		out = put_value(out, result->value);
	buf_commit(buf, has_value || shape == GRAPH_CLOSE ? PUT(out, " */") : out);
}
