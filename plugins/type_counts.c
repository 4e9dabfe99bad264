#include "plugins/type_counts.h"

#include "plugins/ranking.h"

const struct table_column type_count_columns[] = {
	{ "count", "COUNT", CELL_COUNT },
	{ "event", "EVENT", CELL_TEXT },
	{},
};

static int by_name(const void *left, const void *right)
{
	const struct type_count *a = left, *b = right;

	return strcmp(a->type->full_name, b->type->full_name);
}

json_t *type_count_rows(const struct type_count *counts, size_t len, size_t limit)
{
	VEC(struct type_count) sorted = {};
	struct ranking ranking = {};
	uint64_t events = 0;

	for (size_t i = 0; i < len; i++)
		if (counts[i].events)
			vec_push(&sorted, counts[i]);
	vec_sort(&sorted, by_name);
	vec_for_each(count, &sorted) {
		events += count->events;
		if (count + 1 < sorted.items + sorted.len && !by_name(count, count + 1))
			continue;
		ranking_add(&ranking, (double)events,
			    json_pack("{soso}", "event", json_text(count->type->full_name), "count",
				      json_count(events)));
		events = 0;
	}
	vec_free(&sorted);
	return ranking_take(&ranking, limit);
}
