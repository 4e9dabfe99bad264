/* A compiled print format, and the state of a thread that runs it. */
#pragma once

#include "lib/trace/print/print.h"
#include "lib/trace/print/spec.h"

/* Once an event's text is this long, the rest is left out. The kernel stops at 8 KB. */
#define TEXT_LIMIT 65536

enum symbol_style {
	SYMBOL_BARE,   /* name, as the tracers print one */
	SYMBOL_MODULE, /* name [module], for %ps */
	SYMBOL_OFFSET, /* name+0x10/0x50 [module], for %pS */
	SYMBOL_RETURN, /* the same for the call before a return address, for %pB */
	SYMBOL_FIELD,  /* name+0x10, as report -R shows %pS */
	SYMBOL_STYLES,
};

enum piece_kind {
	PIECE_END, /* only the literal */
	PIECE_NUMBER,
	PIECE_CHARACTER,
	PIECE_TEXT,
	PIECE_ADDRESS,
	PIECE_SYMBOL,
	PIECE_DATA,
	PIECE_PROBE_STRING,
	PIECE_USER_CODE,
	PIECE_RAW_ARRAY,
	PIECE_UNKNOWN,
};

/* A literal and the conversion after it. A list of pieces ends with PIECE_END. */
struct piece {
	const char *literal; /* from pool_text */
	enum piece_kind kind;
	enum symbol_style symbol_style;
	struct spec spec;
	const struct expr *value, *width, *precision;
};

/* Takes a number from a record with no branch: (eight bytes << up >> down) & mask. */
struct slice {
	uint64_t mask;
	uint16_t offset;
	uint8_t up;
	uint8_t down;
};

enum step_op : uint8_t {
	STEP_END,
	STEP_SIGNED,
	STEP_UNSIGNED,
	STEP_ZERO_PADDED,
	STEP_HEX,
	STEP_FIXED_STRING,
	STEP_STRING,
	STEP_SYMBOL,
	STEP_CACHED, /* pieces whose text depends on one number alone */
	STEP_GENERAL,
};

/* The most that a step writes after its literal without reserving more. */
#define STEP_ROOM 144

/* A quick way to print one piece or several. */
struct step {
	enum step_op op;
	uint8_t digits; /* at least so many */
	uint16_t piece_count;
	uint32_t literal_len;
	const char *literal;
	struct slice slice;
	const struct expr *number; /* evaluated when no slice can give the value */
	const struct field *string;
	const struct piece *piece;
	uint32_t cache_tag;
};

struct script {
	const struct step *steps;
	size_t room;
};

struct print_program {
	struct pool pool;
	struct script text; /* no steps if the format needs a running kernel */
	struct script fields;
	uint32_t symbol_tag; /* the first of SYMBOL_STYLES cache tags */
	/* Set if the type's role has a text of its own, which is made of these fields. */
	bool is_special;
	const struct field *ip, *detail, *arguments;
};

#define CACHE_BITS 12
#define CACHE_TEXT_SIZE 112

struct cache_entry {
	uint64_t key;
	uint32_t tag; /* whose key it is; 0 if the entry is empty */
	uint32_t len;
	char text[CACHE_TEXT_SIZE];
};

struct printer {
	struct evaluation run;
	struct buf scratch;
	struct cache_entry cache[1 << CACHE_BITS];
};

/* pieces.c */
enum piece_kind piece_kind_of(const struct spec *spec);
/* NULL if the print format cannot be read. */
struct piece *pieces_from_format(struct pool *pool, const struct event_type *type);
/* fields.c: the pieces of " name=value" for each field, in the format's conversion if it has one.
 */
struct piece *pieces_from_fields(struct pool *pool, const struct event_type *type,
				 const struct piece *format);

/* steps.c */
struct script script_compile(struct pool *pool, const struct piece *pieces);
/* The first of count tags that nothing else uses. */
uint32_t cache_tags_new(unsigned count);

/* convert.c: each appends text by the general route. */
void put_piece(struct printer *printer, const struct piece *piece, struct buf *out);
/* False if the address has no name, and so is printed as a number. */
bool put_symbol(struct buf *out, const struct event *event, uint64_t address,
		enum symbol_style style);
enum symbol_style symbol_style_of(const struct spec *spec);

/* run.c: put_symbol, through the cache. */
void printer_symbol(struct printer *printer, uint64_t address, enum symbol_style style,
		    struct buf *out);

/* special.c */
void special_prepare(struct print_program *program, const struct event_type *type);
void special_put(struct printer *printer, const struct print_program *program, struct buf *out);
/* special.c: "function+0x10 [file]", or the address. SYMBOL_BARE is the function alone. */
void put_user_code(struct buf *out, const struct event *event, uint64_t address,
		   enum symbol_style style);
