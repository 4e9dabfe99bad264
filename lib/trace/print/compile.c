/* Puts a type's program together, and learns from its format what its fields hold. */
#include "lib/trace/frames.h"
#include "lib/trace/print/program.h"

/* Marks the fields whose value reaches the conversion unchanged. */
static void mark_sources(struct event_type *type, const struct expr *value, bool is_symbol)
{
	if (value->op == OP_CHOICE) {
		mark_sources(type, value->b, is_symbol);
		mark_sources(type, value->c, is_symbol);
	} else if (value->op == OP_CAST) {
		mark_sources(type, value->a, is_symbol);
	} else if (value->op == OP_LOAD || value->op == OP_ELEMENT) {
		const struct field *source = value->op == OP_LOAD ? value->field : value->a->field;
		struct field *field = source ? &type->fields[source - type->fields] : nullptr;

		if (field && is_symbol)
			field->is_symbol = true;
		else if (field)
			field->is_kernel_string = true;
	}
}

static void mark_by_name(const struct event_type *type, struct field *field)
{
	const char *name = field->name;

	if (!strcmp(name, "__probe_ip") || !strcmp(name, "__probe_func") ||
	    !strcmp(name, "__probe_ret_ip"))
		field->is_symbol = !event_type_is_user_probe(type);
	if (event_type_is_stack(type))
		field->is_symbol = type->role == ROLE_KERNEL_STACK && !strcmp(name, "caller");
	if (strcmp(type->system, "ftrace") != 0 || field->kind != FIELD_NUMBER)
		return;
	field->is_symbol |=
		!strcmp(name, "ip") || !strcmp(name, "parent_ip") || !strcmp(name, "func");
	field->is_kernel_string |= (type->role == ROLE_BPRINT && !strcmp(name, "fmt")) ||
				   (type->role == ROLE_BPUTS && !strcmp(name, "str"));
}

static void mark_fields(struct event_type *type, const struct piece *pieces)
{
	for (; pieces && pieces->kind != PIECE_END; pieces++)
		if (pieces->kind == PIECE_SYMBOL || pieces->kind == PIECE_TEXT)
			mark_sources(type, pieces->value, pieces->kind == PIECE_SYMBOL);
	for (unsigned i = type->common_count; i < type->field_count; i++)
		mark_by_name(type, &type->fields[i]);
}

static void adapt_probe_place(const struct event_type *type, struct piece *piece,
			      enum symbol_style style)
{
	piece->kind = event_type_is_user_probe(type) ? PIECE_USER_CODE : PIECE_SYMBOL;
	piece->symbol_style = style;
}

/* The kernel prints a probe with code of its own, which differs a little from the format. */
static void adapt_probe(struct pool *pool, const struct event_type *type, struct piece *pieces)
{
	bool is_return = event_type_field(type, "__probe_ret_ip");

	if ((!is_return && !event_type_field(type, "__probe_ip")) ||
	    pieces[0].kind != PIECE_NUMBER || (is_return && pieces[1].kind != PIECE_NUMBER))
		return;
	adapt_probe_place(type, &pieces[0], SYMBOL_OFFSET);
	if (is_return) {
		const struct expr *function = pieces[0].value;

		pieces[0].value = pieces[1].value;
		pieces[1].value = function;
		adapt_probe_place(type, &pieces[1], SYMBOL_BARE);
	}
	for (struct piece *piece = pieces; piece->kind != PIECE_END; piece++) {
		struct bytes before = bytes_of(piece->literal);

		if (piece->kind != PIECE_TEXT || piece->value->kind != KIND_BYTES || !before.len ||
		    before.data[--before.len] != '"' || *piece[1].literal != '"')
			continue;
		piece->kind = PIECE_PROBE_STRING;
		piece->literal = pool_text(pool, before);
		piece[1].literal = pool_text(pool, bytes_of(piece[1].literal + 1));
	}
}

static bool all_known(const struct piece *pieces)
{
	for (; pieces->kind != PIECE_END; pieces++)
		if (pieces->kind == PIECE_UNKNOWN)
			return false;
	return true;
}

struct print_program *print_compile(struct event_type *type)
{
	struct print_program *program = mem_new(struct print_program);
	struct pool *pool = &program->pool;
	struct piece *pieces =
		trace_spend(type->trace, 0) ? pieces_from_format(pool, type) : nullptr;

	program->symbol_tag = cache_tags_new(SYMBOL_STYLES);
	mark_fields(type, pieces);
	special_prepare(program, type);
	program->fields = script_compile(pool, pieces_from_fields(pool, type, pieces));
	if (!program->is_special && pieces && all_known(pieces)) {
		adapt_probe(pool, type, pieces);
		program->text = script_compile(pool, pieces);
	}
	buf_free(&pool->scratch);
	trace_spend(type->trace, pool->cost);
	return program;
}

void print_program_free(struct print_program *program)
{
	if (program)
		pool_free(&program->pool);
	free(program);
}
