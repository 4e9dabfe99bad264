/* Gives each distinct byte string (a name, a stack, a compound key) a number: 0, 1, 2, ... */
#pragma once

#include "lib/base/buf.h"

struct intern_entry {
	uint32_t offset;
	uint32_t len;
	uint32_t hash;
};

/* All zeroes is empty. */
struct intern {
	struct buf store;
	VEC(struct intern_entry) entries;
	uint32_t *slots; /* number + 1 */
	size_t slot_count;
};

/* A string is new if the result equals the count before the call. */
uint32_t intern_add(struct intern *table, const void *data, size_t len);
void intern_clear(struct intern *table);
void intern_free(struct intern *table);

static inline size_t intern_count(const struct intern *table)
{
	return table->entries.len;
}

/* Aligned to 8 bytes, with a NUL and COPY_STEP bytes after it. Valid until the next intern_add. */
static inline struct bytes intern_get(const struct intern *table, uint32_t number)
{
	const struct intern_entry *entry = &table->entries.items[number];

	return (struct bytes){ (const uint8_t *)table->store.data + entry->offset, entry->len };
}
