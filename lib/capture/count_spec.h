/* What to count, and by what. */
#pragma once

#include "lib/trace/format.h"

#define COUNT_KEY_LIMIT 8

/* All zeroes counts nothing. It borrows all that it points to. */
struct count_spec {
	const char *event; /* a pattern, or a probe's plain name */
	const char *filter;
	char *const *by;
	size_t by_count;
	const char *sum;
	const char *hist;
	bool from_events; /* even where the kernel could count */
	unsigned table_size;
	uint64_t interval;
};

enum count_key_kind {
	KEY_FIELD,
	KEY_PID,
	KEY_COMM,
	KEY_CPU,
	KEY_STACK,
	KEY_USER_STACK,
};

struct count_key {
	enum count_key_kind kind;
	const struct field *field;
};

/* What the words of a spec mean for one type. */
struct count_fields {
	struct count_key keys[COUNT_KEY_LIMIT];
	const struct field *sum;
	const struct field *hist;
};

/* A field of the type comes before the word of the same name. Fails with the choices. */
int count_fields_find(struct count_fields *fields, const struct count_spec *spec,
		      const struct event_type *type, struct error *err);

/* Adds the events of the running kernel that the pattern names. */
int count_find_events(struct strings *names, const char *pattern, struct error *err);

/*
 * The kernel's tables are stored as records of a type "ktrace:count_N" for each event. Its fields
 * are "hits", and these prefixes with the words of the spec.
 */
#define COUNT_KEY_PREFIX "key_"
#define COUNT_SUM_PREFIX "sum_"
#define COUNT_HIST_PREFIX "hist_"
