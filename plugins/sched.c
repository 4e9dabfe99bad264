/* Where each task's and each CPU's time went. */
#include "latency/handlers.h"
#include "plugins/sched_lanes.h"
#include "plugins/sched_runs.h"
#include "plugins/task_times.h"

#define DEFAULT_TOP 20

struct sched_settings {
	bool timeline;
	enum task_state order; /* STATE_UNKNOWN unless --sort chose one */
};

struct sched {
	struct states states;
	struct needs needs;
	struct run_list runs;
	struct lanes lanes;
};

static const struct table_column cpu_columns[] = {
	{ "cpu", "CPU", CELL_NUMBER },
	{ "busy_ns", "BUSY", CELL_DURATION },
	{ "idle_ns", "IDLE", CELL_DURATION },
	{ "irq_ns", "INTERRUPTS", CELL_DURATION },
	{ "unknown_ns", "UNKNOWN", CELL_DURATION },
	{ "switches", "SWITCHES", CELL_COUNT },
	{},
};

static int set_order(void *target, const char *text, struct error *err)
{
	static const char *const names[] = { "run", "wait", "sleep", "blocked", nullptr };
	int chosen = option_choose(names, text, err);

	*(enum task_state *)target = STATE_RUNNING + chosen;
	return MIN(chosen, 0);
}

static const struct option_row options[] = {
	{ 0, "timeline", nullptr, "list each run, with the sleep and the wait before it",
	  option_flag, offsetof(struct sched_settings, timeline) },
	{ 0, "sort", "KEY", "run (the default), wait, sleep or blocked", set_order,
	  offsetof(struct sched_settings, order) },
	{},
};

static int check(void *data, const struct view_request *request, struct error *err)
{
	const struct sched_settings *settings = data;
	bool is_picture = request->format == FORMAT_SVG;

	if (settings->timeline && is_picture)
		return fail_usage(err, "choose --timeline or --format svg");
	if ((settings->timeline || is_picture) && (request->top || settings->order))
		return fail_usage(err, "%s shows every run in the order of time, so it takes no %s",
				  is_picture ? "--format svg" : "--timeline",
				  request->top ? "--top" : "--sort");
	return 0;
}

static int plan(void *, const struct view_request *, struct capture_spec *spec, struct error *)
{
	struct strings handlers = {};

	task_times_plan(spec);
	strings_split(&handlers, HANDLER_EVENTS, ",");
	vec_for_each(pattern, &handlers)
		spec_add_events(spec, *pattern)->optional = true;
	strings_free(&handlers);
	spec->scope.only_watched = scope_names_tasks(&spec->scope);
	return 0;
}

static int take(void *context, const struct batch *batch, struct error *err)
{
	struct sched *sched = context;

	batch_for_each(event, batch) {
		const struct machine *machine = states_follow(&sched->states, event);

		needs_see(&sched->needs, event->type);
		if (unlikely(event_is_gap(event)) && sched->states.context == &sched->lanes)
			lanes_add_gap(&sched->lanes, machine, event);
	}
	if (!sched->runs.out.len)
		return 0;
	if (clock_check(sched->states.source, err) || states_check(&sched->states, err))
		return -1;
	return result_flush(&sched->runs.out, err);
}

static json_t *cpu_rows(const struct states *states)
{
	json_t *rows = json_array();

	vec_for_each(each, &states->machines) {
		const struct machine *machine = *each;

		for (int number = 0; !machine->some_tasks && number < (int)machine->cpus.len;
		     number++) {
			const struct cpu_state *cpu = &machine->cpus.items[number];

			if (!cpu->seen || !states_want_cpu(states, number))
				continue;

			json_t *row = json_pack("{sisososososo}", "cpu", number, "busy_ns",
						json_count(cpu->ns[CPU_BUSY]), "idle_ns",
						json_count(cpu->ns[CPU_IDLE]), "irq_ns",
						machine->has_interrupts
							? json_count(cpu->ns[CPU_INTERRUPTED])
							: json_null(),
						"unknown_ns", json_count(cpu->ns[CPU_UNKNOWN]),
						"switches", json_count(cpu->switches));

			card_set_host(row, states->source, machine->trace);
			json_array_append_new(rows, row);
		}
	}
	return rows;
}

static void put_tables(struct buf *out, const struct states *states, enum task_state order,
		       const struct view_request *request, json_t *notes)
{
	enum result_format format = request->format;
	size_t wanted = 0;
	json_t *tasks = task_rows(states, order, row_limit(request->top, format, DEFAULT_TOP));
	json_t *cpus = cpu_rows(states);
	json_t *result = json_pack("{sososO}", "tasks", tasks, "cpus", cpus, "notes", notes);

	result_set_loss(result, &states->loss);
	vec_for_each(life, &states->lives)
		wanted += (*life)->wanted;
	if (format == FORMAT_JSON)
		json_put_line(out, json_incref(result));
	else
		section_put(out, nullptr, task_columns, tasks, format);
	if (format == FORMAT_TEXT && wanted > json_array_size(tasks))
		buf_printf(out, "and %zu more; --top shows them\n",
			   wanted - json_array_size(tasks));
	if (format == FORMAT_TEXT)
		section_put(out, "CPUs", cpu_columns, cpus, format);
	notes_put(out, notes, format);
	json_decref(result);
}

static int run(void *data, const struct view_request *request, struct source *source,
	       struct error *err)
{
	const struct sched_settings *settings = data;
	struct sched sched = {
		.states = states_for_view(request, source),
		.runs = { .states = &sched.states, .format = request->format },
		.lanes = { .states = &sched.states },
	};
	struct buf *out = &sched.runs.out;

	if (settings->timeline || request->format == FORMAT_SVG) {
		sched.states.on_spell = settings->timeline ? run_list_add : lanes_add_spell;
		sched.states.context = settings->timeline ? (void *)&sched.runs : &sched.lanes;
	}

	int result = source_each(source, take, &sched, err);

	states_finish(&sched.states);
	if (!result)
		result = task_times_check(&sched.states, &sched.needs, SCHED_EVENTS, err);
	if (!result) {
		json_t *notes = task_times_notes(&sched.states);

		if (settings->timeline)
			run_list_finish(&sched.runs, notes);
		else if (request->format == FORMAT_SVG)
			lanes_draw(&sched.lanes, out);
		else
			put_tables(out, &sched.states, MAX(settings->order, STATE_RUNNING), request,
				   notes);
		json_decref(notes);
		result = result_flush(out, err);
	}
	lanes_free(&sched.lanes);
	run_list_free(&sched.runs);
	needs_free(&sched.needs);
	states_free(&sched.states);
	return result;
}

const struct view sched_view = {
	.name = "sched",
	.usage = "[options] [-- COMMAND]",
	.summary = "each task's time running, waiting for a CPU, asleep and blocked",
	.examples = "ktrace sched --duration 5s --sort wait\n"
		    "ktrace sched -F -- make\n"
		    "ktrace sched -i trace.ktr -p 1234 --timeline\n"
		    "ktrace sched -i trace.ktr --format svg > cpus.svg",
	.options = options,
	.settings_size = sizeof(struct sched_settings),
	.extra_formats = 1 << FORMAT_SVG,
	.applies_cpus = true,
	.check = check,
	.plan = plan,
	.run = run,
};
