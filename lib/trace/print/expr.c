/* Builds expressions: C's conversions, and constant folding. */
#include "lib/trace/print/expr.h"

#define COST_LIMIT 400

static const struct expr unknown;

void expr_node(struct pool *pool, struct expr *a, const struct expr *b, const struct expr *c,
	       struct expr node)
{
	node.cost = 1 + a->cost + (b ? b->cost : 0) + (c ? c->cost : 0);
	if (!a->kind || (b && !b->kind) || (c && !c->kind) || node.cost > COST_LIMIT) {
		*a = unknown;
		return;
	}
	node.a = pool_expr(pool, a);
	node.b = pool_expr(pool, b);
	node.c = pool_expr(pool, c);
	*a = node;
}

static struct c_type promoted(struct c_type type)
{
	return type.size < 4 ? C_INT : (struct c_type){ type.size, .is_signed = type.is_signed };
}

static struct c_type common_type(struct c_type a, struct c_type b)
{
	a = promoted(a);
	b = promoted(b);
	if (a.size != b.size)
		return a.size > b.size ? a : b;
	return a.is_signed ? b : a;
}

void expr_cast(struct pool *pool, struct expr *a, struct c_type type)
{
	struct expr zero;

	if (a->kind == KIND_BYTES || a->kind == KIND_TEXT) {
		if (type.is_pointer)
			a->type = type;
		else
			*a = unknown;
	} else if (!type.size) {
		/* An unknown typedef on a flag or an enumerator is there to be checked, not to cut.
		 */
		if (a->op != OP_CONSTANT || a->value > INT32_MAX)
			*a = unknown;
	} else if (type.is_bool) {
		expr_constant(&zero, 0, C_INT);
		expr_binary(pool, OP_NOT_EQUAL, a, &zero);
	} else if (a->op == OP_CONSTANT) {
		a->value = c_convert(a->value, type);
		a->type = type;
	} else {
		expr_node(pool, a, nullptr, nullptr,
			  (struct expr){ KIND_NUMBER, OP_CAST, .type = type });
	}
}

/* Adds a number of items to a pointer, or subtracts it. */
static void move_pointer(struct pool *pool, enum expr_op op, struct expr *a, struct expr count)
{
	struct expr item_size;
	bool in_record = a->kind == KIND_BYTES;

	if (!a->type.target_size || count.kind != KIND_NUMBER || count.type.is_pointer ||
	    a->kind == KIND_TEXT || (in_record && op != OP_ADD)) {
		*a = unknown;
		return;
	}
	expr_constant(&item_size, a->type.target_size, C_UNSIGNED(8));
	expr_binary(pool, OP_MULTIPLY, &count, &item_size);
	expr_node(pool, a, &count, nullptr,
		  (struct expr){ a->kind, in_record ? OP_ADVANCE : op, a->type,
				 .operand_type = a->type });
}

void expr_binary(struct pool *pool, enum expr_op op, struct expr *a, const struct expr *b)
{
	bool moves = op == OP_ADD || op == OP_SUBTRACT;

	if (moves && a->type.is_pointer) {
		move_pointer(pool, op, a, *b);
		return;
	}
	if (a->kind != KIND_NUMBER || b->kind != KIND_NUMBER || (moves && b->type.is_pointer)) {
		*a = unknown;
		return;
	}

	bool shifts = op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT;
	struct c_type operands = shifts ? promoted(a->type) : common_type(a->type, b->type);
	struct c_type result = op >= OP_LESS ? C_INT : operands;

	if (a->op == OP_CONSTANT && b->op == OP_CONSTANT) {
		struct evaluation folding = {};

		a->value = expr_operate(&folding, op, operands, a->value, b->value);
		a->type = result;
		if (folding.failed)
			*a = unknown;
		return;
	}
	expr_node(pool, a, b, nullptr,
		  (struct expr){ KIND_NUMBER, op, result, .operand_type = operands });
}

void expr_choice(struct pool *pool, struct expr *a, struct expr *b, struct expr *c)
{
	struct expr node = { b->kind == c->kind ? b->kind : KIND_TEXT, OP_CHOICE, .type = b->type };

	if (node.kind == KIND_NUMBER) {
		if (!b->type.is_pointer)
			node.type = c->type.is_pointer ? c->type : common_type(b->type, c->type);
		expr_cast(pool, b, node.type);
		expr_cast(pool, c, node.type);
	}
	if (a->op == OP_CONSTANT)
		*a = a->value ? *b : *c;
	else if (a->kind == KIND_BYTES) /* a pointer into the record is never NULL */
		*a = *b;
	else if (a->kind == KIND_NUMBER)
		expr_node(pool, a, b, c, node);
	else
		*a = unknown;
}

void expr_index(struct pool *pool, struct expr *a, const struct expr *index)
{
	const struct field *field = a->field;
	struct c_type item = { a->type.target_size, .is_signed = a->type.target_is_signed };

	if (a->kind != KIND_BYTES || index->kind != KIND_NUMBER || !item.size)
		*a = unknown;
	else if (a->op == OP_FIELD && field->place == FIELD_FIXED && index->op == OP_CONSTANT &&
		 index->value < field->size / item.size)
		*a = (struct expr){ KIND_NUMBER, OP_LOAD, item, .field = field,
				    .value = field->offset + index->value * item.size };
	else
		expr_node(pool, a, index, nullptr,
			  (struct expr){ KIND_NUMBER, OP_ELEMENT, .type = item });
}

void expr_address(struct pool *pool, struct expr *a)
{
	struct expr index;

	if (a->op == OP_ELEMENT) {
		index = *a->b;
		*a = *a->a;
	} else if (a->op == OP_LOAD) {
		expr_constant(&index, (a->value - a->field->offset) / a->field->element_size,
			      C_INT);
		*a = expr_field_bytes(a->field);
	} else {
		if (a->op != OP_FIELD)
			*a = unknown;
		return;
	}
	move_pointer(pool, OP_ADD, a, index);
}

struct expr expr_field_bytes(const struct field *field)
{
	struct c_type type = {
		.is_pointer = true,
		.target_size = field->element_size,
		.target_is_signed = field->is_signed,
	};

	return (struct expr){ KIND_BYTES, OP_FIELD, type, .field = field };
}

struct expr expr_field(const struct field *field)
{
	if (field->kind != FIELD_NUMBER)
		return expr_field_bytes(field);

	struct c_type type = { field->size, field->is_signed, .is_pointer = field->is_pointer };

	if (field->is_pointer && !strstr(field->c_type, "* *"))
		type.target_size =
			strstr(field->c_type, "void *") || strstr(field->c_type, "char *");
	return (struct expr){ KIND_NUMBER, OP_LOAD, type, .value = field->offset, .field = field };
}
