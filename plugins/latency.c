/* Runs a measurement, joins it with a kernel tracer's cards, and writes the result. */
#include "lib/base/units.h"
#include "plugins/latency_result.h"
#include "plugins/latency_settings.h"

#define USUAL_ROWS 10

struct run {
	const struct latency_settings *settings;
	const struct view_request *request;
	struct latency *latency;
	struct needs needs;
	struct sections *sections;
	struct sections *longest;   /* the same, with room for one card */
	const struct trace *traced; /* the trace whose tracer's cards are shown, or NULL */
	bool has_events;
	uint64_t intervals;
	struct buf out;
};

static void on_type(void *context, const struct event_type *type)
{
	needs_see(&((struct run *)context)->needs, type);
}

static void on_own_event(void *context, const struct event *event, const struct family *family)
{
	struct run *run = context;
	const struct cpus *cpus = run->settings->options.cpus;

	if (!run->traced && sections_were_traced(run->sections, event->type->trace))
		run->traced = event->type->trace;
	if (event->type->trace != run->traced || (cpus && !cpus_has(cpus, event->cpu)))
		return;
	sections_take(run->sections, event, family);
	sections_take(run->longest, event, family);
}

static int on_interval(void *context, const struct latency_interval *interval, struct error *err)
{
	struct run *run = context;
	enum result_format format = run->request->format;
	json_t *rows = json_pack("[o]", latency_interval_json(interval));
	bool is_first = !run->intervals++;
	size_t start = run->out.len;
	struct error lack;

	if (format == FORMAT_TEXT)
		latency_put_interval(&run->out, json_array_get(rows, 0), is_first);
	else
		table_put(&run->out, latency_interval_columns, rows, format);
	json_decref(rows);
	if (format == FORMAT_CSV && !is_first) {
		char *heading = buf_string(&run->out) + start, *row = strchr(heading, '\n') + 1;

		run->out.len -= row - heading;
		memmove(heading, row, run->out.len - start);
	}
	/* A row of zeroes would be false if the trace turned out to lack the events. */
	run->has_events =
		run->has_events || run->request->live ||
		!latency_check_needs(run->settings, &run->needs, run->latency->source, &lack);
	return run->has_events ? result_flush(&run->out, err) : 0;
}

static void add_note(json_t *notes, const char *text)
{
	if (*text)
		json_array_append_new(notes, json_text(text));
}

static bool lacks(const struct run *run, const char *choices)
{
	return run->has_events && !needs_met(&run->needs, run->latency->source, choices);
}

static const char *why_empty(const struct run *run)
{
	const struct latency_options *options = &run->latency->options;
	const struct latency_kind *kind = options->kind;

	if (run->latency->dropped)
		return "";
	if (kind == &span_kind && options->key)
		return "No end followed a start with the same key.";
	if (kind == &span_kind)
		return "No end followed a start in the same task; --key pairs across tasks.";
	if (kind == &wakeup_rt_kind || kind == &wakeup_dl_kind)
		return "No task of that class was woken; 'ktrace latency wakeup' measures every "
		       "task.";
	if (kind == &func_kind)
		return "No call both began and returned in the trace. A copy that was inlined is "
		       "not seen.";
	if (scope_names_tasks(run->request->scope) || options->cpus)
		return "The tasks and CPUs that were asked for had none that both began and ended "
		       "in the trace.";
	return "The events were traced, but none both began and ended in the trace.";
}

/* What limits the result, or explains an empty one. */
static json_t *notes_of(const struct run *run)
{
	const struct latency *latency = run->latency;
	const struct latency_kind *kind = latency->options.kind;
	json_t *notes = json_array();
	struct buf text = {};

	latency_put_loss(&text, latency);
	add_note(notes, buf_string(&text));
	buf_free(&text);
	if (latency->unended)
		json_array_append_new(notes, json_sprintf("%s start%s had no end.",
							  human_count(latency->unended).text,
							  plural(latency->unended)));
	if (kind->has_priority && lacks(run, irq_kind.needs[0]) && latency->all.count &&
	    !run->request->live)
		add_note(notes,
			 "No interrupt events were seen, so their time counts as that of the "
			 "task they hit.");
	if (kind == &lock_kind && lacks(run, "lock:contention_begin"))
		add_note(notes, "Only futexes are measured: kernel locks need the lock events of "
				"Linux 5.19.");
	if (kind == &lock_kind && lacks(run, "syscalls:sys_enter_futex"))
		add_note(notes,
			 "Only kernel locks are measured: futexes need the syscalls events.");
	if (!latency->all.count && run->has_events)
		add_note(notes, why_empty(run));
	return notes;
}

/* The irqsoff tracers time every section as the events do, and also have its stack. */
static bool tracer_has_the_worst(const struct run *run)
{
	return run->traced && (!run->has_events || run->latency->options.kind->per_cpu);
}

static void add_tracer(const struct run *run, json_t *result)
{
	json_t *cards = sections_json(run->sections, run->traced);
	json_t *longest = json_object_get(json_array_get(cards, 0), "ns");
	static const char *const unknown[] = { "p50_ns",  "p90_ns",  "p99_ns",
					       "p999_ns", "mean_ns", "total_ns" };

	json_array_append_new(json_object_get(result, "sources"), json_string("tracer"));
	json_object_set_new(result, "tracer_notes", sections_caveats(run->sections, run->traced));
	json_object_set_new(result, "tracer_worst", cards);
	if (!tracer_has_the_worst(run))
		return;
	json_object_set(result, "worst", cards);
	if ((uint64_t)json_integer_value(longest) > run->latency->all.most)
		json_object_set(result, "max_ns", longest);
	if (run->has_events)
		return;
	json_object_set_new(result, "count", json_count(json_array_size(cards)));
	for (size_t i = 0; i < COUNT_OF(unknown); i++)
		json_object_set_new(result, unknown[i], json_null());
}

static char *title_of(const struct latency_settings *settings)
{
	const struct latency_options *options = &settings->options;

	if (options->kind == &span_kind)
		return mem_printf("Time from %s to %s", options->start, options->end);
	if (options->kind == &func_kind)
		return mem_printf("Time in %s, sleep included", settings->function);
	return mem_strdup(options->kind->title);
}

/* Beside the worst of all wake-ups, the long cards of the few that the tracer saw would be noise.
 */
static void put_text(struct run *run, const json_t *result, const char *title)
{
	const struct section_options *asked = &run->settings->sections;
	bool wants_detail = asked->top || asked->threshold || asked->functions || asked->verbose;

	if (run->intervals)
		buf_putc(&run->out, '\n');
	if (run->has_events)
		latency_put_text(&run->out, run->latency, result, title,
				 !tracer_has_the_worst(run));
	if (run->has_events && run->traced)
		buf_putc(&run->out, '\n');
	if (run->traced)
		sections_put_text(wants_detail || tracer_has_the_worst(run) ? run->sections
									    : run->longest,
				  run->traced, &run->out);
}

/* Rows have no place for the notes, so those go to standard error. */
static void put_rows(struct run *run, const json_t *result)
{
	static const struct table_column card_columns[] = {
		{ "ns", "", CELL_DURATION }, { "ts", "", CELL_TIME },	{ "cpu", "", CELL_NUMBER },
		{ "pid", "", CELL_NUMBER },  { "comm", "", CELL_TEXT }, {},
	};
	struct table_column columns[LATENCY_MOST_COLUMNS];

	latency_columns(run->latency, columns);
	if (!run->latency->options.interval)
		table_put(&run->out, run->has_events ? columns : card_columns,
			  json_object_get(result, run->has_events ? "rows" : "worst"),
			  run->request->format);
	notes_put(&run->out, json_object_get(result, "notes"), run->request->format);
	notes_put(&run->out, json_object_get(result, "tracer_notes"), run->request->format);
}

static int write_result(struct run *run, struct error *err)
{
	const struct view_request *request = run->request;
	size_t rows = row_limit(request->top, request->format, USUAL_ROWS);
	json_t *result = latency_result(run->latency, rows);
	char *title = title_of(run->settings);

	json_object_set_new(result, "notes", notes_of(run));
	if (run->traced)
		add_tracer(run, result);
	if (run->has_events)
		json_array_append_new(json_object_get(result, "sources"), json_string("events"));
	if (request->format == FORMAT_TEXT)
		put_text(run, result, title);
	else if (request->format == FORMAT_JSON)
		json_put_line(&run->out, json_incref(result));
	else if (request->format == FORMAT_SVG)
		latency_put_svg(&run->out, run->latency, title);
	else
		put_rows(run, result);
	json_decref(result);
	free(title);
	return result_flush(&run->out, err);
}

static int measure(struct run *run, struct source *source, struct error *err)
{
	if (latency_read(run->latency, source, err))
		return -1;
	vec_for_each(trace, &source->traces) {
		if (!sections_were_traced(run->sections, *trace))
			continue;
		if (!run->traced)
			run->traced = *trace;
		else if (run->traced != *trace)
			note("the tracer's sections are those of %s; for those of %s, read its "
			     "file alone",
			     trace_origin(run->traced), trace_origin(*trace));
	}
	run->has_events = !latency_check_needs(run->settings, &run->needs, source, err);

	const char *option = latency_option_for_events(&run->settings->options);

	if (run->has_events || (run->traced && !option))
		return write_result(run, err);
	if (run->traced)
		error_prefix(err, "%s needs more than a tracer's worst sections, and ", option);
	return -1;
}

int latency_run(void *data, const struct view_request *request, struct source *source,
		struct error *err)
{
	const struct latency_settings *settings = data;
	struct run run = { .settings = settings, .request = request };
	struct latency_options options = settings->options;

	options.context = &run;
	options.on_type = on_type;
	options.on_interval = on_interval;
	options.on_own_event = options.kind->has_tracer ? on_own_event : nullptr;
	run.latency = latency_new(&options);
	run.sections = sections_new(&settings->sections);
	run.longest =
		sections_new(&(struct section_options){ .tracer = options.kind->name, .top = 1 });

	int result = measure(&run, source, err);

	sections_free(run.sections);
	sections_free(run.longest);
	latency_free(run.latency);
	needs_free(&run.needs);
	buf_free(&run.out);
	return result;
}
