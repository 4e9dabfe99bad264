/* The "name=value" form of an event, in the notations that trace-cmd report -R chooses. */
#include "lib/trace/print/program.h"

static bool prints_just(const struct piece *piece, const struct field *field)
{
	const struct expr *value = piece->value;

	if (piece->kind == PIECE_UNKNOWN || piece->width || piece->precision)
		return false;
	while (value->op == OP_CAST)
		value = value->a;
	if (value->field != field)
		return false;
	if (field->kind != FIELD_NUMBER)
		return value->op == OP_FIELD && piece->kind == PIECE_TEXT;
	return value->op == OP_LOAD;
}

/* Looks from *next on and then from the start, as a field may be printed twice. */
static const struct piece *find_conversion(const struct piece *format, const struct piece **next,
					   const struct field *field)
{
	for (int pass = 0; format && pass < 2; pass++) {
		for (const struct piece *at = pass ? format : *next; at->kind != PIECE_END; at++) {
			if (prints_just(at, field)) {
				*next = at + 1;
				return at;
			}
		}
	}
	return nullptr;
}

static struct piece plain_piece(struct pool *pool, const struct field *field)
{
	struct expr value = expr_field(field);
	struct piece piece = { .kind = PIECE_NUMBER, .spec = SPEC_PLAIN('u') };
	bool is_long = strstr(field->c_type, "long");

	if (field->kind != FIELD_NUMBER) {
		piece.kind = field->kind == FIELD_STRING ? PIECE_TEXT : PIECE_RAW_ARRAY;
	} else if (field->is_pointer || (is_long && (!field->is_signed || field->size == 4))) {
		piece.spec.letter = 'x';
		piece.spec.alternate = true;
		expr_cast(pool, &value, C_UNSIGNED(field->size));
	} else if (field->is_signed) {
		piece.spec.letter = 'd';
		piece.spec.width = field->size == 2 ? 2 : SPEC_ABSENT;
	}
	piece.value = pool_expr(pool, &value);
	return piece;
}

/* Returns what goes before the value. */
static const char *adopt_conversion(struct piece *piece, const struct piece *conversion)
{
	size_t len = strlen(conversion->literal);

	*piece = *conversion;
	if (piece->kind == PIECE_SYMBOL)
		piece->symbol_style =
			piece->symbol_style == SYMBOL_MODULE ? SYMBOL_BARE : SYMBOL_FIELD;
	if (piece->kind == PIECE_ADDRESS) {
		piece->kind = PIECE_NUMBER;
		piece->spec = SPEC_PLAIN('x');
		return "0x";
	}
	return len >= 2 && !strcmp(conversion->literal + len - 2, "0x") ? "0x" : "";
}

struct piece *pieces_from_fields(struct pool *pool, const struct event_type *type,
				 const struct piece *format)
{
	size_t count = type->field_count - type->common_count;
	struct piece *pieces = pool_zalloc(pool, (count + 1) * sizeof(*pieces));
	const struct piece *next = format;
	struct buf label = {};

	for (size_t i = 0; i < count; i++) {
		const struct field *field = &type->fields[type->common_count + i];
		const struct piece *conversion = find_conversion(format, &next, field);

		label.len = 0;
		buf_putc(&label, ' ');
		buf_puts(&label, field->name);
		buf_putc(&label, '=');
		if (conversion && field->kind == FIELD_NUMBER) {
			buf_puts(&label, adopt_conversion(&pieces[i], conversion));
		} else {
			pieces[i] = plain_piece(pool, field);
			if (conversion) /* bytes that the format takes for a string */
				pieces[i].kind = PIECE_TEXT;
		}
		pieces[i].literal = pool_text(pool, buf_bytes(&label));
	}
	pieces[count].literal = pool_text(pool, bytes_of(""));
	buf_free(&label);
	return pieces;
}
