#include "plugins/summary.h"

#include "latency/card.h"
#include "lib/base/units.h"
#include "lib/base/wrap.h"
#include "plugins/digest.h"
#include "plugins/ranking.h"

#define SHOWN 5
#define TYPES_SHOWN 10

static const struct table_column emitter_columns[] = {
	{ "pid", "PID", CELL_NUMBER },
	{ "comm", "TASK", CELL_TEXT },
	{ "events", "EVENTS", CELL_COUNT },
	{},
};

static const struct table_column wait_columns[] = {
	{ "kind", "KIND", CELL_TEXT }, { "ns", "TOOK", CELL_DURATION },
	{ "ts", "FROM", CELL_TIME },   { "cpu", "CPU", CELL_NUMBER },
	{ "pid", "PID", CELL_NUMBER }, { "comm", "TASK", CELL_TEXT },
	{ "what", "WHAT", CELL_TEXT }, {},
};

static const struct table_column function_columns[] = {
	{ "self_ns", "SELF", CELL_DURATION },
	{ "calls", "CALLS", CELL_COUNT },
	{ "function", "FUNCTION", CELL_TEXT },
	{},
};

static const struct table_column next_columns[] = {
	{ "command", "COMMAND", CELL_TEXT },
	{ "shows", "SHOWS", CELL_TEXT },
	{},
};

static json_t *emitter_rows(const struct digest *digest)
{
	struct ranking ranking = {};

	map_for_each(entry, &digest->emitters) {
		const struct emitter *emitter = entry->value;
		json_t *row = json_pack("{sisoso}", "pid", emitter->task.pid, "comm",
					json_text(emitter->task.comm), "events",
					json_count(emitter->events));

		card_set_host(row, digest->source, emitter->trace);
		ranking_add(&ranking, (double)emitter->events, row);
	}
	return ranking_take(&ranking, SHOWN);
}

static json_t *function_rows(const struct digest *digest)
{
	struct ranking ranking = {};

	for (uint32_t i = 0; i < digest->functions.len; i++) {
		const struct function_time *function = &digest->functions.items[i];

		if (function->calls)
			ranking_add(&ranking, (double)function->self_ns,
				    json_pack("{sssoso}", "function",
					      function_name(&digest->calls.names, i), "calls",
					      json_count(function->calls), "self_ns",
					      json_count(function->self_ns)));
	}
	return ranking_take(&ranking, SHOWN);
}

static json_t *wait_rows(const struct digest *digest)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < DIGEST_KINDS; i++) {
		struct latency *latency = digest->latencies[i];

		if (!latency)
			continue;

		json_t *cards = worst_cards(&latency->worst);

		for (size_t at = 0; at < json_array_size(cards); at++) {
			const struct latency_kind *kind = latency->options.kind;
			json_t *card = json_array_get(cards, at);

			json_object_set_new(card, "kind", json_string(kind->name));
			if (kind->name_keys[0])
				json_object_set(card, "what",
						json_object_get(card, kind->name_keys[0]));
			json_array_append(rows, card);
		}
		json_decref(cards);
	}
	return rows;
}

static void suggest(json_t *rows, const char *command, const char *shows)
{
	json_array_append_new(rows,
			      json_pack("{ss+ss}", "command", "ktrace ", command, "shows", shows));
}

static json_t *next_rows(const struct digest *digest)
{
	json_t *rows = json_array();

	if (digest->has_task_times) {
		suggest(rows, "sched -i FILE", "where each task's time went");
		suggest(rows, "offcpu -i FILE", "who slept or was blocked, and who woke them");
	}
	for (size_t i = 0; i < DIGEST_KINDS; i++) {
		const struct latency *latency = digest->latencies[i];

		if (latency && latency->all.count) {
			char *command =
				mem_printf("latency %s -i FILE", latency->options.kind->name);

			suggest(rows, command, "percentiles, and the worst cases explained");
			free(command);
		}
	}
	if (digest->functions.len || needs_met(&digest->needs, digest->source, "ftrace:function"))
		suggest(rows, "profile -i FILE", "every function");
	if (digest->functions.len || digest->has_stacks)
		suggest(rows, "flame -i FILE > flame.svg", "the stacks as a flame graph");
	suggest(rows, "report FILE", "every event");
	return rows;
}

static json_t *describe(const struct digest *digest, enum result_format format)
{
	const struct states *states = &digest->states;
	json_t *notes = digest->has_task_times ? task_times_notes(states) : json_array();
	json_t *result = json_pack(
		"{sosososososososososo}", "events", json_count(digest->events), "start_ts",
		json_count(digest->start), "duration_ns", json_count(digest->duration), "types",
		type_count_rows(digest->types.items, digest->types.len,
				row_limit(0, format, TYPES_SHOWN)),
		"tasks", task_rows(states, STATE_RUNNING, digest->has_task_times ? SHOWN : 0),
		"most_events", emitter_rows(digest), "longest_waits", wait_rows(digest),
		"functions", function_rows(digest), "next", next_rows(digest), "notes", notes);

	if (!digest->has_task_times)
		notes_add_loss(notes, &states->loss, "the counts are too low");
	result_set_loss(result, &states->loss);
	return result;
}

/* The instances of one recording have one origin. */
static void put_origins(struct buf *out, const struct source *source)
{
	static const char *const facts[] = { "host", "kernel", "scope" };
	struct strings shown = {};
	struct buf line = {};

	vec_for_each(trace, &source->traces) {
		line.len = 0;
		for (size_t i = 0; i < COUNT_OF(facts); i++)
			if (*trace_meta(*trace, facts[i]))
				buf_printf(&line, "%s%s: %s", line.len ? ", " : "", facts[i],
					   trace_meta(*trace, facts[i]));
		if (strings_contain(&shown, buf_string(&line)))
			continue;
		strings_add(&shown, buf_string(&line));
		wrap_put(out, buf_bytes(&line), (struct margins){ PAGE_WIDTH, 0, 2 });
	}
	strings_free(&shown);
	buf_free(&line);
}

static void put_text(struct buf *out, const struct digest *digest, const json_t *result)
{
	buf_printf(out, "%s event%s", human_count(digest->events).text, plural(digest->events));
	if (digest->source->traces.items[0]->counts_ns)
		buf_printf(out, " in %s", human_duration(digest->duration).text);
	buf_printf(out, ", %s%s lost\n", digest->states.loss.uncounted_gaps ? "at least " : "",
		   human_count(digest->states.loss.lost).text);
	put_origins(out, digest->source);

	const struct {
		const char *heading, *key;
		const struct table_column *columns;
	} sections[] = {
		{ "Most frequent events", "types", type_count_columns },
		{ "Busiest tasks", digest->has_task_times ? "tasks" : "most_events",
		  digest->has_task_times ? task_columns : emitter_columns },
		{ "Longest waits", "longest_waits", wait_columns },
		{ "Functions that took most time", "functions", function_columns },
		{ "Try next", "next", next_columns },
	};

	for (size_t i = 0; i < COUNT_OF(sections); i++)
		section_put(out, sections[i].heading, sections[i].columns,
			    json_object_get(result, sections[i].key), FORMAT_TEXT);
}

int summary_write(struct source *source, enum result_format format, struct error *err)
{
	struct digest digest = {};
	struct buf out = {};
	int failed = digest_read(&digest, source, nullptr, 3, err);

	if (!failed) {
		json_t *result = describe(&digest, format);

		if (format == FORMAT_TEXT)
			put_text(&out, &digest, result);
		else if (format == FORMAT_CSV)
			table_put(&out, type_count_columns, json_object_get(result, "types"),
				  format);
		else
			json_put_line(&out, json_incref(result));
		notes_put(&out, json_object_get(result, "notes"), format);
		json_decref(result);
		failed = result_flush(&out, err);
	}
	buf_free(&out);
	digest_free(&digest);
	return failed;
}
