#include <sys/stat.h>

#include "cmd/output_options.h"
#include "cmd/trace_cmd.h"
#include "lib/base/escape.h"
#include "plugins/info.h"
#include "plugins/latency_settings.h"
#include "plugins/summary.h"

struct report_settings {
	struct output_settings output;
	bool summary;
	bool statistics;
	bool wakeups;
};

static const struct option_row report_options[] = {
	{ 0, "summary", nullptr, "in place of the events, a first look at what they show",
	  option_flag, offsetof(struct report_settings, summary) },
	{ 'w', "wakeups", nullptr, "after the events, what 'ktrace latency wakeup' gives",
	  option_flag, offsetof(struct report_settings, wakeups) },
	{ 0, "stat", nullptr, "in place of the events, their counts and losses by CPU", option_flag,
	  offsetof(struct report_settings, statistics) },
	{},
};

static const struct option_group groups[] = {
	{ "Which events", input_options, 0 },
	{ nullptr, selection_options, 0 },
	{ nullptr, time_range_options, 0 },
	{ "Output", output_option_rows, 0 },
	{ nullptr, report_options, 0 },
	{ nullptr, trace_cmd_report_options, 0 },
	{},
};

/* What info gives, and the kernel's own counters if trace-cmd saved them. */
static int write_statistics(struct source *source, enum result_format format, struct error *err)
{
	struct strings lines = {};
	struct buf out = {};

	if (info_write(source, format, err))
		return -1;
	if (format == FORMAT_TEXT)
		strings_split(&lines, trace_meta(source->traces.items[0], "cpu_stats"), "\n");
	vec_for_each(line, &lines) {
		if (!strncmp(*line, "CPU:", 4) || !strncmp(*line, "Buffer:", 7))
			buf_putc(&out, '\n');
		escape_terminal(&out, bytes_of(*line));
		buf_putc(&out, '\n');
	}

	int result = result_flush(&out, err);

	strings_free(&lines);
	buf_free(&out);
	return result;
}

/* For a result that takes the place of the events. */
static int run_result(struct output_settings *settings, const struct arguments *arguments,
		      int (*write)(struct source *, enum result_format, struct error *),
		      struct error *err)
{
	const char *name = settings->output->name;
	enum result_format format = !strcmp(name, "jsonl") ? FORMAT_JSON
				    : !strcmp(name, "csv") ? FORMAT_CSV
							   : FORMAT_TEXT;

	if (strcmp(settings->path, "-") != 0 || settings->output->is_binary)
		return fail_usage(err, "this result goes to standard output, as text, JSON or CSV");

	struct source *source = output_open(settings, arguments, err);

	return source ? reading_finish(source, write(source, format, err), err) : -1;
}

/* Reads the files again, with every event: a filter would leave wake-ups with the wrong switch. */
static int write_wakeups(struct output_settings *settings, struct error *err)
{
	const struct view *view = &latency_view;
	struct reading_options whole = settings->reading;
	struct scope_spec scope = { .pids = whole.selection.pids };
	struct view_request request = { .scope = &scope,
					.cpus = &settings->reading.selection.cpus };
	void *own = mem_zalloc(1, view->settings_size);
	struct source *source = nullptr;

	whole.selection.rules.len = whole.selection.pids.len = whole.timeline.logs.len = 0;
	whole.selection.cpus = (struct cpus){};
	strings_add(&request.operands, "wakeup");
	if (!view->check(own, &request, err))
		source = reading_open(&whole, nullptr, &(struct source_options){}, err);

	int result =
		source ? reading_finish(source, view->run(own, &request, source, err), err) : -1;

	if (view->release)
		view->release(own);
	strings_free(&request.operands);
	free(own);
	return result;
}

static bool reads_a_pipe(const struct strings *files)
{
	struct stat status;

	vec_for_each(file, files)
		if (!strcmp(*file, "-") || (!stat(*file, &status) && S_ISFIFO(status.st_mode)))
			return true;
	return false;
}

static int check_wakeups(const struct output_settings *settings, const struct arguments *arguments,
			 struct error *err)
{
	const char *name = settings->output->name;

	if (settings->redact || (strcmp(name, "text") != 0 && strcmp(name, "trace-cmd") != 0))
		return fail_usage(
			err,
			"-w goes with plain text; otherwise use 'ktrace latency wakeup -i FILE'");
	if (reads_a_pipe(&settings->reading.files) || reads_a_pipe(&arguments->operands))
		return fail_usage(err,
				  "-w reads the trace twice, so it needs a file; for a pipe, use "
				  "'ktrace latency wakeup -i -'");
	return 0;
}

static int run(const struct subcommand *, void *data, const struct arguments *arguments,
	       struct error *err)
{
	struct report_settings *report = data;
	struct output_settings *settings = &report->output;

	if (!settings->path)
		settings->path = "-";
	if (!settings->output)
		settings->output = output_for_path(settings->path, "text");
	if (report->summary + report->statistics + report->wakeups > 1)
		return fail_usage(err, "choose one of --summary, --stat and -w");
	if (output_check_options(&settings->options,
				 report->summary      ? "--summary"
				 : report->statistics ? "--stat"
						      : settings->output->name,
				 err))
		return -1;
	if (report->summary)
		return run_result(settings, arguments, summary_write, err);
	if (report->statistics)
		return run_result(settings, arguments, write_statistics, err);
	if ((report->wakeups && check_wakeups(settings, arguments, err)) ||
	    output_run(settings, arguments, err))
		return -1;
	return report->wakeups ? write_wakeups(settings, err) : 0;
}

const struct subcommand report_command = {
	.name = "report",
	.usage = "[options] [FILE...]",
	.summary = "print a trace's events on one timeline",
	.examples = "ktrace report\n"
		    "ktrace report --format trace-cmd     # short scheduler lines\n"
		    "ktrace report -F 'sched_switch: prev_state & 2' --time wall\n"
		    "ktrace report --from +2s --to +2.5s --format jsonl app.ktr",
	.groups = groups,
	.settings_size = sizeof(struct report_settings),
	.most_operands = ANY_NUMBER,
	.run = run,
	.release = output_settings_release,
};
