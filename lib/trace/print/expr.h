/* The C expressions of a print format: typed as the traced kernel's compiler typed them. */
#pragma once

#include "lib/trace/event.h"

struct c_type {
	uint8_t size; /* 0 if unknown */
	bool is_signed;
	bool is_bool;
	bool is_pointer;
	uint8_t target_size; /* of what a pointer points to; 0 if unknown */
	bool target_is_signed;
};

#define C_INT ((struct c_type){ .size = 4, .is_signed = true })
#define C_UNSIGNED(bytes) ((struct c_type){ .size = (bytes) })

enum expr_kind : uint8_t {
	KIND_UNKNOWN, /* only a running kernel has the value */
	KIND_NUMBER,
	KIND_BYTES, /* a pointer into the record */
	KIND_TEXT,
};

enum expr_op : uint8_t {
	OP_NONE,
	OP_CHOICE, /* a ? b : c, of any kind */

	OP_CONSTANT,
	OP_LOAD,    /* from the offset in value, which lies in field */
	OP_ELEMENT, /* a[b] */
	OP_LENGTH,  /* of field */
	OP_CAST,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
	OP_ADD,
	OP_SUBTRACT,
	OP_AND,
	OP_XOR,
	OP_OR,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_LESS,
	OP_LESS_EQUAL,
	OP_GREATER,
	OP_GREATER_EQUAL,
	OP_EQUAL,
	OP_NOT_EQUAL,
	OP_BOTH,
	OP_EITHER,

	OP_FIELD,
	OP_ADVANCE, /* b bytes into a */

	OP_LITERAL,
	OP_FLAGS,    /* the names in table of the bits of a, with text between them */
	OP_SYMBOLIC, /* the name in table of a */
	OP_HEX,	     /* b bytes of a */
	OP_HEX_STRING,
	OP_ARRAY,   /* b items of a, each of value bytes */
	OP_BITMASK, /* all of a */
};

struct name_table {
	size_t len;
	struct value_name {
		uint64_t value;
		const char *name;
	} items[];
};

/* All zeroes is unknown. A number is always held sign- or zero-extended from its type. */
struct expr {
	enum expr_kind kind;
	enum expr_op op;
	struct c_type type;
	struct c_type operand_type; /* in which an operator works */
	uint32_t cost; /* nodes that an evaluation may visit, which bounds time and recursion */
	uint64_t value;
	const struct field *field;
	const struct expr *a, *b, *c;
	const char *text; /* safe for a terminal */
	const struct name_table *table;
};

/* Owns everything that a compiled format points to. */
struct pool {
	VEC(void *) blocks;
	struct buf scratch;
	size_t cost; /* bytes allocated, and bytes of the format that were read again */
};

/* Parsing gives up here. The largest formats of a kernel cost a twentieth of it. */
#define POOL_COST_LIMIT (4 << 20)

void *pool_zalloc(struct pool *pool, size_t size);
/* For text of a format: as escape_terminal, but newlines and tabs stay. */
void escape_keeping_layout(struct buf *out, struct bytes text);
/* A copy, escaped in that way. The 32 bytes after its end may be read. */
const char *pool_text(struct pool *pool, struct bytes text);
const struct expr *pool_expr(struct pool *pool, const struct expr *expr);
void pool_free(struct pool *pool);

static inline uint64_t c_convert(uint64_t value, struct c_type type)
{
	return type.is_signed ? (uint64_t)sign_extend(value, type.size)
			      : value & size_mask(type.size);
}

static inline void expr_constant(struct expr *expr, uint64_t value, struct c_type type)
{
	*expr = (struct expr){ KIND_NUMBER, OP_CONSTANT, type, .value = c_convert(value, type) };
}

/* Each replaces its first operand with the result. Constants fold, and what is unknown spreads. */
void expr_node(struct pool *pool, struct expr *a, const struct expr *b, const struct expr *c,
	       struct expr node);
void expr_cast(struct pool *pool, struct expr *a, struct c_type type);
void expr_binary(struct pool *pool, enum expr_op op, struct expr *a, const struct expr *b);
void expr_choice(struct pool *pool, struct expr *a, struct expr *b, struct expr *c);
void expr_index(struct pool *pool, struct expr *a, const struct expr *index);
void expr_address(struct pool *pool, struct expr *a);

/* A field's value, or a pointer to it if it is not a number. */
struct expr expr_field(const struct field *field);
struct expr expr_field_bytes(const struct field *field);

struct evaluation {
	const struct event *event;
	bool failed; /* a value is not in the record or the trace, or is undefined */
};

/* Applies an operator to operands whose common type is given. */
uint64_t expr_operate(struct evaluation *run, enum expr_op op, struct c_type type, uint64_t a,
		      uint64_t b);
uint64_t expr_number(struct evaluation *run, const struct expr *expr);
struct bytes expr_bytes(struct evaluation *run, const struct expr *expr);
/* Follows conditions to the operand that they select. */
const struct expr *expr_chosen(struct evaluation *run, const struct expr *expr);
