/* The grammar of C's expressions. */
#include "lib/trace/print/parse.h"

#define DEPTH_LIMIT 128
#define OPERAND_COST 16

struct binary_operator {
	enum expr_op op;
	uint8_t precedence; /* 0: there is none */
	uint8_t len;
};

static void parse_unary(struct parser *parser, struct expr *out);

static bool accept_arrow(struct parser *parser)
{
	if (parser->at[0] != '-' || parser->at[1] != '>')
		return false;
	parser_advance(parser, 2);
	return true;
}

/* Takes REC, bracketed or not, with its arrow. */
static bool accept_record(struct parser *parser)
{
	const char *start = parser->at;
	bool bracketed = parser_accept(parser, '(');

	if (*parser->at == 'R' && word_is(parser_word(parser), "REC") &&
	    (!bracketed || parser_accept(parser, ')')) && accept_arrow(parser))
		return true;
	parser->at = start;
	return false;
}

/* Takes "TYPE NAME = VALUE;". */
static bool parse_declaration(struct parser *parser)
{
	struct c_type type;
	struct local local;

	if (!parse_type(parser, &type))
		return false;
	local.name = parser_word(parser);
	parser_expect(parser, '=');
	parse_expression(parser, &local.value);
	parser_expect(parser, ';');
	expr_cast(parser->pool, &local.value, type);
	if (parser->local_count < LOCAL_LIMIT)
		parser->locals[parser->local_count++] = local;
	else
		parser_reject(parser);
	return true;
}

/* After "({". Anything but declarations and then one expression is unknown. */
static void parse_statements(struct parser *parser, struct expr *out)
{
	const char *start = parser->at;
	unsigned outer_count = parser->local_count;

	while (parse_declaration(parser))
		continue;
	parse_expression(parser, out);
	parser_expect(parser, ';');
	parser_expect(parser, '}');
	parser->local_count = outer_count;
	if (parser->bad) {
		parser->bad = false;
		parser->at = start;
		parser_skip_group(parser);
		*out = (struct expr){};
	}
}

static void parse_sizeof(struct parser *parser, struct expr *out)
{
	struct c_type type;
	unsigned size;

	if (parse_type(parser, &type)) {
		size = type.size;
	} else {
		parse_expression(parser, out);
		size = out->op == OP_FIELD && out->field->place == FIELD_FIXED ? out->field->size
		       : out->kind == KIND_NUMBER			       ? out->type.size
									       : 0;
	}
	parser_skip_group(parser);
	*out = (struct expr){};
	if (size)
		expr_constant(out, size, C_UNSIGNED(parser->long_size));
}

static void parse_name(struct parser *parser, struct expr *out)
{
	struct bytes name = parser_word(parser);

	if (!name.len) {
		parser_reject(parser);
		*out = (struct expr){};
	} else if (!parser_accept(parser, '(')) {
		constant_named(name, out);
		for (unsigned i = 0; i < parser->local_count; i++) {
			const struct local *local = &parser->locals[i];

			if (local->name.len == name.len &&
			    !memcmp(local->name.data, name.data, name.len))
				*out = local->value;
		}
	} else if (word_is(name, "sizeof")) {
		parse_sizeof(parser, out);
	} else {
		parse_call(parser, name, out);
	}
}

/* After "(": a cast with its operand, or a group. */
static void parse_bracketed(struct parser *parser, struct expr *out)
{
	struct c_type type;

	if (is_word_char(*parser->at) && !is_digit(*parser->at) && parse_type(parser, &type)) {
		parser_expect(parser, ')');
		parse_unary(parser, out);
		expr_cast(parser->pool, out, type);
		return;
	}
	if (parser_accept(parser, '{'))
		parse_statements(parser, out);
	else
		parse_expression(parser, out);
	parser_expect(parser, ')');
	/* An operand right after a group shows that it was a cast to a type not known here. */
	if (!out->kind && (*parser->at == '(' || is_word_char(*parser->at))) {
		parse_unary(parser, out);
		expr_cast(parser->pool, out, (struct c_type){});
	}
}

static void parse_primary(struct parser *parser, struct expr *out)
{
	char c = *parser->at;

	if (is_digit(c)) {
		parse_number(parser, out);
	} else if ((c == 'R' || (c == '(' && parser->at[1] == 'R')) && accept_record(parser)) {
		const struct field *field = parse_field_name(parser);

		*out = field ? expr_field(field) : (struct expr){};
	} else if (parser_accept(parser, '(')) {
		parse_bracketed(parser, out);
	} else if (c == '"') {
		parse_string(parser, out);
	} else if (c == '\'') {
		parse_character(parser, out);
	} else {
		parse_name(parser, out);
	}
}

static void parse_postfix(struct parser *parser, struct expr *out)
{
	struct expr index;

	parse_primary(parser, out);
	for (;;) {
		if (parser_accept(parser, '[')) {
			parse_expression(parser, &index);
			parser_expect(parser, ']');
			expr_index(parser->pool, out, &index);
		} else if (parser_accept(parser, '.') || accept_arrow(parser)) {
			parser_word(parser);
			*out = (struct expr){};
		} else {
			return;
		}
	}
}

static void apply_prefix(struct pool *pool, char prefix, struct expr *out)
{
	struct expr other;

	expr_constant(&other, prefix == '-' || prefix == '~' ? -1 : 0, C_INT);
	if (prefix == '&')
		expr_address(pool, out);
	else if (prefix == '*')
		expr_index(pool, out, &other);
	else if (prefix == '!')
		expr_binary(pool, OP_EQUAL, out, &other);
	else
		expr_binary(pool, prefix == '-' ? OP_MULTIPLY : OP_XOR, out, &other);
}

static void parse_unary(struct parser *parser, struct expr *out)
{
	char c = *parser->at;

	if (++parser->depth > DEPTH_LIMIT ||
	    (parser->pool->cost += OPERAND_COST) > POOL_COST_LIMIT) {
		parser_reject(parser);
		*out = (struct expr){};
	} else if (c == '-' || c == '+' || c == '~' || c == '!' || c == '&' || c == '*') {
		parser_advance(parser, 1);
		parse_unary(parser, out);
		apply_prefix(parser->pool, c, out);
	} else {
		parse_postfix(parser, out);
	}
	parser->depth--;
}

static inline struct binary_operator next_operator(const char *at)
{
	static const struct binary_operator alone[128] = {
		['*'] = { OP_MULTIPLY, 10, 1 },	 ['/'] = { OP_DIVIDE, 10, 1 },
		['%'] = { OP_REMAINDER, 10, 1 }, ['+'] = { OP_ADD, 9, 1 },
		['-'] = { OP_SUBTRACT, 9, 1 },	 ['<'] = { OP_LESS, 7, 1 },
		['>'] = { OP_GREATER, 7, 1 },	 ['&'] = { OP_AND, 5, 1 },
		['^'] = { OP_XOR, 4, 1 },	 ['|'] = { OP_OR, 3, 1 },
	};
	static const struct binary_operator doubled[128] = {
		['<'] = { OP_SHIFT_LEFT, 8, 2 },
		['>'] = { OP_SHIFT_RIGHT, 8, 2 },
		['&'] = { OP_BOTH, 2, 2 },
		['|'] = { OP_EITHER, 1, 2 },
	};
	static const struct binary_operator before_equals[128] = {
		['<'] = { OP_LESS_EQUAL, 7, 2 },
		['>'] = { OP_GREATER_EQUAL, 7, 2 },
		['='] = { OP_EQUAL, 6, 2 },
		['!'] = { OP_NOT_EQUAL, 6, 2 },
	};
	uint8_t c = *at;

	if (!c || c >= 128)
		return alone[0];
	if (at[1] == '=')
		return before_equals[c];
	return at[1] == *at && doubled[c].len ? doubled[c] : alone[c];
}

/* Applies to the operand in out every operator that binds tighter than floor. */
static void parse_operators(struct parser *parser, struct expr *out, unsigned floor)
{
	struct binary_operator next;
	struct expr right;

	while ((next = next_operator(parser->at)).precedence > floor) {
		parser_advance(parser, next.len);
		parse_unary(parser, &right);
		parse_operators(parser, &right, next.precedence);
		expr_binary(parser->pool, next.op, out, &right);
	}
}

static void parse_branches(struct parser *parser, struct expr *out)
{
	struct expr yes = *out, no;

	parser->depth++;
	if (*parser->at != ':') /* GNU's "a ?: b" */
		parse_expression(parser, &yes);
	parser_expect(parser, ':');
	if (parser->depth > DEPTH_LIMIT)
		parser_reject(parser);
	parse_expression(parser, &no);
	parser->depth--;
	expr_choice(parser->pool, out, &yes, &no);
}

void parse_expression(struct parser *parser, struct expr *out)
{
	parse_unary(parser, out);
	if (*parser->at == ')')
		return;
	parse_operators(parser, out, 0);
	if (parser_accept(parser, '?'))
		parse_branches(parser, out);
}

void parse_argument(struct parser *parser, struct expr *out)
{
	parser_expect(parser, ',');
	parse_expression(parser, out);
}
