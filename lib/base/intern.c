#include "lib/base/intern.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static void grow(struct intern *table)
{
	free(table->slots);
	table->slot_count = MAX(table->slot_count * 2, 256);
	table->slots = mem_zalloc(table->slot_count, sizeof(*table->slots));
	for (uint32_t number = 0; number < table->entries.len; number++) {
		size_t i = table->entries.items[number].hash;

		while (table->slots[i & (table->slot_count - 1)])
			i++;
		table->slots[i & (table->slot_count - 1)] = number + 1;
	}
}

uint32_t intern_add(struct intern *table, const void *data, size_t len)
{
	uint32_t hash = XXH3_64bits(data, len), *slot;

	if (unlikely(table->entries.len * 2 >= table->slot_count))
		grow(table);
	for (size_t i = hash; *(slot = &table->slots[i & (table->slot_count - 1)]); i++) {
		const struct intern_entry *entry = &table->entries.items[*slot - 1];

		if (entry->hash == hash && entry->len == len &&
		    (!len || !memcmp(table->store.data + entry->offset, data, len)))
			return *slot - 1;
	}
	if (table->store.len + len > UINT32_MAX - 8)
		mem_check(nullptr);
	vec_push(&table->entries, (struct intern_entry){ table->store.len, len, hash });
	buf_put(&table->store, data, len);
	buf_fill(&table->store, 0, 8 - len % 8);
	buf_reserve(&table->store, COPY_STEP);
	*slot = table->entries.len;
	return *slot - 1;
}

void intern_clear(struct intern *table)
{
	table->store.len = 0;
	table->entries.len = 0;
	if (table->slots)
		memset(table->slots, 0, table->slot_count * sizeof(*table->slots));
}

void intern_free(struct intern *table)
{
	buf_free(&table->store);
	vec_free(&table->entries);
	free(table->slots);
	*table = (struct intern){};
}
