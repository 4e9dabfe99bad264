/* Reads the arguments of a print format. */
#pragma once

#include "lib/trace/print/expr.h"

#define LOCAL_LIMIT 16

struct parser {
	const char *at; /* never at white space */
	const struct event_type *event_type;
	struct pool *pool;
	unsigned long_size;
	unsigned depth;
	bool bad; /* not C, or beyond a limit; at is then the empty string */
	/* The variables of the statement expressions that are open, as min() and max() make. */
	unsigned local_count;
	struct local {
		struct bytes name;
		struct expr value;
	} locals[LOCAL_LIMIT];
};

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_word_char(char c)
{
	return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || is_digit(c);
}

static inline bool word_is(struct bytes word, const char *text)
{
	return word.len == strlen(text) && !memcmp(word.data, text, word.len);
}

static inline bool take_prefix(struct bytes *word, const char *prefix)
{
	size_t len = strlen(prefix);

	if (word->len < len || memcmp(word->data, prefix, len) != 0)
		return false;
	*word = (struct bytes){ word->data + len, word->len - len };
	return true;
}

static inline void parser_advance(struct parser *parser, size_t count)
{
	const char *at = parser->at + count;

	while (*at == ' ' || *at == '\n' || *at == '\t')
		at++;
	parser->at = at;
}

static inline bool parser_accept(struct parser *parser, char c)
{
	if (*parser->at != c)
		return false;
	parser_advance(parser, 1);
	return true;
}

static inline void parser_reject(struct parser *parser)
{
	parser->bad = true;
	parser->at = "";
}

static inline void parser_expect(struct parser *parser, char c)
{
	if (!parser_accept(parser, c))
		parser_reject(parser);
}

/* Takes an identifier; the result is empty if none is next. */
static inline struct bytes parser_word(struct parser *parser)
{
	struct bytes word = { (const uint8_t *)parser->at, 0 };

	if (!is_digit(*parser->at))
		while (is_word_char(parser->at[word.len]))
			word.len++;
	parser_advance(parser, word.len);
	return word;
}

void parse_expression(struct parser *parser, struct expr *out);
/* A comma, then an expression. */
void parse_argument(struct parser *parser, struct expr *out);

/* tokens.c */
void parse_number(struct parser *parser, struct expr *out);
void parse_character(struct parser *parser, struct expr *out);
void parse_string(struct parser *parser, struct expr *out);
/* The character at *at, which may be an escape sequence; moves past it. */
char take_character(const char **at);
/* Moves past the bracket that closes the one already open. */
void parser_skip_group(struct parser *parser);
/* Takes a name; NULL if the event has no such field. */
const struct field *parse_field_name(struct parser *parser);

/* names.c */
/* Takes the name of a type, if one is next. */
bool parse_type(struct parser *parser, struct c_type *type);
/* Unknown, unless the name is one that kernels leave in formats and have never renumbered. */
void constant_named(struct bytes name, struct expr *out);

/* calls.c: from after the opening bracket of a call to after the closing one. */
void parse_call(struct parser *parser, struct bytes name, struct expr *out);
