/* How many events of each type a trace holds. */
#pragma once

#include "lib/trace/format.h"
#include "plugins/table.h"

struct type_count {
	const struct event_type *type; /* NULL if it had no event */
	uint64_t events;
};

extern const struct table_column type_count_columns[];

/*
 * At most limit rows, by falling count. An event has one row, though each instance and each merged
 * file has a type of its own for it.
 */
json_t *type_count_rows(const struct type_count *counts, size_t len, size_t limit);
