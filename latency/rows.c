/* A measurement's figures and table as JSON. */
#include "latency/pairing.h"

void latency_describe(json_t *object, const struct histogram *histogram)
{
	static const struct {
		const char *key;
		double share;
	} percentiles[] = {
		{ "p50_ns", 0.5 },    { "p90_ns", 0.9 }, { "p99_ns", 0.99 },
		{ "p999_ns", 0.999 }, { "max_ns", 1 },
	};

	json_object_set_new(object, "count", json_count(histogram->count));
	for (size_t i = 0; i < COUNT_OF(percentiles); i++)
		json_object_set_new(
			object, percentiles[i].key,
			json_count(histogram_percentile(histogram, percentiles[i].share)));
	json_object_set_new(object, "mean_ns",
			    json_count(histogram->sum / MAX(histogram->count, 1)));
	json_object_set_new(object, "total_ns", json_count(histogram->sum));
}

static void set_key(json_t *row, const struct latency *latency, const struct group *group)
{
	const struct latency_kind *kind = latency->options.kind;
	enum latency_by by = latency->options.by;

	card_set_host(row, latency->source, group->trace);
	if (by == BY_TASK)
		card_set_task(row, &group->task);
	if (by == BY_CPU)
		json_object_set_new(row, "cpu", json_count(group->key));
	if (by == BY_PRIO || (by == BY_TASK && kind->has_priority))
		card_set_priority(row, group->prio);
	for (size_t i = 0; by == BY_NAME && i < COUNT_OF(kind->name_keys) && kind->name_keys[i];
	     i++)
		json_object_set_new(
			row, kind->name_keys[i],
			json_traced(intern_get(&latency->names, (uint32_t)(group->key >> 32 * i))));
}

json_t *latency_rows(const struct latency *latency, size_t limit)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < MIN(limit, latency->groups.list.len); i++) {
		const struct group *group = latency->groups.list.items[i];
		struct histogram few = {};
		json_t *row = json_object();

		set_key(row, latency, group);
		if (!group->many)
			group_copy_few(group, &few);
		latency_describe(row, group->many ? group->many : &few);
		histogram_free(&few);
		if (latency->options.kind->has_errors)
			json_object_set_new(row, "errors", json_count(group->errors));
		if (latency->options.kind->has_sizes)
			json_object_set_new(row, "bytes", json_count(group->bytes));
		json_array_append_new(rows, row);
	}
	return rows;
}
