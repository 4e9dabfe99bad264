#include "latency/opens.h"

#define OPEN_LIMIT (1 << 18)
#define SAME_KEY_LIMIT 64

size_t opens_forget(struct opens *opens, uint64_t before)
{
	struct map kept = {};
	size_t count = opens->count;

	map_for_each(entry, &opens->by_key) {
		struct open *open = entry->value;

		while (open && (open->start < before || before == UINT64_MAX)) {
			struct open *later = open->later;

			free(open);
			opens->count--;
			open = later;
		}
		if (open)
			map_put(&kept, entry->key, open);
	}
	map_free(&opens->by_key);
	opens->by_key = kept;
	return count - opens->count;
}

/* Forgets the older ones, and if too many have the same time, all. */
static size_t make_room(struct opens *opens)
{
	double sum = 0;

	map_for_each(entry, &opens->by_key)
		sum += (double)((struct open *)entry->value)->start;

	size_t forgotten =
		opens_forget(opens, (uint64_t)MIN(sum / (double)opens->by_key.len, 0x1p63));

	return forgotten + (forgotten < OPEN_LIMIT / 16 ? opens_forget(opens, UINT64_MAX) : 0);
}

size_t opens_add(struct opens *opens, uint64_t key, const struct event *event, struct open **added)
{
	size_t forgotten = unlikely(opens->count >= OPEN_LIMIT) ? make_room(opens) : 0, count = 1;
	struct open *last = map_get(&opens->by_key, key), *open = mem_check(malloc(sizeof(*open)));
	struct open oldest;

	*open = (struct open){ .start = event->ts, .task = *event->task, .cpu = event->cpu };
	*added = open;
	opens->count++;
	if (!last) {
		map_put(&opens->by_key, key, open);
		return forgotten;
	}
	for (; last->later; last = last->later)
		count++;
	last->later = open;
	return forgotten + (count >= SAME_KEY_LIMIT && opens_take(opens, key, &oldest));
}

bool opens_take(struct opens *opens, uint64_t key, struct open *taken)
{
	struct open *open = map_remove(&opens->by_key, key);

	if (!open)
		return false;
	if (open->later)
		map_put(&opens->by_key, key, open->later);
	*taken = *open;
	free(open);
	opens->count--;
	return true;
}
