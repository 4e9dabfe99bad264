/* Splits a print format into literals and conversions, and gives each its arguments. */
#include "lib/trace/print/parse.h"
#include "lib/trace/print/program.h"

#define ARGUMENT_LIMIT 512
#define FORMAT_LIMIT 8192
#define ATTEMPT_LIMIT 16

struct splitter {
	struct parser parser;
	VEC(struct piece) pieces;
	struct buf literal;
};

static const struct expr *take_amount(struct parser *parser)
{
	struct expr amount;

	parse_argument(parser, &amount);
	expr_cast(parser->pool, &amount, C_INT);
	return pool_expr(parser->pool, &amount);
}

enum piece_kind piece_kind_of(const struct spec *spec)
{
	static const enum piece_kind pointers[] = {
		[POINTER_UNKNOWN] = PIECE_UNKNOWN,
		[POINTER_ADDRESS] = PIECE_ADDRESS,
		[POINTER_SYMBOL] = PIECE_SYMBOL,
		[POINTER_DATA] = PIECE_DATA,
	};

	if (spec->letter == 'p')
		return pointers[pointer_style(spec)];
	if (spec->letter == 's')
		return PIECE_TEXT;
	return spec->letter == 'c' ? PIECE_CHARACTER : PIECE_NUMBER;
}

static void add_piece(struct splitter *splitter, struct piece piece)
{
	piece.literal = pool_text(splitter->parser.pool, buf_bytes(&splitter->literal));
	splitter->literal.len = 0;
	vec_push(&splitter->pieces, piece);
}

static void add_conversion(struct splitter *splitter, const struct spec *spec)
{
	struct parser *parser = &splitter->parser;
	struct piece piece = { .kind = piece_kind_of(spec), symbol_style_of(spec), *spec };
	struct expr value;

	if (spec->width == SPEC_STAR)
		piece.width = take_amount(parser);
	if (spec->precision == SPEC_STAR)
		piece.precision = take_amount(parser);
	parse_argument(parser, &value);
	if (piece.kind != PIECE_TEXT && piece.kind != PIECE_DATA)
		expr_cast(parser->pool, &value, spec->type);
	if (!value.kind || (piece.kind == PIECE_DATA && value.kind != KIND_BYTES) ||
	    (piece.width && !piece.width->kind) || (piece.precision && !piece.precision->kind))
		piece.kind = PIECE_UNKNOWN;
	piece.value = pool_expr(parser->pool, &value);
	add_piece(splitter, piece);
}

/* Whether the format, if it ends at that quote, is followed by just the arguments it needs. */
static bool split(struct splitter *splitter, const char *at, const char *quote)
{
	struct parser *parser = &splitter->parser;
	struct buf *literal = &splitter->literal;
	struct spec spec;

	splitter->pieces.len = literal->len = 0;
	parser->bad = false;
	parser->at = quote;
	parser_advance(parser, 1);
	while (at < quote && !parser->bad) {
		if (*at != '%') {
			buf_putc(literal, take_character(&at));
			continue;
		}
		at = spec_parse(&spec, at + 1, parser->long_size);
		if (!spec.letter || splitter->pieces.len == ARGUMENT_LIMIT)
			return false;
		if (spec.letter == '%')
			buf_putc(literal, '%');
		else
			add_conversion(splitter, &spec);
	}
	while (literal->len && literal->data[literal->len - 1] == '\n')
		literal->len--;
	add_piece(splitter, (struct piece){ .kind = PIECE_END });
	parser_accept(parser, ',');
	return !parser->bad && !*parser->at;
}

/* TRACE_EVENT does not escape the quotes inside a format, so its end is found by trial. */
static bool find_end_and_split(struct splitter *splitter, const char *format)
{
	unsigned attempts = 0;

	for (const char *at = strchr(format, '"'); at && at - format < FORMAT_LIMIT;
	     at = strchr(at + 1, '"')) {
		char next = at[1 + strspn(at + 1, " \n")];

		if (next && next != ',')
			continue;
		if (split(splitter, format, at))
			return true;
		splitter->parser.pool->cost += strlen(at);
		if (++attempts == ATTEMPT_LIMIT || splitter->parser.pool->cost > POOL_COST_LIMIT)
			break;
	}
	return false;
}

struct piece *pieces_from_format(struct pool *pool, const struct event_type *type)
{
	static const char opening[] = "\nprint fmt: \"";
	const char *format = strstr(type->text, opening);
	struct splitter splitter = {
		.parser = { .event_type = type, .pool = pool, .long_size = type->trace->long_size },
	};
	struct piece *pieces = nullptr;

	if (format && find_end_and_split(&splitter, format + strlen(opening))) {
		size_t size = splitter.pieces.len * sizeof(*pieces);

		pieces = memcpy(pool_zalloc(pool, size), splitter.pieces.items, size);
	}
	vec_free(&splitter.pieces);
	buf_free(&splitter.literal);
	return pieces;
}
