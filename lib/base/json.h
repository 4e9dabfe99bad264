/* Small JSON documents, through jansson. */
#pragma once

#include <jansson.h>

#include "lib/base/buf.h"

/* A string from bytes that may not be UTF-8, which jansson would refuse. */
json_t *json_traced(struct bytes text);

static inline json_t *json_text(const char *text)
{
	return json_traced(bytes_of(text));
}

static inline json_t *json_count(uint64_t count)
{
	return json_integer((json_int_t)MIN(count, INT64_MAX));
}

/* An integer member of an object, or 0. */
static inline json_int_t json_amount(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* A string member of an object, or "". */
static inline const char *json_member_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

/* Appends the value as one line that is safe for a terminal, and releases it. */
void json_put_line(struct buf *out, json_t *value);
