/* A hash table from a number to a pointer that is not NULL; all zeroes is empty. */
#pragma once

#include <stdint.h>

#include "lib/base/mem.h"

struct map_entry {
	uint64_t key;
	void *value;
};

struct map {
	struct map_entry *entries;
	size_t len;
	size_t cap;
};

static inline size_t hash_number(uint64_t key)
{
	return ((key ^ key >> 32) * 0x9e3779b97f4a7c15) >> 32;
}

static inline struct map_entry *map_probe(const struct map *map, uint64_t key)
{
	for (size_t i = hash_number(key);; i++) {
		struct map_entry *entry = &map->entries[i & (map->cap - 1)];

		if (entry->key == key || !entry->value)
			return entry;
	}
}

static inline void *map_get(const struct map *map, uint64_t key)
{
	return map->entries ? map_probe(map, key)->value : nullptr;
}

void map_put(struct map *map, uint64_t key, void *value);
/* Returns the value that was there, or NULL. Not for use inside map_for_each. */
void *map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);
/* Also frees each value, with release. */
void map_free_values(struct map *map, void (*release)(void *value));

/* The value at key; if there is none, size zeroed bytes are put there first. */
static inline void *map_obtain(struct map *map, uint64_t key, size_t size)
{
	void *value = map_get(map, key);

	if (unlikely(!value))
		map_put(map, key, value = mem_zalloc(1, size));
	return value;
}

#define map_for_each(entry, map)                                          \
	for (struct map_entry * (entry) = (map)->entries;                 \
	     (entry) && (entry) < (map)->entries + (map)->cap; (entry)++) \
		if ((entry)->value)
