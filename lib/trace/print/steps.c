/* Chooses the quickest step that prints each piece. */
#include <stdatomic.h>

#include "lib/trace/print/program.h"

uint32_t cache_tags_new(unsigned count)
{
	static atomic_uint next = 1;

	return atomic_fetch_add(&next, count);
}

static bool cast_slice(struct slice *slice, struct c_type type)
{
	uint64_t mask = size_mask(type.size);
	unsigned spare = 64 - 8 * type.size;

	if (!type.is_signed) {
		slice->mask &= mask;
		return true;
	}
	if (!spare || slice->mask <= mask / 2 ||
	    (slice->mask == UINT64_MAX && slice->down >= spare))
		return true;
	if (slice->up != slice->down || slice->up > spare || (slice->mask & mask) != mask)
		return false;
	slice->up = slice->down = spare;
	slice->mask = UINT64_MAX;
	return true;
}

/* Whether the expression is a field with no more than casts, masks and right shifts on it. */
static bool find_slice(const struct expr *expr, struct slice *slice)
{
	if (expr->op == OP_LOAD) {
		unsigned spare = 64 - 8 * expr->type.size;

		*slice = (struct slice){ UINT64_MAX, expr->value, spare, spare };
		return expr->field->swap == HOST_IS_BIG_ENDIAN && cast_slice(slice, expr->type);
	}
	if (expr->op == OP_CAST)
		return find_slice(expr->a, slice) && cast_slice(slice, expr->type);
	if ((expr->op != OP_AND && expr->op != OP_SHIFT_RIGHT) || expr->b->op != OP_CONSTANT ||
	    !find_slice(expr->a, slice) || !cast_slice(slice, expr->type))
		return false;

	uint64_t operand = expr->b->value;

	if (expr->op == OP_AND) {
		slice->mask &= c_convert(operand, expr->type);
		return true;
	}
	if (operand >= 64U - slice->down || operand >= 8ULL * expr->type.size ||
	    expr->type.is_signed)
		return false;
	slice->down += operand;
	slice->mask >>= operand;
	return true;
}

/* Whether all that the expression reads is one number, which is or becomes *load. */
static bool reads_only(const struct expr *expr, const struct expr **load)
{
	if (!expr)
		return true;
	if (expr->op != OP_LOAD)
		return !expr->field && reads_only(expr->a, load) && reads_only(expr->b, load) &&
		       reads_only(expr->c, load);
	if (!*load)
		*load = expr;
	return (*load)->value == expr->value && (*load)->type.size == expr->type.size;
}

static bool is_cacheable(const struct piece *piece, const struct expr **load)
{
	return (piece->kind == PIECE_TEXT || piece->kind == PIECE_CHARACTER) && !piece->width &&
	       !piece->precision && reads_only(piece->value, load) && *load;
}

static enum step_op number_op(const struct piece *piece, struct step *step)
{
	struct spec spec = piece->spec;

	if (piece->kind == PIECE_ADDRESS && spec.width == SPEC_ABSENT) {
		spec.letter = 'x';
		spec.zeroes = true;
		spec.width = 2 * spec.type.size;
	}
	if (spec.left || spec.plus || spec.space || spec.precision != SPEC_ABSENT ||
	    spec.width > 16 || (spec.width > 1 && !spec.zeroes))
		return STEP_GENERAL;
	step->digits = MAX(spec.width - (spec.letter == 'x' && spec.alternate ? 2 : 0), 1);
	if (spec.letter == 'x')
		return STEP_HEX;
	if ((spec.letter != 'd' && spec.letter != 'u') || step->digits > 8)
		return STEP_GENERAL;
	if (step->digits > 1)
		return STEP_ZERO_PADDED;
	return spec.letter == 'd' ? STEP_SIGNED : STEP_UNSIGNED;
}

static void choose_op(struct step *step, const struct piece *piece)
{
	bool unpadded = piece->spec.width == SPEC_ABSENT && piece->spec.precision == SPEC_ABSENT;
	const struct expr *number = nullptr;

	step->op = piece->kind == PIECE_END ? STEP_END : STEP_GENERAL;
	if (piece->kind == PIECE_END || piece->width || piece->precision)
		return;
	if (piece->kind == PIECE_TEXT && piece->value->op == OP_FIELD && unpadded) {

		step->string = piece->value->field;
		step->op = step->string->place == FIELD_FIXED ? STEP_FIXED_STRING : STEP_STRING;
		step->slice.offset = step->string->offset;
		return;
	}
	if (is_cacheable(piece, &number)) {
		step->op = STEP_CACHED;
		step->cache_tag = cache_tags_new(1);
		while (is_cacheable(piece + step->piece_count, &number))
			step->piece_count++;
	} else if (piece->kind == PIECE_NUMBER || piece->kind == PIECE_ADDRESS) {
		step->op = number_op(piece, step);
		number = piece->value;
	} else if (piece->kind == PIECE_SYMBOL && unpadded) {
		step->op = STEP_SYMBOL;
		number = piece->value;
	}
	if (step->op != STEP_GENERAL && !find_slice(number, &step->slice))
		step->number = number;
}

/* %#x always starts with 0x in the kernel, even for zero. */
static const char *with_0x(struct pool *pool, const char *literal)
{
	char *longer = mem_printf("%s0x", literal);
	const char *kept = pool_text(pool, bytes_of(longer));

	free(longer);
	return kept;
}

struct script script_compile(struct pool *pool, const struct piece *pieces)
{
	size_t count = 1, room = 0;

	while (pieces[count - 1].kind != PIECE_END)
		count++;

	struct step *steps = pool_zalloc(pool, count * sizeof(*steps)), *step = steps;

	for (const struct piece *piece = pieces; piece < pieces + count; step++) {
		*step = (struct step){ .piece = piece,
				       .piece_count = 1,
				       .literal = piece->literal };
		choose_op(step, piece);
		if (step->op == STEP_HEX && piece->spec.alternate)
			step->literal = with_0x(pool, piece->literal);
		step->literal_len = strlen(step->literal);
		room += step->literal_len + STEP_ROOM;
		piece += step->piece_count;
	}
	return (struct script){ steps, room };
}
