/* Who was off the CPUs, where in their code, for how long, and who woke them. */
#include "lib/base/escape.h"
#include "lib/base/units.h"
#include "lib/base/wrap.h"
#include "plugins/absences.h"
#include "plugins/ranking.h"

#define DEFAULT_TOP 10
#define WAKERS_SHOWN 3
#define INDENT 12

struct offcpu {
	struct absences absences;
	struct needs needs;
};

static const struct option_row options[] = {
	{ 0, "state", "LIST", STATE_OPTION_HELP, absence_letters_set, 0 },
	{},
};

static const struct table_column columns[] = {
	{ "pid", "PID", CELL_NUMBER },
	{ "comm", "TASK", CELL_TEXT },
	{ "state", "STATE", CELL_TEXT },
	{ "total_ns", "TOTAL", CELL_DURATION },
	{ "count", "COUNT", CELL_COUNT },
	{ "max_ns", "MAX", CELL_DURATION },
	{ "unfinished", nullptr, CELL_COUNT },
	{ "kernel_stack", nullptr, CELL_TEXT },
	{ "user_stack", nullptr, CELL_TEXT },
	{ "wakers", nullptr, CELL_TEXT },
	{},
};

static int plan(void *, const struct view_request *, struct capture_spec *spec, struct error *)
{
	absences_plan(spec);
	spec->notes_stuck_tasks = true;
	return 0;
}

static int take(void *context, const struct batch *batch, struct error *)
{
	struct offcpu *offcpu = context;

	batch_for_each(event, batch) {
		needs_see(&offcpu->needs, event->type);
		absences_follow(&offcpu->absences, event);
	}
	return 0;
}

static json_t *frames_json(const struct stack_names *names, uint32_t number)
{
	struct named_stack stack = stack_of(names, number);
	json_t *frames = json_array();

	for (size_t i = 0; i < stack.depth; i++)
		json_array_append_new(frames, json_text(stack_frame_name(names, stack.frames[i])));
	return frames;
}

static json_t *wakers_json(const struct absence *absence)
{
	struct ranking ranking = {};

	map_for_each(entry, &absence->wakers) {
		const struct waker *waker = entry->value;

		ranking_add(
			&ranking, (double)waker->ns,
			json_pack("{sosososo}", "pid",
				  waker->task.pid < 0 ? json_null() : json_integer(waker->task.pid),
				  "comm", json_text(waker->task.comm), "count",
				  json_count(waker->count), "ns", json_count(waker->ns)));
	}
	return ranking_take(&ranking, SIZE_MAX);
}

static json_t *absence_row(const struct absences *absences, const struct absence *absence)
{
	const struct departure *departure = &absence->departure;
	json_t *row =
		task_identity(&absences->states, absences->states.lives.items[departure->life]);

	json_object_set_new(row, "state", json_sprintf("%c", departure->letter));
	json_object_set_new(row, "total_ns", json_count(absence->ns));
	json_object_set_new(row, "count", json_count(absence->count));
	json_object_set_new(row, "max_ns", json_count(absence->most));
	json_object_set_new(row, "unfinished", json_count(absence->unfinished));
	json_object_set_new(row, "kernel_stack",
			    frames_json(&absences->stacks, departure->kernel_stack));
	json_object_set_new(row, "user_stack",
			    frames_json(&absences->stacks, departure->user_stack));
	json_object_set_new(row, "wakers", wakers_json(absence));
	return row;
}

/* The label, then the strings, in lines that fit. */
static void put_wrapped(struct buf *out, const char *label, const json_t *items,
			const char *separator)
{
	struct buf item = {};
	size_t line = out->len;

	for (size_t i = 0; i < json_array_size(items); i++) {
		item.len = 0;
		escape_terminal(&item, bytes_of(json_string_value(json_array_get(items, i))));
		buf_puts(&item, i + 1 < json_array_size(items) ? separator : "");
		if (i && out->len - line + 1 + item.len > PAGE_WIDTH) {
			buf_putc(out, '\n');
			line = out->len;
		}
		if (out->len == line)
			buf_printf(out, "  %-*s", INDENT - 3, i ? "" : label);
		buf_printf(out, " %s", buf_string(&item));
	}
	buf_puts(out, json_array_size(items) ? "\n" : "");
	buf_free(&item);
}

static void put_card(struct buf *out, const json_t *row)
{
	const json_t *wakers = json_object_get(row, "wakers");
	uint64_t count = json_amount(row, "count");
	json_t *phrases = json_array();

	buf_printf(out, "%s  ", human_duration(json_amount(row, "total_ns")).text);
	escape_terminal(out, bytes_of(json_member_text(row, "comm")));
	buf_printf(out, " (pid %d%s", (int)json_amount(row, "pid"),
		   *json_member_text(row, "host") ? " on " : "");
	escape_terminal(out, bytes_of(json_member_text(row, "host")));
	buf_printf(out, ") in state %s, %s time%s, at most %s\n", json_member_text(row, "state"),
		   human_count(count).text, plural(count),
		   human_duration(json_amount(row, "max_ns")).text);
	for (size_t i = 0; i < MIN(json_array_size(wakers), WAKERS_SHOWN); i++) {
		const json_t *waker = json_array_get(wakers, i);
		struct short_text times = human_count(json_amount(waker, "count"));

		json_array_append_new(
			phrases,
			json_is_null(json_object_get(waker, "pid"))
				? json_sprintf("%s x%s", json_member_text(waker, "comm"),
					       times.text)
				: json_sprintf("%s (pid %d) x%s", json_member_text(waker, "comm"),
					       (int)json_amount(waker, "pid"), times.text));
	}
	if (json_array_size(wakers) > WAKERS_SHOWN)
		json_array_append_new(
			phrases, json_sprintf("%zu more", json_array_size(wakers) - WAKERS_SHOWN));
	if (json_amount(row, "unfinished"))
		json_array_append_new(
			phrases, json_sprintf("nobody yet x%s",
					      human_count(json_amount(row, "unfinished")).text));
	put_wrapped(out, "woken by", phrases, ",");
	put_wrapped(out, "kernel", json_object_get(row, "kernel_stack"), " <");
	put_wrapped(out, "user", json_object_get(row, "user_stack"), " <");
	json_decref(phrases);
}

static int by_time(const void *left, const void *right)
{
	const struct absence *a = *(struct absence *const *)left,
			     *b = *(struct absence *const *)right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns)
			      : memcmp(&a->departure, &b->departure, sizeof(a->departure));
}

/* Tasks that were blocked for the whole trace. No event tells of them, but the recorder looked. */
static void add_stuck_rows(json_t *rows, const struct absences *absences,
			   const struct view_request *request)
{
	const struct source *source = absences->states.source;
	const struct pids *pids = &request->scope->pids;
	uint64_t from = MAX(source->start, source->hints.from),
		 to = MIN(source->settled, source->hints.to);

	if (!absences_include(absences, 'D') || source->traces.len > 1 ||
	    cpus_count(request->cpus) || to <= from)
		return;

	const json_t *stuck = json_object_get(source->traces.items[0]->meta, "stuck");

	for (size_t i = 0; i < json_array_size(stuck); i++) {
		const json_t *task = json_array_get(stuck, i);
		int pid = (int)json_amount(task, "pid"), tgid = (int)json_amount(task, "tgid");
		json_t *stack = json_array(), *frames = json_object_get(task, "kernel_stack");

		for (size_t at = 0; at < json_array_size(frames); at++)
			if (json_is_string(json_array_get(frames, at)))
				json_array_append(stack, json_array_get(frames, at));
		if (!pids->len || pids_contain(pids, pid) || pids_contain(pids, tgid))
			json_array_append_new(
				rows, json_pack("{sisosssosisosisOs[]s[]}", "pid", pid, "comm",
						json_text(json_member_text(task, "comm")), "state",
						"D", "total_ns", json_count(to - from), "count", 1,
						"max_ns", json_count(to - from), "unfinished", 1,
						"kernel_stack", stack, "user_stack", "wakers"));
		json_decref(stack);
	}
}

static void put_result(struct buf *out, struct absences *absences,
		       const struct view_request *request)
{
	enum result_format format = request->format;
	json_t *rows = json_array(), *notes = absences_notes(absences);
	json_t *result = json_pack("{sososo}", "stacks", rows, "notes", notes, "dropped",
				   json_count(absences->dropped));

	result_set_loss(result, &absences->states.loss);
	vec_sort(&absences->list, by_time);
	add_stuck_rows(rows, absences, request);

	size_t total = json_array_size(rows) + absences->list.len;
	size_t shown = MIN(row_limit(request->top, format, DEFAULT_TOP), total);

	while (json_array_size(rows) > shown)
		json_array_remove(rows, shown);
	for (size_t i = 0; json_array_size(rows) < shown; i++)
		json_array_append_new(rows, absence_row(absences, absences->list.items[i]));
	for (size_t i = 0; format == FORMAT_TEXT && i < shown; i++) {
		buf_puts(out, i ? "\n" : "");
		put_card(out, json_array_get(rows, i));
	}
	if (format == FORMAT_JSON)
		json_put_line(out, json_incref(result));
	else if (format != FORMAT_TEXT)
		section_put(out, nullptr, columns, rows, format);
	else if (shown < total)
		buf_printf(out, "\nand %zu more; --top shows them\n", total - shown);
	notes_put(out, notes, format);
	json_decref(result);
}

static int run(void *settings, const struct view_request *request, struct source *source,
	       struct error *err)
{
	struct offcpu offcpu = {};
	struct buf out = {};

	absences_init(&offcpu.absences, states_for_view(request, source), *(unsigned *)settings);

	int result = source_each(source, take, &offcpu, err);

	states_finish(&offcpu.absences.states);
	if (!result)
		result = task_times_check(&offcpu.absences.states, &offcpu.needs, OFFCPU_EVENTS,
					  err);
	if (!result) {
		put_result(&out, &offcpu.absences, request);
		result = result_flush(&out, err);
	}
	buf_free(&out);
	needs_free(&offcpu.needs);
	absences_free(&offcpu.absences);
	return result;
}

const struct view offcpu_view = {
	.name = "offcpu",
	.usage = "[options] [-- COMMAND]",
	.summary = "where tasks slept or were blocked, for how long, and who woke them",
	.examples = "ktrace offcpu -p 1234 --duration 10s\n"
		    "ktrace offcpu --state D --duration 10s\n"
		    "ktrace offcpu -i trace.ktr --top 3",
	.options = options,
	.settings_size = sizeof(unsigned),
	.applies_cpus = true,
	.plan = plan,
	.run = run,
};
