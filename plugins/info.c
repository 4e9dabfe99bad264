#include "plugins/info.h"

#include "lib/base/units.h"
#include "lib/base/wrap.h"
#include "plugins/type_counts.h"

#define LABEL_WIDTH 10

struct cpu_tally {
	uint64_t events;
	struct loss loss;
};

struct tally {
	VEC(struct cpu_tally) cpus;
	VEC(struct type_count) types;
	struct cpu_tally all;
	uint64_t first_ts, last_ts;
};

static const struct table_column cpu_columns[] = {
	{ "cpu", "CPU", CELL_NUMBER },
	{ "events", "EVENTS", CELL_COUNT },
	{ "lost", "LOST", CELL_COUNT },
	{ "gaps", "GAPS", CELL_COUNT },
	{},
};

static int take(void *context, const struct batch *batch, struct error *)
{
	struct tally *tally = context;

	batch_for_each(event, batch) {
		struct cpu_tally *cpu = vec_at(&tally->cpus, event->cpu);
		struct type_count *type = vec_at(&tally->types, event->type->serial);

		if (event_is_gap(event)) {
			loss_add(&cpu->loss, event);
			loss_add(&tally->all.loss, event);
			continue;
		}
		if (!tally->all.events++)
			tally->first_ts = event->ts;
		tally->last_ts = event->ts;
		cpu->events++;
		type->type = event->type;
		type->events++;
	}
	return 0;
}

static void set_counts(json_t *object, const struct cpu_tally *tally)
{
	json_object_set_new(object, "events", json_count(tally->events));
	result_set_loss(object, &tally->loss);
}

static json_t *describe(const struct source *source, struct tally *tally)
{
	const struct trace *trace = source->traces.items[0];
	json_t *info = json_object(), *cpus = json_array();
	uint64_t start = source->start ? source->start : tally->first_ts,
		 end = MAX(source->settled, tally->last_ts);
	int64_t wall;

	for (unsigned cpu = 0; cpu < MAX(trace->cpu_count, tally->cpus.len); cpu++) {
		json_t *row = json_pack("{si}", "cpu", (int)cpu);

		set_counts(row, vec_at(&tally->cpus, cpu));
		json_array_append_new(cpus, row);
	}
	set_counts(info, &tally->all);
	json_object_set_new(info, "complete", json_boolean(!source->damage_count));
	json_object_set_new(info, "cpus", cpus);
	json_object_set_new(info, "bytes", json_count(source->bytes));
	json_object_set_new(info, "start_ts", json_count(start));
	json_object_set_new(info, "end_ts", json_count(MAX(end, start)));
	if (trace_wall_time(trace, start, &wall))
		json_object_set_new(info, "start_wall_ns", json_integer(wall));
	if (tally->all.loss.gaps)
		json_object_set_new(info, "complete_from_ts", json_count(tally->all.loss.until));
	json_object_set_new(info, "types",
			    type_count_rows(tally->types.items, tally->types.len, SIZE_MAX));
	json_object_update_missing(info, trace->meta);
	return info;
}

static void put_fact(struct buf *out, const char *label, const char *value)
{
	size_t start = out->len;

	wrap_put(out, bytes_of(value), (struct margins){ PAGE_WIDTH, LABEL_WIDTH, LABEL_WIDTH });
	if (*value)
		memcpy(out->data + start, label, MIN(strlen(label), LABEL_WIDTH));
}

static void put_provenance(struct buf *out, const struct trace *trace)
{
	static const char *const facts[][2] = {
		{ "host", "host" },	    { "kernel", "kernel" }, { "machine", "machine" },
		{ "recorder", "recorder" }, { "scope", "scope" },   { "clock", "clock" },
		{ "ended by", "ended_by" },
	};
	const json_t *words = json_object_get(trace->meta, "command_line");
	struct buf line = {};

	for (size_t i = 0; i < json_array_size(words); i++) {
		const char *word = json_string_value(json_array_get(words, i));

		if (word)
			buf_printf(&line, strpbrk(word, " *?&|<>()$;\"") ? "%s'%s'" : "%s%s",
				   i ? " " : "", word);
	}
	put_fact(out, "command", buf_string(&line));
	buf_free(&line);
	for (size_t i = 0; i < COUNT_OF(facts); i++)
		put_fact(out, facts[i][0], trace_meta(trace, facts[i][1]));
}

static void put_text(struct buf *out, const struct source *source, const struct tally *tally,
		     const json_t *info)
{
	const struct trace *trace = source->traces.items[0];
	const json_t *wall = json_object_get(info, "start_wall_ns"),
		     *load = json_object_get(info, "load_at_start");
	uint64_t start = json_amount(info, "start_ts");
	uint64_t end = json_amount(info, "end_ts");
	const struct loss *loss = &tally->all.loss;

	put_provenance(out, trace);
	if (load)
		buf_printf(out, "load      %.2f at the start\n", json_number_value(load));
	if (wall)
		put_fact(out, "started", human_wall_time(json_integer_value(wall)).text);
	if (trace->counts_ns)
		buf_printf(out, "duration  %s, from %s to %s\n", human_duration(end - start).text,
			   human_seconds(start).text, human_seconds(end).text);
	buf_printf(out, "events    %s\nlost      %s%s", human_count(tally->all.events).text,
		   loss->uncounted_gaps ? "at least " : "", human_count(loss->lost).text);
	if (loss->gaps)
		buf_printf(out, ", in %s gap%s; every CPU is complete from %s",
			   human_count(loss->gaps).text, plural(loss->gaps),
			   human_seconds(loss->until).text);
	buf_printf(out, "\nfile      %s, %s\n\n", human_size(source->bytes).text,
		   source->damage_count ? "NOT whole" : "whole");
	table_put(out, cpu_columns, json_object_get(info, "cpus"), FORMAT_TEXT);
	if (tally->all.events)
		buf_putc(out, '\n');
	table_put(out, type_count_columns, json_object_get(info, "types"), FORMAT_TEXT);
}

int info_write(struct source *source, enum result_format format, struct error *err)
{
	struct tally tally = {};
	struct buf out = {};
	int result = source_each(source, take, &tally, err);

	if (!result) {
		json_t *info = describe(source, &tally);

		if (format == FORMAT_TEXT)
			put_text(&out, source, &tally, info);
		else if (format == FORMAT_JSON)
			json_put_line(&out, json_incref(info));
		else
			table_put(&out, type_count_columns, json_object_get(info, "types"), format);
		json_decref(info);
		result = result_flush(&out, err);
	}
	vec_free(&tally.cpus);
	vec_free(&tally.types);
	buf_free(&out);
	return result;
}
