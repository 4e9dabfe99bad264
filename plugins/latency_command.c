/* ktrace latency: its options and operands. */
#include "lib/base/suggest.h"
#include "lib/base/units.h"
#include "plugins/latency_settings.h"

#define IN_SETTINGS(field) offsetof(struct latency_settings, field)
#define USUAL_WORST 5
/* A threshold can be so low that everything is above it. */
#define WORST_ABOVE_THRESHOLD 1000

static int set_by(void *target, const char *text, struct error *err)
{
	static const char *const names[] = { "task", "cpu", "prio", "name", nullptr };
	int choice = option_choose(names, text, err);

	*(enum latency_by *)target = BY_TASK + choice;
	return MIN(choice, 0);
}

static const struct option_row options[] = {
	{ 0, "by", "KEY", "the rows of the table: task, cpu, prio (wake-ups) or name", set_by,
	  IN_SETTINGS(options.by) },
	{ 0, "threshold", "TIME", "show every case that took this long, not only the worst",
	  option_duration, IN_SETTINGS(options.threshold) },
	{ 0, "interval", "TIME", "also a line of figures for each such stretch", option_seconds,
	  IN_SETTINGS(options.interval) },
	{ 0, "key", "FIELD", "span: pair by this field, or START_FIELD,END_FIELD, not by task",
	  option_text, IN_SETTINGS(options.key) },
	{ 0, "functions", nullptr, "kernel tracers: the calls that took the time in each section",
	  option_flag, IN_SETTINGS(sections.functions) },
	{ 0, "verbose", nullptr, "kernel tracers: every line of each section", option_flag,
	  IN_SETTINGS(sections.verbose) },
	{},
};

static int find_kind(struct latency_options *options, const struct strings *operands,
		     struct error *err)
{
	struct suggest near = { .typed = operands->len ? operands->items[0] : "" };

	for (const struct latency_kind *const *kind = latency_kinds; *kind; kind++) {
		if (!strcmp((*kind)->name, near.typed)) {
			options->kind = *kind;
			return 0;
		}
		suggest_offer(&near, (*kind)->name, (*kind)->name);
	}
	if (operands->len)
		(void)fail_usage(err, "'%s' is no kind of latency", near.typed);
	else
		(void)fail_usage(err, "name a kind of latency, such as: ktrace latency wakeup");
	if (operands->len && suggest_append(&near, err))
		return -1;
	for (const struct latency_kind *const *kind = latency_kinds; *kind; kind++)
		error_append(err, "%s %s", kind == latency_kinds ? "\nThe kinds:" : "",
			     (*kind)->name);
	return -1;
}

static int take_function(struct latency_settings *settings, const char *function, struct error *err)
{
	const char *event = probe_spec_add(&settings->probes, latency_probe_kind(function, false),
					   function, err);

	if (!event)
		return -1;
	if (settings->probes.list.items[0].offset || settings->probes.list.items[0].arguments.len)
		return fail_usage(err, "func takes a function alone: NAME, or BINARY:NAME");
	settings->function = settings->options.function = function;
	settings->options.probe = strchr(event, ':') + 1;
	return 0;
}

static int take_operands(struct latency_settings *settings, const struct strings *operands,
			 struct error *err)
{
	const struct latency_kind *kind = settings->options.kind;

	if (operands->len > 1 + kind->operands)
		return fail_usage(err, "'%s' has no place after %s; put -- before a command to run",
				  operands->items[1 + kind->operands], kind->name);
	if (kind == &func_kind && operands->len < 2)
		return fail_usage(err, "name a function: func vfs_read, or func ./server:handle");
	if (kind == &func_kind)
		return take_function(settings, operands->items[1], err);
	if (kind != &span_kind)
		return 0;
	if (operands->len < 3 || !*operands->items[1] || !*operands->items[2])
		return fail_usage(
			err, "name two events or markers: span sys_enter_read sys_exit_read, or "
			     "span marker:begin marker:end");
	settings->options.start = operands->items[1];
	settings->options.end = operands->items[2];
	return 0;
}

static int check_options(const struct latency_settings *settings,
			 const struct view_request *request, struct error *err)
{
	enum result_format format = request->format;
	const struct latency_options *options = &settings->options;
	const struct latency_kind *kind = options->kind;

	if (options->by == BY_PRIO && !kind->has_priority)
		return fail_usage(err, "only wake-ups have a priority; use --by task or --by cpu");
	if (options->by == BY_NAME && !kind->name_keys[0])
		return fail_usage(err, "a %s has no name; use --by task or --by cpu", kind->noun);
	if (options->key && kind != &span_kind)
		return fail_usage(err, "--key is for span; %s knows what to pair", kind->name);
	if ((settings->sections.functions || settings->sections.verbose) && !kind->has_tracer)
		return fail_usage(
			err, "--functions and --verbose are for the wakeup and irqsoff families");
	if (options->interval && options->interval < NS_PER_MS)
		return fail_usage(err, "--interval is at least 1ms");
	if (options->interval && format == FORMAT_SVG)
		return fail_usage(err,
				  "a heat map chooses its own intervals; leave out --interval");
	if (format == FORMAT_SVG && (options->by || options->threshold || request->top))
		return fail_usage(err, "a heat map shows every case and no table; leave out %s",
				  options->by	 ? "--by"
				  : request->top ? "--top"
						 : "--threshold");
	return 0;
}

static int check(void *data, const struct view_request *request, struct error *err)
{
	struct latency_settings *settings = data;
	struct latency_options *options = &settings->options;

	if (find_kind(options, &request->operands, err) ||
	    take_operands(settings, &request->operands, err) ||
	    check_options(settings, request, err))
		return -1;
	options->worst = request->top	      ? request->top
			 : options->threshold ? WORST_ABOVE_THRESHOLD
					      : USUAL_WORST;
	options->heat = request->format == FORMAT_SVG;
	options->no_children = request->scope->no_children;
	options->cpus = cpus_count(request->cpus) ? request->cpus : nullptr;
	/* A live trace names the tasks itself, or holds no others. */
	options->pids = request->live ? nullptr : &request->scope->pids;
	settings->sections.tracer = options->kind->name;
	settings->sections.top = request->top;
	settings->sections.threshold = options->threshold;
	return 0;
}

static void release(void *data)
{
	probe_spec_free(&((struct latency_settings *)data)->probes);
}

const struct view latency_view = {
	.name = "latency",
	.usage = "KIND [options] [-- COMMAND]",
	.summary = "how long things took, and what the worst cases were",
	.examples =
		"ktrace latency wakeup --duration 10s     who waited for a CPU, and behind what\n"
		"ktrace latency wakeup_rt --interval 1s   real-time tasks only; also wakeup_dl\n"
		"ktrace latency irqsoff                   also preemptoff and preemptirqsoff\n"
		"ktrace latency irq                       interrupt handlers and softirqs\n"
		"ktrace latency syscall -F -- make        a command's system calls\n"
		"ktrace latency block --threshold 50ms    every slow disk request\n"
		"ktrace latency lock -p 1234              kernel locks and futexes\n"
		"ktrace latency func vfs_fsync            a kernel function, or BINARY:FUNCTION\n"
		"ktrace latency span marker:begin marker:end --key id     any two events or "
		"markers\n"
		"ktrace latency wakeup -i trace.ktr --format svg > heat.svg",
	.options = options,
	.settings_size = sizeof(struct latency_settings),
	.most_operands = 3,
	.extra_formats = 1 << FORMAT_SVG,
	.applies_cpus = true,
	.check = check,
	.plan = latency_plan,
	.run = latency_run,
	.release = release,
};
