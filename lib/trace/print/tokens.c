/* The literals and names in a print format's arguments. */
#include "lib/trace/print/parse.h"

static unsigned digit_value(char c)
{
	if (is_digit(c))
		return c - '0';
	return (c | 32) >= 'a' && (c | 32) <= 'f' ? (c | 32) - 'a' + 10 : 16;
}

static uint64_t take_digits(const char **at, unsigned base, size_t most)
{
	uint64_t value = 0;

	for (; most && digit_value(**at) < base; most--)
		value = value * base + digit_value(*(*at)++);
	return value;
}

void parse_number(struct parser *parser, struct expr *out)
{
	const char *at = parser->at;
	unsigned base = *at != '0' ? 10 : (at[1] | 32) == 'x' ? 16 : (at[1] | 32) == 'b' ? 2 : 8;
	struct c_type type = C_INT;
	unsigned longs = 0;

	at += base == 16 || base == 2 ? 2 : 0;

	uint64_t value = take_digits(&at, base, SIZE_MAX);

	for (; (*at | 32) == 'u' || (*at | 32) == 'l'; at++) {
		type.is_signed &= (*at | 32) != 'u';
		longs += (*at | 32) == 'l';
	}
	if (longs)
		type.size = longs == 1 ? parser->long_size : 8;
	/* The first type that holds the value; a decimal number stays signed if it can. */
	if (value > (type.is_signed && base == 10 ? INT32_MAX : UINT32_MAX))
		type.size = 8;
	if (value > size_mask(type.size) / 2)
		type.is_signed = false;
	expr_constant(out, value, type);
	parser_advance(parser, at - parser->at);
}

char take_character(const char **at)
{
	static const char letters[] = "abefnrtv", meanings[] = "\a\b\033\f\n\r\t\v";
	char c = *(*at)++;

	if (c != '\\' || !**at)
		return c;
	if (digit_value(**at) < 8)
		return take_digits(at, 8, 3);
	c = *(*at)++;
	if (c == 'x')
		return take_digits(at, 16, 2);

	const char *letter = strchr(letters, c);

	return letter ? meanings[letter - letters] : c;
}

/* Appends what is between the quotes, unless text is NULL. */
static void take_quoted(struct parser *parser, struct buf *text)
{
	const char quote = *parser->at++;

	while (*parser->at && *parser->at != quote) {
		char c = take_character(&parser->at);

		if (text)
			buf_putc(text, c);
	}
	parser_expect(parser, quote);
}

void parse_character(struct parser *parser, struct expr *out)
{
	parser->at++;
	expr_constant(out, *parser->at ? (uint8_t)take_character(&parser->at) : 0, C_INT);
	parser_expect(parser, '\'');
}

void parse_string(struct parser *parser, struct expr *out)
{
	struct buf text = {};

	while (*parser->at == '"')
		take_quoted(parser, &text);
	*out = (struct expr){ KIND_TEXT, OP_LITERAL,
			      .text = pool_text(parser->pool, bytes_of(buf_string(&text))) };
	buf_free(&text);
}

void parser_skip_group(struct parser *parser)
{
	for (size_t open = 1; open;) {
		char c = *parser->at;

		if (!c || ++parser->pool->cost > POOL_COST_LIMIT) {
			parser_reject(parser);
			return;
		}
		if (c == '"' || c == '\'') {
			take_quoted(parser, nullptr);
			continue;
		}
		open += (c == '(' || c == '{') - (c == ')' || c == '}');
		parser_advance(parser, 1);
	}
}

const struct field *parse_field_name(struct parser *parser)
{
	const struct event_type *type = parser->event_type;
	struct bytes name = parser_word(parser);

	/* The common fields are members of the record's "ent". */
	if (word_is(name, "ent") && parser_accept(parser, '.'))
		return word_is(parser_word(parser), "pid") ? event_type_field(type, "common_pid")
							   : nullptr;
	for (unsigned i = 0; i < type->field_count; i++)
		if (word_is(name, type->fields[i].name))
			return &type->fields[i];
	return nullptr;
}
