/* The macros that kernels leave unexpanded in print formats. Any other call is unknown. */
#include "lib/base/units.h"
#include "lib/trace/print/parse.h"

#define TABLE_LIMIT 2048

/* Takes ", { VALUE, NAME }" until the end. The kernel stops reading at a NULL name. */
static const struct name_table *parse_table(struct parser *parser, struct c_type type)
{
	VEC(struct value_name) entries = {};
	bool ended = false;

	while (parser_accept(parser, ',') && parser_accept(parser, '{')) {
		struct expr value = {}, name = { .op = OP_CONSTANT };

		if (*parser->at != '}')
			parse_expression(parser, &value);
		if (parser_accept(parser, ',') && *parser->at != '}')
			parse_expression(parser, &name);
		parser_accept(parser, ',');
		parser_expect(parser, '}');
		ended |= name.op == OP_CONSTANT;
		if (ended)
			continue;
		/* An entry whose value only the kernel knows is left out. */
		if (value.op == OP_CONSTANT && name.op == OP_LITERAL && entries.len < TABLE_LIMIT)
			vec_push(&entries,
				 (struct value_name){ c_convert(value.value, type), name.text });
	}

	size_t size = entries.len * sizeof(*entries.items);
	struct name_table *table = pool_zalloc(parser->pool, sizeof(*table) + size);

	table->len = entries.len;
	if (size)
		memcpy(table->items, entries.items, size);
	vec_free(&entries);
	return table;
}

static void parse_names(struct parser *parser, enum expr_op op, unsigned size, struct expr *out)
{
	struct expr separator = { .text = "" };

	parse_expression(parser, out);
	if (op == OP_FLAGS)
		parse_argument(parser, &separator);

	const struct name_table *table = parse_table(parser, C_UNSIGNED(size));

	expr_cast(parser->pool, out, C_UNSIGNED(size));
	expr_node(parser->pool, out, nullptr, nullptr,
		  (struct expr){ KIND_TEXT, op, .text = separator.text, .table = table });
	if (!separator.text)
		*out = (struct expr){};
}

static void parse_field_bytes(struct parser *parser, struct expr *out)
{
	const struct field *field = parse_field_name(parser);

	*out = (struct expr){};
	if (field && *parser->at != '[') {
		*out = expr_field_bytes(field);
		out->type.target_size = 1;
	}
}

static struct expr length_of(const struct expr *bytes)
{
	if (bytes->op != OP_FIELD)
		return (struct expr){};
	return (struct expr){ KIND_NUMBER, OP_LENGTH, C_UNSIGNED(4), .field = bytes->field };
}

static void make_dump(struct parser *parser, enum expr_op op, struct expr *out, struct expr *count,
		      const struct expr *item_size)
{
	uint64_t size = item_size->op == OP_CONSTANT ? item_size->value : 0;

	if (out->kind != KIND_BYTES || (size != 1 && size != 2 && size != 4 && size != 8))
		*out = (struct expr){};
	expr_cast(parser->pool, count, C_INT);
	expr_node(parser->pool, out, count, nullptr, (struct expr){ KIND_TEXT, op, .value = size });
}

static void parse_dump(struct parser *parser, enum expr_op op, struct expr *out)
{
	struct expr count, item_size;

	parse_expression(parser, out);
	parse_argument(parser, &count);
	expr_constant(&item_size, 1, C_INT);
	if (op == OP_ARRAY)
		parse_argument(parser, &item_size);
	make_dump(parser, op, out, &count, &item_size);
}

static void parse_dynamic_dump(struct parser *parser, struct expr *out)
{
	struct expr count, item_size;

	parse_field_bytes(parser, out);
	parse_argument(parser, &item_size);
	count = length_of(out);
	expr_binary(parser->pool, OP_DIVIDE, &count, &item_size);
	make_dump(parser, OP_ARRAY, out, &count, &item_size);
}

static void parse_seconds(struct parser *parser, enum expr_op op, struct expr *out)
{
	struct expr second;

	parse_expression(parser, out);
	expr_constant(&second, NS_PER_S, C_UNSIGNED(8));
	expr_binary(parser->pool, op, out, &second);
	if (op == OP_REMAINDER)
		expr_cast(parser->pool, out, C_UNSIGNED(4));
}

/* __get_WHAT and __get_rel_WHAT: the field itself says where its data lies. */
static void parse_getter(struct parser *parser, struct bytes what, struct expr *out)
{
	take_prefix(&what, "rel_");
	parse_field_bytes(parser, out);
	if (word_is(what, "dynamic_array_len"))
		*out = length_of(out);
	else if (word_is(what, "bitmask") || word_is(what, "cpumask"))
		expr_node(parser->pool, out, nullptr, nullptr,
			  (struct expr){ KIND_TEXT, .op = OP_BITMASK });
	else if (!word_is(what, "str") && !word_is(what, "dynamic_array") &&
		 !word_is(what, "sockaddr"))
		*out = (struct expr){};
}

static void parse_printer(struct parser *parser, struct bytes what, struct expr *out)
{
	if (take_prefix(&what, "flags"))
		parse_names(parser, OP_FLAGS, what.len ? 8 : parser->long_size, out);
	else if (take_prefix(&what, "symbolic"))
		parse_names(parser, OP_SYMBOLIC, what.len ? 8 : parser->long_size, out);
	else if (word_is(what, "hex"))
		parse_dump(parser, OP_HEX, out);
	else if (word_is(what, "hex_str"))
		parse_dump(parser, OP_HEX_STRING, out);
	else if (word_is(what, "array"))
		parse_dump(parser, OP_ARRAY, out);
	else if (word_is(what, "dynamic_array"))
		parse_dynamic_dump(parser, out);
	else if (word_is(what, "ns_to_secs"))
		parse_seconds(parser, OP_DIVIDE, out);
	else if (word_is(what, "ns_without_secs"))
		parse_seconds(parser, OP_REMAINDER, out);
}

void parse_call(struct parser *parser, struct bytes name, struct expr *out)
{
	*out = (struct expr){};
	if (take_prefix(&name, "__get_"))
		parse_getter(parser, name, out);
	else if (take_prefix(&name, "__print_"))
		parse_printer(parser, name, out);
	else if (word_is(name, "__builtin_expect"))
		parse_expression(parser, out);
	else if (word_is(name, "__builtin_constant_p"))
		expr_constant(out, 0, C_INT); /* both branches of its test give the same value */
	if (out->kind && *parser->at != ')' && !take_prefix(&name, "__builtin_"))
		*out = (struct expr){};
	parser_skip_group(parser);
}
