#include "plugins/latency_result.h"

#include "lib/base/units.h"

const struct table_column latency_interval_columns[] = {
	{ "ts", "TIME", CELL_TIME },
	{ "until", nullptr, CELL_TIME },
	{ "count", "COUNT", CELL_COUNT },
	{ "p50_ns", "P50", CELL_DURATION },
	{ "p90_ns", "P90", CELL_DURATION },
	{ "p99_ns", "P99", CELL_DURATION },
	{ "p999_ns", nullptr, CELL_DURATION },
	{ "max_ns", "MAX", CELL_DURATION },
	{ "pid", nullptr, CELL_NUMBER },
	{ "comm", nullptr, CELL_TEXT },
	{ "dropped", nullptr, CELL_COUNT },
	{ "gap", nullptr, CELL_TEXT },
	{},
};

json_t *latency_interval_json(const struct latency_interval *interval)
{
	json_t *row = json_pack("{soso}", "ts", json_count(interval->ts), "until",
				json_count(interval->until));

	latency_describe(row, &interval->all);
	if (interval->all.count) {
		json_object_set_new(row, "pid", json_integer(interval->worst_task.pid));
		json_object_set_new(row, "comm", json_text(interval->worst_task.comm));
	}
	json_object_set_new(row, "dropped", json_count(interval->dropped));
	json_object_set_new(row, "gap", json_boolean(interval->has_gap));
	return row;
}

static struct table_column *add_key_columns(const struct latency *latency,
					    struct table_column *next)
{
	static const char *const headings[][2] = {
		{ "began", "BEGAN IN" },  { "handler", "HANDLER" }, { "type", "TYPE" },
		{ "syscall", "SYSCALL" }, { "device", "DEVICE" },   { "op", "OP" },
		{ "caller", "CALLER" },
	};
	const struct latency_kind *kind = latency->options.kind;
	enum latency_by by = latency->options.by;

	if (latency->source->traces.len > 1)
		*next++ = (struct table_column){ "host", "HOST", CELL_TEXT };
	if (by == BY_TASK) {
		*next++ = (struct table_column){ "comm", "TASK", CELL_TEXT };
		*next++ = (struct table_column){ "pid", "PID", CELL_NUMBER };
	}
	if (by == BY_CPU)
		*next++ = (struct table_column){ "cpu", "CPU", CELL_NUMBER };
	if (by == BY_PRIO || (by == BY_TASK && kind->has_priority))
		*next++ = (struct table_column){ "priority", "PRIORITY", CELL_TEXT };
	for (size_t i = 0; by == BY_NAME && i < COUNT_OF(kind->name_keys) && kind->name_keys[i];
	     i++)
		for (size_t j = 0; j < COUNT_OF(headings); j++)
			if (!strcmp(kind->name_keys[i], headings[j][0]))
				*next++ = (struct table_column){ headings[j][0], headings[j][1],
								 CELL_TEXT };
	return next;
}

void latency_columns(const struct latency *latency,
		     struct table_column columns[LATENCY_MOST_COLUMNS])
{
	static const struct table_column figures[] = {
		{ "p50_ns", "P50", CELL_DURATION },
		{ "p90_ns", nullptr, CELL_DURATION },
		{ "p99_ns", "P99", CELL_DURATION },
		{ "p999_ns", nullptr, CELL_DURATION },
		{ "max_ns", "MAX", CELL_DURATION },
		{ "total_ns", "TOTAL", CELL_DURATION },
		{},
	};
	struct table_column *next = add_key_columns(latency, columns);

	*next++ = (struct table_column){ "count", "COUNT", CELL_COUNT };
	if (latency->options.kind->has_errors)
		*next++ = (struct table_column){ "errors", "ERRORS", CELL_COUNT };
	if (latency->options.kind->has_sizes)
		*next++ = (struct table_column){ "bytes", "BYTES", CELL_SIZE };
	memcpy(next, figures, sizeof(figures));
}

/* A bucket for each power of two from the shortest to the longest. */
static json_t *histogram_json(const struct histogram *histogram)
{
	json_t *buckets = json_array();
	uint64_t seen = 0;

	for (unsigned bits = 0; seen < histogram->count; bits++) {
		uint64_t count = histogram_count_of_length(histogram, bits);

		seen += count;
		if (seen)
			json_array_append_new(
				buckets,
				json_pack("{sososo}", "from_ns",
					  json_count(bits ? 1ULL << (bits - 1) : 0), "to_ns",
					  json_count(bits < 64 ? 1ULL << bits : UINT64_MAX),
					  "count", json_count(count)));
	}
	return buckets;
}

json_t *latency_result(struct latency *latency, size_t rows)
{
	static const char *const by_names[] = { "", "task", "cpu", "prio", "name" };
	const struct latency_options *options = &latency->options;
	json_t *result = json_pack("{sss[]}", "kind", options->kind->name, "sources");

	latency_describe(result, &latency->all);
	if (options->kind->has_errors)
		json_object_set_new(result, "errors", json_count(latency->errors));
	if (options->threshold) {
		json_object_set_new(result, "threshold_ns", json_count(options->threshold));
		json_object_set_new(result, "above_threshold",
				    json_count(latency->above_threshold));
	}
	json_object_set_new(result, "duration_ns",
			    json_count(latency->last_ts - latency->first_ts));
	result_set_loss(result, &latency->loss);
	json_object_set_new(result, "dropped", json_count(latency->dropped));
	json_object_set_new(result, "unended", json_count(latency->unended));
	json_object_set_new(result, "histogram", histogram_json(&latency->all));
	json_object_set_new(result, "by", json_string(by_names[options->by]));
	json_object_set_new(result, "row_count", json_count(latency->groups.list.len));
	json_object_set_new(result, "rows", latency_rows(latency, rows));
	json_object_set_new(result, "worst", worst_cards(&latency->worst));
	if (options->kind->has_priority)
		json_object_set_new(result, "still_waiting", worst_cards(&latency->unfinished));
	return result;
}

void latency_put_loss(struct buf *out, const struct latency *latency)
{
	if (!latency->loss.gaps)
		return;
	loss_put(out, &latency->loss);
	buf_printf(out, ". The figures leave out every %s inside a gap, and %s that crossed one.",
		   latency->options.kind->noun, human_count(latency->dropped).text);
}
