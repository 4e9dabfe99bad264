#include "lib/base/map.h"

static void grow(struct map *map)
{
	struct map old = *map;

	map->cap = MAX(old.cap * 2, 16);
	map->entries = mem_zalloc(map->cap, sizeof(*map->entries));
	map_for_each(entry, &old)
		*map_probe(map, entry->key) = *entry;
	free(old.entries);
}

void map_put(struct map *map, uint64_t key, void *value)
{
	if (map->len * 2 >= map->cap)
		grow(map);

	struct map_entry *entry = map_probe(map, key);

	map->len += !entry->value;
	*entry = (struct map_entry){ key, value };
}

void *map_remove(struct map *map, uint64_t key)
{
	void *value = map_get(map, key);

	if (!value)
		return nullptr;

	size_t mask = map->cap - 1, hole = map_probe(map, key) - map->entries;

	/* Entries that probed past the hole move back into it, so that they stay reachable. */
	for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
		if (((i - hash_number(map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole] = (struct map_entry){};
	map->len--;
	return value;
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){};
}

void map_free_values(struct map *map, void (*release)(void *value))
{
	map_for_each(entry, map)
		release(entry->value);
	map_free(map);
}
