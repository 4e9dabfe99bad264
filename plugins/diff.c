#include "plugins/diff.h"

#include <math.h>

#include "lib/base/units.h"
#include "plugins/digest.h"
#include "plugins/ranking.h"

#define DEFAULT_TOP 10
/* Load averages that are this far apart, both in tasks and as a ratio, are worth a word. */
#define LOAD_DIFFERENCE 1.0
#define LOAD_RATIO 1.5

/* What is compared, as one side gives it: an object from a name to an object of measures. */
static void add(json_t *values, const char *name, const char *measure, double amount)
{
	json_t *safe = json_text(name),
	       *measures = json_object_get(values, json_string_value(safe));

	if (!measures)
		json_object_set_new(values, json_string_value(safe), measures = json_object());
	amount += json_number_value(json_object_get(measures, measure));
	json_object_set_new(measures, measure, json_real(amount));
	json_decref(safe);
}

static double per_second(const struct digest *digest, uint64_t amount)
{
	return (double)amount * NS_PER_S / (double)MAX(digest->duration, 1);
}

static void event_values(json_t *values, const struct digest *digest)
{
	vec_for_each(count, &digest->types)
		if (count->events)
			add(values, count->type->full_name, "rate",
			    per_second(digest, count->events));
}

static void latency_values(json_t *values, const struct digest *digest)
{
	for (size_t i = 0; i < DIGEST_KINDS; i++) {
		const struct latency *latency = digest->latencies[i];

		if (!latency || !latency->all.count)
			continue;

		const char *name = latency->options.kind->name;

		add(values, name, "p50", (double)histogram_percentile(&latency->all, 0.5));
		add(values, name, "p99", (double)histogram_percentile(&latency->all, 0.99));
		add(values, name, "max", (double)latency->all.most);
	}
}

/* By name, as pids differ from run to run. */
static void task_values(json_t *values, const struct digest *digest)
{
	vec_for_each(each, &digest->states.lives) {
		const struct life *life = *each;

		if (!life->wanted || !digest->has_task_times)
			continue;
		add(values, life->task.comm, "run", per_second(digest, life->ns[STATE_RUNNING]));
		add(values, life->task.comm, "wait", per_second(digest, life->ns[STATE_WAITING]));
		add(values, life->task.comm, "blocked",
		    per_second(digest, life->ns[STATE_BLOCKED]));
	}
}

static void function_values(json_t *values, const struct digest *digest)
{
	for (uint32_t i = 0; i < digest->functions.len; i++)
		if (digest->functions.items[i].calls)
			add(values, function_name(&digest->calls.names, i), "self",
			    per_second(digest, digest->functions.items[i].self_ns));
}

static const struct section {
	const char *key, *heading;
	enum cell_kind kind;
	bool absent_is_zero;
	void (*collect)(json_t *values, const struct digest *digest);
} sections[] = {
	{ "events", "Events per second", CELL_COUNT, true, event_values },
	{ "latencies", "Latencies", CELL_DURATION, false, latency_values },
	{ "tasks", "Task time per second", CELL_DURATION, true, task_values },
	{ "functions", "Function time per second", CELL_DURATION, true, function_values },
};

static void compare(struct ranking *ranking, const struct section *section, const char *name,
		    const char *measure, json_t *const values[2])
{
	const json_t *had = json_object_get(json_object_get(values[0], name), measure);
	const json_t *has = json_object_get(json_object_get(values[1], name), measure);
	double before = json_number_value(had), after = json_number_value(has);

	if ((!section->absent_is_zero && (!had || !has)) || (before == 0 && after == 0))
		return;

	json_t *row =
		json_pack("{ssssss}", "section", section->key, "name", name, "measure", measure);
	const char *const keys[] = { "before", "after", "change" };
	const double amounts[] = { before, after, after - before };

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		json_object_set_new(row, keys[i],
				    section->kind == CELL_COUNT
					    ? json_real(amounts[i])
					    : json_integer(llround(amounts[i])));
	json_object_set_new(row, "percent",
			    before > 0 ? json_real(100 * (after - before) / before) : json_null());
	ranking_add(ranking, fabs(after - before), row);
}

static json_t *section_rows(const struct section *section, const struct digest *digests,
			    size_t limit, json_t *notes)
{
	json_t *values[2] = { json_object(), json_object() }, *names = json_object(), *measures,
	       *any;
	struct ranking ranking = {};
	const char *name, *measure;

	for (int side = 0; side < 2; side++) {
		section->collect(values[side], &digests[side]);
		json_object_update_missing(names, values[side]);
	}
	/* What one side did not record has not fallen to zero. */
	if (section != sections && !json_object_size(values[0]) != !json_object_size(values[1])) {
		json_array_append_new(notes, json_sprintf("Only one trace can time %s, so they are "
							  "not compared.",
							  section->key));
		json_object_clear(names);
	}
	json_object_foreach(names, name, measures) json_object_foreach(measures, measure, any)
		compare(&ranking, section, name, measure, values);
	json_decref(values[0]);
	json_decref(values[1]);
	json_decref(names);
	return ranking_take(&ranking, limit);
}

static json_t *differences(const struct digest *digests)
{
	static const char *const facts[] = { "scope", "kernel", "host", "cpus_online", "tracer" };
	const struct trace *a = digests[0].source->traces.items[0];
	const struct trace *b = digests[1].source->traces.items[0];
	const json_t *loads[] = { json_object_get(a->meta, "load_at_start"),
				  json_object_get(b->meta, "load_at_start") };
	const json_t *enabled[] = { json_object_get(a->meta, "events_enabled"),
				    json_object_get(b->meta, "events_enabled") };
	double before = json_number_value(loads[0]), after = json_number_value(loads[1]);
	json_t *notes = json_array();

	for (size_t i = 0; i < COUNT_OF(facts); i++) {
		const char *was = trace_meta(a, facts[i]), *is = trace_meta(b, facts[i]);

		if (*was && *is && strcmp(was, is) != 0)
			json_array_append_new(notes,
					      json_sprintf("The %s differs: %s before, %s after.",
							   facts[i], was, is));
	}
	if (enabled[0] && enabled[1] && !json_equal(enabled[0], enabled[1]))
		json_array_append_new(notes,
				      json_string("The traces recorded different events, so a "
						  "rate of 0 may mean not recorded."));
	if (loads[0] && loads[1] && fabs(after - before) >= LOAD_DIFFERENCE &&
	    MAX(before, after) >= LOAD_RATIO * MIN(before, after))
		json_array_append_new(
			notes,
			json_sprintf("The load differs: %.2f before, %.2f after.", before, after));
	notes_add_loss(notes, &digests[0].states.loss, "figures before are too low");
	notes_add_loss(notes, &digests[1].states.loss, "figures after are too low");
	return notes;
}

static void put_rows(struct buf *out, const struct section *section, const json_t *rows,
		     enum result_format format)
{
	const struct table_column columns[] = {
		{ "section", nullptr, CELL_TEXT },
		{ "name", "NAME", CELL_TEXT },
		{ "measure", section->kind == CELL_COUNT ? nullptr : "OF", CELL_TEXT },
		{ "before", "BEFORE", section->kind },
		{ "after", "AFTER", section->kind },
		{ "change", "CHANGE", section->kind },
		{ "percent", "BY", CELL_PERCENT },
		{},
	};

	section_put(out, section->heading, columns, rows, format);
}

static void put_result(struct buf *out, const struct digest *digests,
		       const struct diff_request *request)
{
	enum result_format format = request->format;
	size_t limit = row_limit(request->top, format, DEFAULT_TOP);
	json_t *notes = differences(digests), *all = json_array();
	json_t *result = json_pack("{so}", "notes", notes);

	for (int side = 0; side < 2; side++) {
		const struct digest *digest = &digests[side];
		json_t *facts = json_pack("{soso}", "events", json_count(digest->events),
					  "duration_ns", json_count(digest->duration));

		result_set_loss(facts, &digest->states.loss);
		json_object_set_new(result, side ? "after" : "before", facts);
		if (format == FORMAT_TEXT)
			buf_printf(out, "%-7s %s events in %s\n", side ? "after" : "before",
				   human_count(digest->events).text,
				   human_duration(digest->duration).text);
	}
	for (const struct section *section = sections; section < sections + COUNT_OF(sections);
	     section++) {
		json_t *rows = section_rows(section, digests, limit, notes);

		if (format == FORMAT_TEXT)
			put_rows(out, section, rows, format);
		json_array_extend(all, rows);
		json_object_set_new(result, section->key, rows);
	}
	if (format == FORMAT_JSON)
		json_put_line(out, json_incref(result));
	else if (format != FORMAT_TEXT)
		put_rows(out, sections, all, format);
	notes_put(out, notes, format);
	json_decref(all);
	json_decref(result);
}

int diff_write(struct source *before, struct source *after, const struct diff_request *request,
	       struct error *err)
{
	struct source *sources[] = { before, after };
	struct digest digests[2] = {};
	struct buf out = {};
	int result = 0;

	for (int side = 0; side < 2 && !result; side++) {
		result = clock_check(sources[side], err) ||
			 digest_read(&digests[side], sources[side], &request->scope, 0, err);
		if (!result && !digests[side].duration)
			result = fail(err, "the trace from %s covers no time, so it has no rates",
				      side ? "after" : "before");
	}
	if (!result) {
		put_result(&out, digests, request);
		result = result_flush(&out, err);
	}
	buf_free(&out);
	digest_free(&digests[0]);
	digest_free(&digests[1]);
	return result ? -1 : 0;
}
